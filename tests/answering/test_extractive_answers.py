import pytest

from rag_runtime import REFUSAL, Index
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


@pytest.mark.parametrize(
    "question, expected",
    [
        ("How thick is the fuel tank's wall at its thinnest?", "operations/fuel-tank-inspection.pdf"),
        ("Where are the spare pole-top fuses stored?", "operations/spares-and-projects.xlsx"),
        ("How much is a single fare on the minibus?", "governance/minibus-pilot.pptx"),
        ("Arctic terns", "governance/board-minutes-2026-02.txt"),
        ("Please summarise the annual report.", "governance/reports/annual-report-2025.pdf"),
        ("What is member-handbook.md about?", "member-handbook.md"),
        (
            "I have run a small guest house near the pier for years, and my guests ask me all sorts of things. "
            "How long can the battery supply the island? Please answer briefly and politely, with British spelling.",
            "operations/outage-procedure.txt",
        ),
    ],
)
def test_every_format_and_form_of_question_is_answered(sample, question, expected):
    citations = sample.ask(question).citations
    assert citations[0].passage.document == expected
    assert all(sample.text(one.passage.document)[one.start :].startswith(one.quote) for one in citations)


def test_a_summary_of_something_else_is_refused(sample):
    assert sample.ask("Summarise Hamlet").refused


def test_a_quoted_row_comes_with_its_column_names(sample):
    text = sample.ask("What is the peak rate on the Business tariff?").text
    assert "Peak rate (p/kWh) | Standing charge (p/day)\nBusiness | 19 | 30 | 42 | 88 [1]" in text


HISTORY = [
    (
        "How long can the battery supply the island during an outage?",
        "For about 12 hours, or essential services for 40.",
    )
]


@pytest.mark.parametrize(
    "question, expected",
    [
        ("And with only essential services?", "40 hours"),
        ("Why?", "hours"),
        ("How many votes does a member get for their shares?", "vote"),
    ],
)
def test_follow_ups(sample, question, expected):
    assert expected in sample.ask(question, history=HISTORY).text


@pytest.mark.parametrize(
    "question", ["Who won the World Cup this year?", "Who is Napoleon?", "What is France's capital and its population?"]
)
def test_history_does_not_carry_another_subject_past_the_guard(sample, question):
    assert sample.ask(question, history=HISTORY).refused


@pytest.mark.parametrize(
    "question, document",
    [
        ("Summarise tariffs-and-billing.md in three bullet points", "tariffs-and-billing.md"),
        ("I need a detailed summary of minibus-pilot.pptx for my manager", "minibus-pilot.pptx"),
        ("Can you summarise the board minutes from February 2026?", "board-minutes-2026-02.txt"),
    ],
)
def test_a_summary_draws_on_all_of_its_document_however_it_is_asked_for(sample, question, document):
    citations = sample.ask(question).citations
    assert len(citations) >= 3
    assert all(citation.passage.document.endswith(document) for citation in citations)


def test_keywords_that_are_all_found_pass_any_threshold(sample_store, monkeypatch):
    monkeypatch.setenv("RAG_RERANK_THRESHOLD", "9")
    assert not Index.open(sample_store).ask("quorum").refused
