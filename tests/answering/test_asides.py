"""Questions with a remark of the asker's own before or after them."""

import pytest

BARE = "How long can the battery supply the island?"


@pytest.mark.parametrize(
    "frame, remark",
    [
        ("I'm new here and a bit confused. {}", "I'm new here and a bit confused."),
        ("{} I need it for my homework.", "I need it for my homework."),
        ("My boss keeps asking me: {}", "My boss keeps asking me:"),
        ("Hi! {} Give me the answer as bullet points. Thanks!", "Give me the answer as bullet points."),
    ],
)
def test_a_remark_that_bears_on_nothing_is_left_out(sample, frame, remark):
    answer = sample.ask(frame.format(BARE))
    assert (answer.status, answer.text) == ("answered", sample.ask(BARE).text)
    assert answer.warnings == [f'This was left out of the search: "{remark}"']


def test_a_remark_that_bears_on_the_passages_stays(sample):
    answer = sample.ask("I forgot to pay my bill. What extra charge gets added? I'm a bit confused.")
    assert "£8" in answer.text
    assert answer.warnings == ['This was left out of the search: "I\'m a bit confused."']


@pytest.mark.parametrize(
    "question",
    [
        "I have a submarine. How long can it run on a full battery?",
        "I keep a submarine. What is the range?",
        "I live on Zanzibar. How long can the battery supply the island?",
        "If I add a flywheel, how long can the battery supply the island?",
    ],
)
def test_a_remark_that_the_question_depends_on_stays(sample, question):
    assert sample.ask(question).warnings == []
