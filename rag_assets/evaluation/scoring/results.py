"""Gathers a cell's stored rows into a result for each question, and an estimate of each metric."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.scoring import answer_scores, answers, retrieval_scores
from rag_assets.evaluation.scoring.cell import Cell, Strategy
from rag_assets.evaluation.scoring.correctness import Labels
from rag_assets.evaluation.scoring.metrics import METRICS, RIGHT, UTILITY, WRONG
from rag_assets.evaluation.scoring.rows import Result
from rag_assets.evaluation.statistics.estimates import Estimate, estimate, percentile


@dataclass
class QuestionResult:
    scores: dict[str, float] = field(default_factory=dict)
    passages: list[dict[str, Any]] = field(default_factory=list)
    is_retrieved: bool = False  # its evidence is among the passages, or not far below them
    answer: dict[str, Any] | None = None
    failures: dict[str, str] = field(default_factory=dict)  # by metric


@dataclass(frozen=True)
class CellResult:
    cell: Cell
    questions: dict[str, QuestionResult]
    metrics: dict[str, Estimate]

    @property
    def strategy(self) -> Strategy:
        return self.cell.strategy

    def scores(self, metric: str) -> dict[str, float]:
        return {name: result.scores[metric] for name, result in self.questions.items() if metric in result.scores}


def gathered(cell: Cell, questions: Sequence[Question], *, with_answers: bool = True) -> CellResult | None:
    """Returns None unless every question's search is stored. Answers count only if all of them are."""
    ids = {question.id: retrieval_scores.retrieval_id(cell, question) for question in questions}
    found = cell.stored(retrieval_scores.STAGE, list(ids.values()))
    if not set(ids.values()) <= set(found):
        return None
    results = {
        name: QuestionResult(dict(found[key].scores), found[key].detail["passages"], found[key].detail["is_retrieved"])
        for name, key in ids.items()
    }
    if with_answers:
        _add_answers(cell, questions, results)
    return CellResult(cell, results, _summarised(list(results.values())))


def answered(cell: Cell, questions: Sequence[Question]) -> CellResult:
    """Writes and scores whatever answers are not stored, and returns the result on answers alone."""
    answers.write_answers(cell, questions)
    answer_scores.score_answers(cell, questions)
    results = {question.id: QuestionResult() for question in questions}
    _add_answers(cell, questions, results)
    return CellResult(cell, results, _summarised(list(results.values())))


def _add_answers(cell: Cell, questions: Sequence[Question], results: dict[str, QuestionResult]) -> None:
    ids = [answers.answer_id(cell, question) for question in questions]
    written = cell.stored(answers.STAGE, ids)
    if not set(ids) <= set(written):
        return
    replies = [(question, written[key]) for question, key in zip(questions, ids, strict=True)]
    tasks = [answer_scores.tasks_for(cell, question, answer) for question, answer in replies]
    scored = cell.stored(answer_scores.STAGE, [key for group in tasks for key in group])
    for (question, answer), group in zip(replies, tasks, strict=True):
        _add_answer(cell, results[question.id], question, answer)
        for key in group.keys() & scored.keys():
            results[question.id].scores |= scored[key].scores
            if error := scored[key].error:
                results[question.id].failures[group[key].metric] = error


def _add_answer(cell: Cell, result: QuestionResult, question: Question, answer: Result) -> None:
    result.scores |= answer.scores
    if answer.error is None:
        result.answer = answer.detail
        if answer.detail["generated"]:
            unknown = {"tokens", "cost"} - answer.scores.keys()
            result.failures |= dict.fromkeys(sorted(unknown), "Not known for this model.")
        return
    unmeasured = ["answer_ms", "answer_overlap"]
    if question.answerable:
        unmeasured += ["false_refusals", *["answer_similarity"] * bool(question.answer)]
        unmeasured += [RIGHT, WRONG, UTILITY] * Labels(question, cell.locator).name_the_answer
    else:
        unmeasured += ["missed_refusals", WRONG, UTILITY]
    unmeasured += answer_scores.judged_metrics(question, refused=False) if cell.evaluation.judge else []
    result.failures |= dict.fromkeys(unmeasured, answer.error)


def _summarised(results: list[QuestionResult]) -> dict[str, Estimate]:
    metrics = {}
    for name, metric in METRICS.items():
        values = [result.scores[name] for result in results if name in result.scores]
        failed = sum(name in result.failures for result in results)
        if name == "cost" and failed:
            values = []  # the free refusals alone would pass for the whole
        if values or failed:
            metrics[name] = replace(estimate(values, *metric.bounds), failed=failed)
        if values and name.endswith("_ms"):
            metrics |= {f"{name}_p{rank}": percentile(values, rank / 100) for rank in (50, 95)}
    return metrics
