"""The `evaluation_report` stage: gathers the stored rows of each cell, and draws the conclusions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rag_assets.evaluation.questions.locating import Problem
from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.scoring import answer_scores, answers, retrieval_scores
from rag_assets.evaluation.scoring.cell import Cell, Strategy
from rag_assets.evaluation.scoring.metrics import METRICS, deciding_metric
from rag_assets.evaluation.scoring.rows import Result
from rag_assets.evaluation.statistics.comparison import Comparison, Effect, compare, effects
from rag_assets.evaluation.statistics.estimates import Estimate, estimate, percentile
from rag_assets.evaluation.statistics.thresholds import Fit, fit_threshold
from rag_assets.writing.writer import Writer
from rag_runtime.errors import RagError
from rag_runtime.store.manifest import Release


@dataclass
class QuestionResult:
    scores: dict[str, float]
    passages: list[dict[str, Any]]
    answer: dict[str, Any] | None = None
    failures: dict[str, str] = field(default_factory=dict)  # by metric


@dataclass(frozen=True)
class CellResult:
    strategy: Strategy
    questions: dict[str, QuestionResult]
    metrics: dict[str, Estimate]

    def scores(self, metric: str) -> dict[str, float]:
        return {name: result.scores[metric] for name, result in self.questions.items() if metric in result.scores}


@dataclass(frozen=True)
class Report:
    release: Release
    questions: list[Question]
    problems: list[Problem]
    cells: list[CellResult]
    budget: int
    refusal_rate: float
    # The rest needs labels that retrieval can be scored on.
    metric: str | None = None
    baseline: CellResult | None = None
    is_served: bool = False  # whether the baseline is what the store serves
    best: CellResult | None = None
    comparisons: dict[str, Comparison] = field(default_factory=dict)  # with the baseline, by strategy
    effects: dict[str, list[Effect]] = field(default_factory=dict)
    fit: Fit | None = None

    @property
    def has_winner(self) -> bool:
        comparison = self.comparisons.get(str(self.best.strategy)) if self.best else None
        return comparison is not None and comparison.verdict == "better"


def build_report(writer: Writer, release: Release, questions: list[Question], strategies: Sequence[Strategy]) -> Report:
    """Reports on those of the cells that have been measured on every question."""
    cells = [Cell.under(writer, release, one) for one in strategies if one.chunker in release.contents.chunkers]
    results = [result for cell in cells if (result := _gathered(cell, questions))]
    if not results:
        raise RagError("No cell has been measured on these documents and questions. Materialise `retrieval_scores`.")
    evaluation = cells[0].evaluation
    problems = [problem for question in questions for problem in cells[0].locator.locate(question)[1]]
    report = Report(release, questions, problems, results, evaluation.evaluation_chars, evaluation.false_refusal_rate)
    metric = deciding_metric([result.scores for result in results[0].questions.values()])
    if metric is None:
        return report
    baseline = _baseline(writer, release, questions, results)
    best = max(results, key=lambda result: (result.metrics[metric].mean, result is baseline))
    others = {str(result.strategy): result.scores(metric) for result in results if result is not baseline}
    grid = {result.strategy: result.scores(metric) for result in results}
    return replace(
        report,
        metric=metric,
        baseline=baseline,
        is_served=writer.served is not None,
        best=best,
        comparisons=compare(baseline.scores(metric), others),
        effects={factor: effects(grid, factor, baseline.strategy) for factor in Strategy._fields},
        fit=_fit(best, questions, evaluation.false_refusal_rate),
    )


def _baseline(writer: Writer, release: Release, questions: list[Question], results: list[CellResult]) -> CellResult:
    """Returns what the store serves: one of the cells if it is built alike, or else its own release, measured."""
    served = Cell.under(writer, writer.served or release)
    for result in results:
        if (
            result.strategy == served.strategy
            and Cell.under(writer, release, result.strategy).fingerprint == served.fingerprint
        ):
            return result
    if writer.served is None:
        return results[0]
    retrieval_scores.score_retrieval(served, questions)
    measured = _gathered(served, questions)
    assert measured is not None
    return measured


def _gathered(cell: Cell, questions: list[Question]) -> CellResult | None:
    ids = {question.id: retrieval_scores.retrieval_id(cell, question) for question in questions}
    found = cell.stored(retrieval_scores.STAGE, list(ids.values()))
    if not set(ids.values()) <= set(found):
        return None
    results = {
        name: QuestionResult(dict(found[key].scores), found[key].detail["passages"]) for name, key in ids.items()
    }
    answer_ids = [answers.answer_id(cell, question) for question in questions]
    written = cell.stored(answers.STAGE, answer_ids)
    if set(answer_ids) <= set(written):
        answered = [(question, written[key]) for question, key in zip(questions, answer_ids, strict=True)]
        tasks = [answer_scores.tasks_for(cell, question, answer) for question, answer in answered]
        scored = cell.stored(answer_scores.STAGE, [key for group in tasks for key in group])
        for (question, answer), group in zip(answered, tasks, strict=True):
            _add_answer(cell, results[question.id], question, answer)
            for key in group.keys() & scored.keys():
                results[question.id].scores |= scored[key].scores
                if error := scored[key].error:
                    results[question.id].failures[group[key].metric] = error
    return CellResult(cell.strategy, results, _summarised(list(results.values())))


def _add_answer(cell: Cell, result: QuestionResult, question: Question, answer: Result) -> None:
    result.scores |= answer.scores
    if answer.error is None:
        result.answer = answer.detail
        if answer.detail["generated"]:
            unknown = {"tokens", "cost"} - answer.scores.keys()
            result.failures |= dict.fromkeys(sorted(unknown), "Not known for this model.")
        return
    unmeasured = ["answer_ms", "answer_overlap", "false_refusals" if question.answerable else "missed_refusals"]
    unmeasured += ["answer_similarity"] if question.answerable and question.answer else []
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


def _fit(best: CellResult, questions: list[Question], rate: float) -> Fit | None:
    relevance: dict[bool, list[float]] = {True: [], False: []}
    for question in questions:
        result = best.questions[question.id]
        # A question whose evidence is not in the store is not known to be answerable from it.
        if result.answer and (not question.answerable or not question.evidence or "ndcg@10" in result.scores):
            relevance[question.answerable].append(result.answer["relevance"])
    return fit_threshold(relevance[True], relevance[False], rate)
