"""Decides whether an evaluation is reason enough to change what is served."""

from dataclasses import replace
from typing import Any

from rag_assets.evaluation.report.findings import on_the_fit
from rag_assets.evaluation.report.fitting import FEWEST_QUESTIONS, FEWEST_RIGHT
from rag_assets.evaluation.report.report import Report
from rag_assets.releases.plan import Request, plan

_TOO_FEW = f"The thresholds stay: fitting them takes {FEWEST_QUESTIONS} scored replies, {FEWEST_RIGHT} of them right."


def promotion(report: Report, request: Request) -> tuple[Request | None, str]:
    """Returns the run that publishes the better cell and the better thresholds, if either is, and the reason."""
    chosen, fit = report.chosen, report.fit
    if chosen is None:
        return None, "Nothing was promoted: the questions have no labels that could be scored."
    has_thresholds = bool(fit and fit.is_better)
    on_thresholds = (
        _TOO_FEW
        if fit is None
        else f"{on_the_fit(report)} {'These are now served.' if has_thresholds else 'The thresholds stay.'}"
    )
    request = replace(request, force=True, rebuild=False)
    if fit and has_thresholds:
        request = replace(request, threshold=fit.thresholds.refuse_under, answer_threshold=fit.thresholds.answer_from)
    if report.is_served and not report.has_winner:
        if not has_thresholds:
            return None, f"Nothing was promoted: {_why_no_cell(report)} {on_thresholds}"
        # They were fitted under the served settings, and any others have not earned their place.
        return replace(request, as_served=True), f"{chosen.strategy} stays: {_why_no_cell(report)} {on_thresholds}"
    settings: dict[str, Any] = chosen.strategy._asdict()
    if chunkers := plan(request).settings.chunkers:
        settings["chunkers"] = [*chunkers, chosen.strategy.chunker]
    return replace(request, settings=request.settings | settings), f"Promoted {chosen.strategy}. {on_thresholds}"


def _why_no_cell(report: Report) -> str:
    best = report.best
    if best is None or best is report.baseline:
        return "the served configuration is already the best."
    lead = report.comparisons[str(best.strategy)]
    if lead.difference.n and (lead.difference.mean or 0) <= 0:
        return "no cell scores above the served configuration."
    needed, count = lead.questions_needed, best.metrics[str(report.metric)].n
    outlook = f" About {needed:,} would." if needed and needed > count else ""
    return f"{count} questions do not show that {best.strategy} is better.{outlook}"
