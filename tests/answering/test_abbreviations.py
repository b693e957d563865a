"""Questions that use the other form of an abbreviation than the passage does. cases/abbreviations has plain ones."""

from pathlib import Path

import pytest

from tests.answering.folders import index_of
from tests.project import prose

DOCUMENTS = {
    path.name: path.read_text() for path in (Path(__file__).parent / "cases/abbreviations/documents").iterdir()
}
RECOVERY = "What is the phone number of the roadside recovery unit?"
READING = '"roadside recovery unit" was read as "RRU".'


@pytest.fixture(scope="module")
def depot(tmp_path_factory):
    return index_of(tmp_path_factory, DOCUMENTS)


@pytest.mark.parametrize("settings", [{}, {"reranker": "none"}, {"exact_up_to": 256}], ids=str)
def test_the_reply_says_how_the_question_was_read(tmp_path_factory, settings):
    answer = index_of(tmp_path_factory, DOCUMENTS | {"log.txt": prose(1, 900)}, **settings).ask(RECOVERY)
    assert "0500 555 019" in answer.citations[0].quote
    assert answer.warnings == [READING]


def test_a_follow_up(depot):
    earlier = "What is the phone number of the depot?"
    answer = depot.ask("And of the roadside recovery unit?", history=[(earlier, depot.ask(earlier).text)])
    assert "0500 555 019" in answer.citations[0].quote


def test_the_definition_comes_first_when_it_is_asked_for(depot):
    for question in ("What does ECA stand for?", "What is the abbreviation for extended carers' absence?"):
        assert "absence (ECA)" in depot.ask(question).citations[0].quote


def test_a_listing_keeps_to_the_words_that_were_typed(depot):
    answer = depot.ask("Which documents mention HVI?")
    assert (answer.text.partition(" mentions ")[2], answer.warnings) == ('"HVI":\n- glossary.md [1]', [])


def test_a_word_is_not_taken_for_the_abbreviation_that_it_spells(depot):
    assert depot.ask("Is there a reward for all this toil?").warnings == []


def test_the_llm_is_asked_in_the_passages_words(llm, tmp_path_factory):
    llm.script("The phone number of the RRU is 0500 555 019 [1].")
    answer = index_of(tmp_path_factory, DOCUMENTS, verifier="none").ask(RECOVERY)
    assert llm.requests[0]["messages"][-1]["content"].endswith("Question: What is the phone number of the RRU?")
    assert (answer.status, answer.warnings) == ("answered", [READING])


def test_a_closed_glossary_lends_no_words(tmp_path_factory):
    index = index_of(tmp_path_factory, DOCUMENTS | {".ragaccess": "* *\nglossary.md office\n"})
    assert index.for_reader(["office"]).ask(RECOVERY).warnings == [READING]
    assert index.for_reader(["driver"]).ask(RECOVERY).warnings == []


@pytest.mark.parametrize(
    "bank, shop, question",
    [
        ("We issue certificates of deposit (CD).", "A CD costs £9.", "What does a certificate of deposit cost?"),
        (
            "We report property, plant and equipment (PPE).",
            "Wear personal protective equipment (PPE).\n\n## Store\n\nPPE is inspected every month.",
            "How often is property, plant and equipment inspected?",
        ),
    ],
)
def test_letters_that_may_mean_something_else_in_another_document(tmp_path_factory, bank, shop, question):
    answer = index_of(tmp_path_factory, {"bank.md": bank, "shop.md": shop}).ask(question)
    assert answer.warnings == []
    assert answer.status != "answered"


def test_a_definition_in_passing_is_borrowed_by_another_document_only_with_doubt(tmp_path_factory):
    files = {
        "staff.md": "The Employee Assistance Program (EAP) offers counselling.",
        "fire.md": "# Fire\n\nThe EAP assembly point is the north car park.",
    }
    answer = index_of(tmp_path_factory, files).ask("Where is the Employee Assistance Program assembly point?")
    assert (answer.status, "staff.md" in answer.reason, "north car park" in answer.text) == ("unsure", True, True)


def test_a_column_is_summed_by_either_form(tmp_path_factory):
    files = {
        "glossary.md": "# Glossary\n\n- MRR: monthly recurring revenue\n- SSO: single sign-on",
        "notes.md": "The total revenue from monthly invoices is reported to the board.",
        "sales.csv": "Customer,MRR\nAlpha,1200\nBeta,450\nGamma,800\nDelta,2500",
    }
    index = index_of(tmp_path_factory, files)
    for form in ("MRR", "monthly recurring revenue"):
        answer = index.ask(f"What is the total {form}?")
        assert (answer.mode, "4,950" in answer.text) == ("computed", True)


def test_a_question_that_asks_for_more_than_the_words_is_kept_whole(depot):
    assert "24 hours" in depot.ask("How many hours of TOIL can I hold, and what does it stand for?").text
