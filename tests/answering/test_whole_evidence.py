import pytest

from tests.answering.folders import assert_sound, index_of
from tests.project import prose

STEPS = [f"{number}. {verb} the {part} and wait until its lamp has stopped blinking before you go on." for number, (verb, part) in enumerate(
    [("Unplug", "heater"), ("Drain", "tank"), ("Unscrew", "anode"), ("Flush", "coil"), ("Refit", "valve"), ("Refill", "jacket"), ("Bleed", "pump"), ("Restart", "timer")], 1
)]  # fmt: skip
ROWS = "\n".join(f"| Depot {number} | {number}01 | {number}02 |" for number in range(1, 90))
FILES = {
    "boiler.md": "# Boiler\n\n## Descaling\n\nTo descale the boiler:\n\n" + "\n".join(STEPS),
    "kit.txt": "Walkers must not bring these items:\n\n- glass bottles\n- drones\n- barbecues",
    "dogs.txt": "Dogs are allowed on the beach. However, they are banned from May to September.",
    "depots.md": f"# Depots\n\nFreight handled (in thousands of tonnes):\n\n| | Year | |\n|---|---|---|\n| | 2023 | 2024 |\n{ROWS}\n| Skerry quay | 7,310 | 8,420 |",
    "rivers.md": "# Rivers\n\nThe reserve protects these rivers:\n\n"
    + "\n".join(f"- River number {number}, with its banks and meadows" for number in range(60)),
    "terms.txt": "7.1 The hirer may cancel if the yard:\n\n(a) floods; or\n\n(b) closes.\n\n8. Liability\n\n8.1 It is capped at £900.",
    "boats.md": "# Boats\n\nPrices are in thousands of yen.\n\nAsk at the desk.\n\n| Boat | Price |\n|---|---|\n| Falcon | 12* |\n\n*Excludes delivery.",
    "api.txt": "x = tidetable (port)\nReturn the times of high water as a matrix.",
    "faq.txt": "Can I pay the harbour dues by cheque?\n\nNo, only cards are taken.",
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return index_of(tmp_path_factory, FILES, chunkers=["structured", "fixed"])


@pytest.mark.parametrize("chunker", ["structured", "fixed"])
@pytest.mark.parametrize(
    "question, parts",
    [
        ("How do I descale the boiler?", ["To descale the boiler:", *STEPS]),
        ("Can walkers bring drones?", ["must not bring", "drones"]),
        ("Are dogs allowed on the beach?", ["Dogs are allowed", "banned from May"]),
        (
            "How much freight did Skerry quay handle in 2024?",
            ["in thousands of tonnes", "2023 | 2024", "7,310 | 8,420"],
        ),
        ("Which rivers does the reserve protect?", ["these rivers:", "There is more"]),
        ("What is the price of the Falcon?", ["thousands of yen", "Falcon | 12*", "Excludes delivery"]),
        ("How do I get the times of high water?", ["tidetable (port)", "high water"]),
        ("What does clause 8 say?", ["capped at £900"]),
        ("Can I pay harbour dues by cheque?", ["only cards"]),
    ],
)
def test_the_whole_unit_is_quoted(index, question, parts, chunker):
    answer = index.ask(question, chunker=chunker)
    assert_sound(index, answer)
    assert [part for part in parts if part not in answer.text] == []
    assert not answer.citations[-1].quote.endswith(":") and len(answer.text) < 1600


def test_a_fact_at_the_end_of_a_long_chunk_is_found(tmp_path_factory):
    text = f"{prose(3, 48)[:5800].rpartition('. ')[0]}. The doctor comes on Tuesdays."
    index = index_of(tmp_path_factory, {"log.txt": text}, chunk_size=6000)
    answer = index.ask("When can I see a physician?")
    assert len(answer.passages[0].text) > 5000
    assert "Tuesdays" in answer.citations[0].quote


def test_a_clause_has_its_lettered_parts_and_not_the_next_heading(index):
    assert index.ask("What does clause 7.1 say?").citations[0].quote.endswith("(b) closes.")


def test_a_procedure_is_given_though_only_the_remarks_on_it_name_it(sample):
    answer = sample.ask("How do I do a black start?")
    assert_sound(sample, answer)
    assert all(f"Step {number}." in answer.text for number in range(1, 6))
