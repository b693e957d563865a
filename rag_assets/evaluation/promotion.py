"""Decides whether an evaluation is reason enough to change what is served."""

from typing import Any

from rag_assets.evaluation.report.findings import described
from rag_assets.evaluation.report.report import Report
from rag_assets.evaluation.statistics.thresholds import fewest_questions
from rag_assets.settings import BuildSettings


def promotion(report: Report, current: BuildSettings) -> tuple[tuple[dict[str, Any], float | None] | None, str]:
    """Returns the settings and refusal threshold to publish, or None, and the reason in words."""
    best, fit = report.best, report.fit
    if best is None:
        return None, "Nothing was promoted: the questions have no labels that retrieval can be scored on."
    if best is report.baseline and report.is_served:
        return None, "Nothing was promoted: the served configuration is already the best."
    if report.is_served and not report.has_winner:
        lead = report.comparisons[str(best.strategy)]
        if lead.difference.n and (lead.difference.mean or 0) <= 0:
            return None, "Nothing was promoted: no cell scores above the served configuration."
        needed = lead.questions_needed
        count = best.metrics[str(report.metric)].n
        outlook = f" About {needed:,} would." if needed and needed > count else ""
        return None, f"Nothing was promoted: {count} questions do not show that {best.strategy} is better.{outlook}"
    if not report.has_winner and report.baseline:
        best, fit = report.baseline, fit if best is report.baseline else None  # a new store must serve something
    settings: dict[str, Any] = best.strategy._asdict()
    if current.chunkers:
        settings["chunkers"] = [*current.chunkers, best.strategy.chunker]
    if fit is None:
        fewest = fewest_questions(report.refusal_rate)
        refusal = f"The refusal threshold stays: fitting one takes answers to at least {fewest} answerable questions."
    else:
        refusal = f"The refusal threshold is now {described(fit)}"
    return (settings, fit.threshold if fit else None), f"Promoted {best.strategy}. {refusal}"
