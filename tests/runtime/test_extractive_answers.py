import pytest

from rag_runtime import REFUSAL
from tests.project import BREAD, OWLS


def test_the_answer_quotes_the_document(sample):
    answer = sample.ask("How many litres of diesel were burned in 2025?")
    assert (answer.refused, answer.mode, answer.release) == (False, "extractive", sample.release)
    assert "81,000" in answer.text
    for citation in answer.citations:
        assert f"[{citation.marker}]" in answer.text
        assert citation.passage == answer.passages[citation.marker - 1]
        assert citation.quote in citation.passage.text


@pytest.mark.parametrize("retriever", [None, "dense", "bm25"])
def test_an_unrelated_question_is_refused(sample, retriever):
    answer = sample.ask("Who won the football World Cup in 2018?", retriever=retriever)
    assert (answer.refused, answer.text, answer.citations) == (True, REFUSAL, [])
    assert REFUSAL == "Insufficient information available in the documents."


def test_without_a_reranker_the_cosine_decides(project, monkeypatch):
    project.write(owls=OWLS, bread=BREAD)
    project.index(reranker="none")
    assert "voles" in project.open().ask("What do barn owls hunt?").text
    assert project.open().ask("Who won the World Cup?").refused
    monkeypatch.setenv("RAG_COSINE_THRESHOLD", "0.99")
    assert project.open().ask("What do barn owls hunt?").refused


def test_a_documents_own_brackets_do_not_pass_for_citations(project):
    project.write(owls="Barn owls hunt voles [7] at night.")
    project.index()
    answer = project.open().ask("What do barn owls hunt?")
    assert answer.text == "Barn owls hunt voles (7) at night. [1]"
    assert answer.citations[0].quote == "Barn owls hunt voles [7] at night."
