"""The `evaluation_report` stage: compares the measured cells, and draws the conclusions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from rag_assets.evaluation.questions.locating import Problem
from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.report.fitting import Fit, fit
from rag_assets.evaluation.report.misses import Miss, misses
from rag_assets.evaluation.report.staleness import basis
from rag_assets.evaluation.scoring.cell import Cell, Strategy
from rag_assets.evaluation.scoring.metrics import UTILITY, retrieval_metric
from rag_assets.evaluation.scoring.results import CellResult, answered, gathered
from rag_assets.evaluation.scoring.retrieval_scores import score_retrieval
from rag_assets.evaluation.statistics.comparison import Comparison, Effect, compare, effects
from rag_assets.writing.writer import Writer
from rag_runtime.errors import RagError
from rag_runtime.store.manifest import Release


@dataclass(frozen=True)
class Report:
    release: Release
    served: Release | None
    questions: list[Question]
    problems: list[Problem]
    cells: list[CellResult]
    budget: int
    retrieval_metric: str | None
    # The rest needs labels that replies or searches can be scored on.
    metric: str | None = None  # the one that ranks the cells
    baseline: CellResult | None = None  # what the store serves or, if it serves nothing yet, one of the cells
    best: CellResult | None = None
    comparisons: dict[str, Comparison] = field(default_factory=dict)  # with the baseline, by strategy
    effects: dict[str, list[Effect]] = field(default_factory=dict)
    fit: Fit | None = None  # for the chosen cell

    @property
    def is_served(self) -> bool:
        return self.served is not None

    @property
    def has_winner(self) -> bool:
        comparison = self.comparisons.get(str(self.best.strategy)) if self.best else None
        return comparison is not None and comparison.verdict == "better"

    @property
    def chosen(self) -> CellResult | None:
        """Gives the cell that a promotion would serve."""
        return self.best if self.has_winner else self.baseline

    @cached_property
    def headline(self) -> CellResult:
        """Gives the cell whose answers lead the report: the served strategy's if it is among them, else the best."""
        served = self.baseline.strategy if self.baseline else None
        return next((cell for cell in self.cells if cell.strategy == served), self.best or self.cells[0])

    @cached_property
    def misses(self) -> list[Miss]:
        return misses(self.headline, self.questions)


def build_report(
    writer: Writer,
    release: Release,
    questions: list[Question],
    strategies: Sequence[Strategy],
    *,
    with_answers: bool = True,
) -> Report:
    """Reports on those of the cells that have been measured on every question."""
    cells = [Cell.under(writer, release, one) for one in strategies if one.chunker in release.contents.chunkers]
    results = [result for cell in cells if (result := gathered(cell, questions, with_answers=with_answers))]
    if not results:
        raise RagError("No cell has been measured on these documents and questions. Materialise `retrieval_scores`.")
    problems = [problem for question in questions for problem in cells[0].locator.locate(question)[1]]
    of_retrieval = retrieval_metric([result.scores for result in results[0].questions.values()])
    budget = cells[0].evaluation.evaluation_chars
    report = Report(release, writer.served, questions, problems, results, budget, of_retrieval)
    # Answers decide, unless a cell has far fewer of them scored than of its searches.
    searches = results[0].metrics[of_retrieval].n if of_retrieval else 1
    has_answers = all(2 * len(result.scores(UTILITY)) >= searches for result in results)
    if (metric := UTILITY if has_answers else of_retrieval) is None:
        return report
    baseline = _baseline(writer, questions, results, with_answers=has_answers)
    best = max(results, key=lambda result: (result.metrics[metric].mean, result is baseline))
    others = {str(result.strategy): result.scores(metric) for result in results if result is not baseline}
    grid = {result.strategy: result.scores(metric) for result in results}
    report = replace(
        report,
        metric=metric,
        baseline=baseline,
        best=best,
        comparisons=compare(baseline.scores(metric), others),
        effects={factor: effects(grid, factor, baseline.strategy) for factor in Strategy._fields},
    )
    return replace(report, fit=fit(report.chosen.cell, questions)) if has_answers and report.chosen else report


def _baseline(
    writer: Writer, questions: list[Question], results: list[CellResult], *, with_answers: bool
) -> CellResult:
    """Returns what the store serves: one of the cells if it is built alike, or else its own release, measured."""
    served = Cell.under(writer, writer.served or results[0].cell.release)
    for result in results:
        own, other = (basis(cell.release.contents, cell.settings) for cell in (result.cell, served))
        if result.cell.fingerprint == served.fingerprint and own == other:
            return result
    if writer.served is None:
        return results[0]
    served = served.varied()
    score_retrieval(served, questions)
    if with_answers:
        answered(served, questions)
    measured = gathered(served, questions, with_answers=with_answers)
    assert measured is not None
    return measured
