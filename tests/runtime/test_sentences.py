import pytest

from rag_runtime.sentences import sentences

WRAPPED = "The ferry leaves the harbour at seven and calls at the pier in\nNorth Bay before noon."


@pytest.mark.parametrize(
    "expected, joiner",
    [
        (["Dr. Watt paid $3.50, e.g. in coins.", "Was it enough?", 'He said "No."', "Fine."], " "),
        (["we sold it.", "then we left."], " "),
        (["猫在睡觉。", "狗在叫！"], ""),
        (["1. Open the valve", "2. Wait", "- done"], "\n"),
        (["Pump | No. 4. Spare | 12", "Valve | None | 3"], "\n"),
        ([WRAPPED, "It returns at six."], " "),
        (["A heading", "Its text."], "\n"),
    ],
)
def test_boundaries(expected, joiner):
    text = joiner.join(expected)
    assert [text[start:end] for start, end in sentences(text)] == expected


def test_a_long_sentence_is_divided_after_a_clause():
    text = "one two three four, five six seven eight nine"
    assert [text[start:end] for start, end in sentences(text, longest=30)] == [text[:19], text[20:]]
