import math
from types import SimpleNamespace

import pytest

from rag_assets.evaluation.questions.locating import Locator
from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.scoring import retrieval_metrics as metrics
from rag_runtime import Passage

TEXTS = {"x/a.txt": "aaaa bbbb. The ﬁrst well-\nknown rule. cccc. aaaa bbbb.", "b.pdf": "dddd eeee"}
LOCATOR = Locator(
    SimpleNamespace(
        text=TEXTS.get,
        manifest=SimpleNamespace(contents=SimpleNamespace(sources={})),
        documents=lambda: [SimpleNamespace(document=name, metadata={}) for name in TEXTS],
    )
)


def passage(document, start, end, pages=()):
    return Passage(TEXTS[document][start:end], document, start, end, list(pages), "", 0, {})


def locate(*evidence):
    return LOCATOR.locate(Question(question="?", id="q", line=9, evidence=list(evidence)))


def search(passages, *evidence, keywords=()):
    question = Question(question="?", evidence=list(evidence), keywords=list(keywords))
    return metrics.Search(question, passages, LOCATOR, lambda count: passages)


def test_a_quote_is_found_despite_spacing_case_and_hyphens():
    (item,), problems = locate({"document": "A.txt", "quote": "the first  Wellknown rule"})
    start, end = LOCATOR.letters("x/a.txt").original(*item.places[0][1])
    assert (TEXTS["x/a.txt"][start:end], problems) == ("The ﬁrst well-\nknown rule", [])


def test_a_repeated_quote_counts_at_any_place_and_only_once():
    quote = {"document": "x/a.txt", "quote": "aaaa bbbb"}
    assert metrics.evidence_scores(search([passage("x/a.txt", 38, 54)], quote)) == pytest.approx(
        {"evidence_recall": 1, "evidence_precision": 8 / 12}
    )
    halves = [passage("x/a.txt", 0, 4), passage("x/a.txt", 44, 48), passage("b.pdf", 0, 9)]
    assert metrics.evidence_scores(search(halves, quote))["evidence_recall"] == 0.5


def test_what_is_not_found_is_reported_and_not_scored_but_its_page_is():
    located, problems = locate(
        {"document": "gone.txt", "quote": "aaaa"}, {"document": "b.pdf", "quote": "zzzz", "page": 3}
    )
    assert [(problem.line, problem.reason) for problem in problems] == [
        (9, "gone.txt is not indexed."),
        (9, "A quote was not found in b.pdf."),
    ]
    found = search([passage("b.pdf", 0, 9, [2, 3])], *(item.evidence for item in located))
    assert (metrics.evidence_scores(found), metrics.page_scores(found)) == (
        {},
        {"page_recall": 1},
    )


def test_rank_metrics_go_by_passage_for_quotes_and_by_document_otherwise():
    ranking = [passage("x/a.txt", 0, 10), passage("x/a.txt", 11, 37), passage("b.pdf", 0, 9)]
    assert metrics.rank_scores(search(ranking, {"quote": "eeee"})) == pytest.approx(
        {"hit_rate@5": 1, "mrr@10": 1 / 3, "ndcg@10": 0.5}
    )
    whole = {"document": "b"}
    assert metrics.rank_scores(search(ranking, whole))["ndcg@10"] == pytest.approx(1 / math.log2(3))
    assert set(metrics.rank_scores(search([], whole)).values()) == {0}


def test_keywords():
    found = [passage("x/a.txt", 0, 10), passage("b.pdf", 0, 9)]
    assert metrics.keyword_scores(search(found, keywords=["AAAA", "bbbb", "zzzz", "yyyy"])) == {
        "keyword_precision": 0.5,
        "keyword_recall": 0.5,
    }


def test_keywords_are_whole_words_and_numbers():
    found = [Passage("In 2025 it took 1.2 hours at different sites, for £1,280. 电池很大", "a", 0, 0, [], "", 0, {})]
    assert metrics.keyword_scores(search(found, keywords=["£25", "12 hours", "rent"]))["keyword_recall"] == 0
    assert metrics.keyword_scores(search(found, keywords=["1.2 Hours", "1280", "电池"]))["keyword_recall"] == 1
