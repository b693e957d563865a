import pytest
from hypothesis import given
from hypothesis import strategies as st

from rag_runtime.retrieval.rewriting.framing import unframed

BARE = "how long can the battery supply the island?"
FRAMED = [
    "Hi, could you please tell me {}",
    "Good morning! Quick question: {}",
    "hey {}",
    "Hi there, would you mind telling me {} Thanks a lot",
    "I would be grateful if you could explain {}",
    "Please could you let me know {}",
    "Hi Sam, {} Thanks, John",
    "In the documents {}",
    "Q: {}",
    "just checking, {}",
    "According to the documents, {}",
    "Based on the files I've uploaded, {}",
    "Using only the provided context - {}",
    "Hi, could you check my files and tell me {} Thanks!",
    "Search the docs: {}",
    "I'd like to know {}",
    "Sorry to bother you. I was wondering {}",
    "Does anyone know {} Any help appreciated.",
    "{} Thanks in advance!",
    "“{}”",
    "{} Answer in one sentence. Please cite your sources.",
]


@pytest.mark.parametrize("frame", FRAMED)
def test_a_frame_comes_off(frame):
    assert unframed(frame.format(BARE)) == BARE


@pytest.mark.parametrize(
    "question, bare",
    [
        ("What do the documents say about late fees?", "late fees?"),
        ("Is there anything in my files on late fees", "late fees"),
        ("Can you look up the late fee based on the documents?", "the late fee?"),
        ("Tell me more about the ferry.", "the ferry."),
        ("Who signs invoices, please?", "Who signs invoices?"),
        ("Who signs invoices according to the text?", "Who signs invoices?"),
        ("What are the risks described in the paper?", "What are the risks?"),
        ("Where is the ferry mentioned in the documents?", "Where is the ferry mentioned?"),
    ],
)
def test_what_is_left(question, bare):
    assert unframed(question) == bare


@pytest.mark.parametrize(
    "question",
    [
        "Hello, world in C",
        "Do I need to tell you when I move house?",
        "What should I know when I move house?",
        "Question 2: how many agreed?",
        "q: what is the default?",
        "Can I expense lunch for guests, or just for the team?",
        "Which settings override those specified in the file?",
        "Read the file, how do I do that in Python?",
        "Reply all: when is it allowed?",
        "What is the German word for please?",
        "Should the email start with Dear, Hi, or Hello?",
        "I need to ask my manager for leave, how much notice do I give?",
        "Q3: what were sales?",
        "Thanks in advance!",
        "Can you tell me more?",
        "How do I write a letter of thanks?",
        "Which customers are hard to please?",
        "How do I find a word in the text?",
        "Can rows be sorted based on the text?",
        "In the Files app, how do I share a folder?",
        "I uploaded the file. Why is it not shown?",
        "check the file for errors",
        "Remind me later button does nothing",
        "What does the handbook say about leave?",
        "What is a good question, and who can ask one?",
        "Good Friday: is the office shut?",
        "Wie lange hält die Batterie?",
    ],
)
def test_words_that_belong_to_the_question_stay(question):
    assert unframed(question) == question


@given(st.lists(st.sampled_from([*" ".join(FRAMED).replace("{}", "").split(), "ferry", "\n", "?", ","]), min_size=1))
def test_the_subject_is_never_lost(words):
    assert unframed(" ".join(words)).count("ferry") == words.count("ferry")


@pytest.mark.parametrize("frame", FRAMED)
def test_a_framed_question_gets_the_bare_ones_reply(sample, frame):
    framed, bare = sample.ask(frame.format(BARE)), sample.ask(BARE)
    assert (framed.status, framed.text) == ("answered", bare.text)
    assert sample.search(frame.format(BARE)) == sample.search(BARE)


def test_the_frame_of_an_earlier_turn_is_not_carried_over(sample):
    def follow_up(earlier):
        return sample.ask("Who maintains it?", history=[(earlier, "About 12 hours.")]).text

    assert follow_up(f"Based on the files I uploaded, {BARE} Thanks!") == follow_up(BARE)
