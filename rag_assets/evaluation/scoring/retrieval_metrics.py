"""Scores retrieved passages against a question's labels. docs/evaluation.md defines each metric."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from rag_assets.evaluation.questions.locating import Letters, Located, Locator
from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.scoring.correctness import words
from rag_runtime import Passage
from rag_runtime.sentences import Span

PAGES_SCORED = 5
RANKED_PASSAGES = 10
PASSAGES_FOR_TEN_DOCUMENTS = 40


@dataclass(frozen=True)
class Search:
    """Holds what a search found for a labelled question."""

    question: Question
    passages: Sequence[Passage]  # within the budget of characters
    locator: Locator
    top: Callable[[int], Sequence[Passage]]  # searches again, for that many passages of any length

    @cached_property
    def located(self) -> list[Located]:
        return self.locator.locate(self.question)[0]


def evidence_scores(search: Search) -> dict[str, float]:
    quotes, passages, locator = [item for item in search.located if item.places], search.passages, search.locator
    if not quotes:
        return {}
    wanted = {document for item in quotes for document, _ in item.places}
    spans = [(p.document, locator.letters(p.document).span(p.start, p.end)) for p in passages if p.document in wanted]
    found = sum(max(_covered(place, spans) for place in item.places) for item in quotes)
    relevant = {
        (document, letter)
        for item in quotes
        for place in item.places
        for document, (start, end) in spans
        if document == place[0]
        for letter in range(max(start, place[1][0]), min(end, place[1][1]))
    }
    retrieved = len(Letters("".join(passage.text for passage in passages)).text)
    return {
        "evidence_recall": found / sum(item.places[0][1][1] - item.places[0][1][0] for item in quotes),
        "evidence_precision": len(relevant) / retrieved if retrieved else 0.0,
    }


def page_scores(search: Search) -> dict[str, float]:
    labelled, passages = [item for item in search.located if item.evidence.page and item.documents], search.passages
    pages = list(dict.fromkeys((p.document, page) for p in passages[:PAGES_SCORED] for page in p.pages))[:PAGES_SCORED]
    found = [any((document, item.evidence.page) in pages for document in item.documents) for item in labelled]
    return {"page_recall": fmean(found)} if found else {}


def keyword_scores(search: Search) -> dict[str, float]:
    wanted = [found for keyword in search.question.keywords if (found := words(keyword)).strip()]
    if not wanted or not search.question.answerable:
        return {}
    texts = [words(passage.text) for passage in search.passages]
    return {
        "keyword_precision": fmean([any(word in text for word in wanted) for text in texts] or [0]),
        "keyword_recall": fmean(any(word in text for text in texts) for word in wanted),
    }


def rank_scores(search: Search) -> dict[str, float]:
    """Each piece of evidence is one relevant item, met at the first passage that holds it."""
    import ir_measures

    found = (item for item in search.located if item.documents)
    if not (located := [item for item in found if item.places or item.evidence.page or not item.evidence.quote]):
        return {}
    if not any(item.places or item.evidence.page for item in located):  # whole documents are labelled
        grades = {item.documents[0]: item.evidence.grade for item in located}
        ranking = list(dict.fromkeys(passage.document for passage in search.top(PASSAGES_FOR_TEN_DOCUMENTS)))
    else:
        grades = {f"evidence {number}": item.evidence.grade for number, item in enumerate(located)}
        ranking, waiting = [], dict(zip(grades, located, strict=True))
        for rank, passage in enumerate(search.top(RANKED_PASSAGES)):
            met = [name for name, item in waiting.items() if holds(passage, item, search.locator)]
            ranking += met or [f"passage {rank}"]
            waiting = {name: item for name, item in waiting.items() if name not in met}
    measures = {ir_measures.Success @ 5: "hit_rate@5", ir_measures.RR: "mrr@10", ir_measures.nDCG @ 10: "ndcg@10"}
    run = {name: -float(rank) for rank, name in enumerate(ranking[:10])}
    values = ir_measures.pytrec_eval.calc_aggregate(list(measures), {"q": grades}, {"q": run}) if run else {}
    return {name: float(values.get(measure, 0)) for measure, name in measures.items()}


def _covered(place: tuple[str, Span], spans: Sequence[tuple[str, Span]]) -> int:
    document, (start, end) = place
    return sum(max(0, min(end, right) - max(start, left)) for other, (left, right) in spans if other == document)


def holds(passage: Passage, item: Located, locator: Locator) -> bool:
    """Returns whether the passage is in the labelled document or page, or shares half of the quote or of itself."""
    if passage.document not in item.documents:
        return False
    if not item.places:
        return item.evidence.page is None or item.evidence.page in passage.pages
    start, end = locator.letters(passage.document).span(passage.start, passage.end)
    spans = [(passage.document, (start, end))]
    return any(
        2 * _covered(place, spans) >= max(1, min(end - start, place[1][1] - place[1][0])) for place in item.places
    )
