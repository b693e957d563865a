import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_assets.chunking.chunkers import CHUNKERS
from rag_runtime import REFUSAL, Index
from tests.answering.folders import assert_sound, index_of
from tests.project import BREAD, OWLS, TIDES, run_rag

NOT_THERE = "What is the operations manager's salary?"
ANOTHER_FIRM = "How many litres of diesel did Centrica burn in 2025?"


def test_an_unsure_reply_says_so_and_cites_the_closest_evidence(sample):
    answer = sample.ask(NOT_THERE)
    assert (answer.status, answer.refused) == ("unsure", False)
    assert answer.text.startswith(f"Not sure. {answer.reason}")
    assert "operations manager" in " ".join(answer.citations[0].quote.split())


@pytest.mark.parametrize(
    "question, cause",
    [
        ("How heavy is a smart meter?", "no measure"),
        ("Who is the contractor for the workshop roof repair?", '"contractor"'),
        ("What colour is the minibus?", '"colour"'),
    ],
)
def test_the_right_subject_without_what_was_asked_of_it_is_unsure(sample, question, cause):
    answer = sample.ask(question)
    assert answer.status == "unsure"
    assert cause in answer.reason


def test_a_refusal_says_what_kept_documents_from_being_searched(project):
    project.write(owls=OWLS, bread=BREAD)
    project.put("broken.pdf", b"not a PDF")
    project.index()
    reason = project.open().ask("Who won the World Cup?").reason
    assert "Try the words" in reason and "1 file could not be indexed" in reason
    assert "matches no document" in project.open().ask("What do owls hunt?", where={"format": "docx"}).reason
    assert "only 1 of the 2" in project.open().ask("Who won the World Cup?", where={"path": "owls.txt"}).reason


def test_the_command_shows_the_reason_and_the_status(sample_store):
    refused = run_rag("ask", "Who won the World Cup?", "--store", sample_store)
    assert refused.stdout.strip() == REFUSAL and "Try the words" in " ".join(refused.stderr.split())
    assert '"status": "unsure"' in run_rag("ask", NOT_THERE, "--store", sample_store, "--json").stdout


@pytest.mark.parametrize("question", ["Who won the World Cup?", NOT_THERE, "How much does a share cost?"])
def test_a_users_threshold_alone_decides_what_is_refused(sample_store, monkeypatch, question):
    relevance = Index.open(sample_store).ask(question).relevance
    for change, refused in ((0.1, True), (-0.1, False)):
        monkeypatch.setenv("RAG_RERANK_THRESHOLD", str(relevance + change))
        assert Index.open(sample_store).ask(question).refused is refused


@pytest.mark.parametrize(
    "models",
    [
        {"reranker": "none"},
        {"embedder": "intfloat/e5-small-v2"},
        {"embedder": "intfloat/e5-small-v2", "reranker": "none"},
    ],
)
def test_other_models_have_all_three_outcomes(tmp_path_factory, models):
    index = index_of(tmp_path_factory, {"owls.txt": OWLS, "bread.txt": BREAD, "tides.txt": TIDES}, **models)
    questions = ["What do barn owls hunt at night?", "What do barn owls hunt in Norway?", "Who won the World Cup?"]
    assert [index.ask(question).status for question in questions] == ["answered", "unsure", "refused"]


@pytest.mark.parametrize(
    "question, reply, status",
    [
        (NOT_THERE, "The operations manager attended without a vote [1][2][3][4][5].", "answered"),
        (NOT_THERE, "It is £977,000.", "unsure"),
        (NOT_THERE, REFUSAL, "refused"),
        (ANOTHER_FIRM, "The generators burned 81,000 litres of diesel [1][2][3].", "unsure"),
    ],
)
def test_an_unsure_question_goes_to_the_llm_which_cannot_supply_a_missing_name(
    llm, sample_store, question, reply, status
):
    llm.script(reply)
    stream = Index.open(sample_store).stream(question)
    text, answer = "".join(stream), stream.answer
    assert (answer.status, answer.mode, len(llm.requests), text) == (status, "generated", 1, answer.text)
    assert ("Not sure." in text) == (status == "unsure")
    assert bool(answer.reason) == (status != "answered")


WORDS = "how many what is which who and or vs than total of in 2025 E34 4.2 battery Battery fuse Quarry's rate May £5 over it ( [1] | \\ ? steps documents mention top 3 by Łódź 电池"


@settings(max_examples=60)
@given(
    words=st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=8),
    chunker=st.sampled_from(list(CHUNKERS)),
    k=st.sampled_from([None, 1, 3]),
    max_chars=st.sampled_from([None, None, 40, 900]),
    earlier=st.sampled_from([None, "What did the Quarry array make in 2024?"]),
)
def test_every_answer_is_sound(sample, words, chunker, k, max_chars, earlier):
    history = earlier and [(earlier, "362 MWh [1]")]
    answer = sample.ask(" ".join(words), k, max_chars=max_chars, chunker=chunker, history=history)
    assert_sound(sample, answer)
    if answer.mode == "extractive":
        assert len(answer.passages) <= (k or len(answer.passages))
        assert not max_chars or sum(len(passage.text) for passage in answer.passages) <= max_chars
