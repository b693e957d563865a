"""The `retrieval_scores` stage: what each search found, and how much of the evidence that is."""

from collections.abc import Iterator, Sequence
from time import perf_counter
from typing import Any

from rag_assets.evaluation import retrieval_metrics as metrics
from rag_assets.evaluation.cell import Cell, Measured
from rag_assets.evaluation.questions import Question
from rag_assets.evaluation.rows import Result
from rag_assets.indexing.fingerprints import row_id
from rag_runtime import Passage

STAGE = "retrieval_scores"
RANKED_PASSAGES = 10
PASSAGES_FOR_TEN_DOCUMENTS = 40


def retrieval_id(cell: Cell, question: Question) -> int:
    labels = question.labels() | {"answer": None}
    return row_id(cell.fingerprint, cell.evaluation.evaluation_chars, labels)


def score_retrieval(cell: Cell, questions: Sequence[Question]) -> Measured:
    def compute(tasks: dict[int, Question]) -> Iterator[Result]:
        return (_scored(cell, key, question) for key, question in tasks.items())

    return cell.measure(STAGE, {retrieval_id(cell, question): question for question in questions}, compute)


def shown(passage: Passage) -> dict[str, Any]:
    return {name: getattr(passage, name) for name in ("document", "start", "end", "pages", "text")}


def _scored(cell: Cell, key: int, question: Question) -> Result:
    index, locator = cell.index, cell.locator
    located, _ = locator.locate(question)
    started = perf_counter()
    passages = index.search(question.question, max_chars=cell.evaluation.evaluation_chars, **cell.options)
    scores = {"search_ms": 1000 * (perf_counter() - started)}
    scores |= metrics.evidence_scores(located, passages, locator) | metrics.page_scores(located, passages)
    if question.answerable:
        scores |= metrics.keyword_scores(question.keywords, passages)
    if ranked := metrics.rankable(located):
        count = PASSAGES_FOR_TEN_DOCUMENTS if metrics.labels_whole_documents(ranked) else RANKED_PASSAGES
        scores |= metrics.rank_scores(ranked, index.search(question.question, count, **cell.options), locator)
    return Result(key, question.id, scores, detail={"passages": list(map(shown, passages))})
