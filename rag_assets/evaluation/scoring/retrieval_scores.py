"""The `retrieval_scores` stage: what each search found, and how much of the evidence that is."""

from collections.abc import Iterator, Sequence
from functools import partial
from time import perf_counter
from typing import Any

from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.scoring.cell import Cell, Measured
from rag_assets.evaluation.scoring.correctness import Labels
from rag_assets.evaluation.scoring.metrics import metrics_of, scores_of
from rag_assets.evaluation.scoring.retrieval_metrics import Search
from rag_assets.evaluation.scoring.rows import Result
from rag_assets.fingerprints import row_id
from rag_runtime import Passage
from rag_runtime.strategies import RETRIEVERS

STAGE = "retrieval_scores"
DEEPEST_RANK = 50  # evidence below this counts as not retrieved
TIMED_EVERY = 4  # searches that rerank. The others reuse the scores of other cells


def retrieval_id(cell: Cell, question: Question) -> int:
    labels = question.labels() | ({"answer": None} if question.evidence else {})
    return row_id(
        cell.fingerprint, cell.evaluation.evaluation_chars, labels, cell.basis_of(question), metrics_of("search")
    )


def score_retrieval(cell: Cell, questions: Sequence[Question]) -> Measured:
    def compute(tasks: dict[int, Question]) -> Iterator[Result]:
        every = TIMED_EVERY if RETRIEVERS[cell.strategy.retriever].rerank else 1
        return (_scored(cell, *task, is_timed=number % every == 0) for number, task in enumerate(tasks.items()))

    return cell.measure(STAGE, {retrieval_id(cell, question): question for question in questions}, compute)


def shown(passage: Passage) -> dict[str, Any]:
    return {name: getattr(passage, name) for name in ("document", "start", "end", "pages", "text")}


def _scored(cell: Cell, key: int, question: Question, *, is_timed: bool) -> Result:
    search = partial(cell.index_for(question).search, question.question, **cell.options_for(question))
    with cell.asking(is_timed=is_timed):
        started = perf_counter()
        passages = search(max_chars=cell.evaluation.evaluation_chars)
        scores = {"search_ms": 1000 * (perf_counter() - started)} if is_timed else {}
    with cell.asking(is_timed=False):
        scores |= scores_of("search", Search(question, passages, cell.locator, search))
        labels, found = Labels(question, cell.locator), list(map(shown, passages))
        is_retrieved = labels.name_the_answer and (
            any(map(labels.are_met_by, found)) or any(labels.are_met_by(shown(one)) for one in search(k=DEEPEST_RANK))
        )
    return Result(key, question.id, scores, detail={"passages": found, "is_retrieved": is_retrieved})
