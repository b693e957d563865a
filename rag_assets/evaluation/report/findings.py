"""Puts a report into plain words, and into the JSON that programs read."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from rag_assets.evaluation.questions.question import MARK
from rag_assets.evaluation.report.fitting import ANSWERED, threshold_settings
from rag_assets.evaluation.report.misses import STEPS
from rag_assets.evaluation.report.report import Report
from rag_assets.evaluation.report.staleness import basis, staleness
from rag_assets.evaluation.scoring.metrics import RIGHT, UTILITY, WRONG
from rag_assets.evaluation.statistics.estimates import Estimate


def figure(value: Estimate | None, digits: int = 3, sign: str = "") -> str:
    if value is None:
        return ""
    mean, low, high = (
        "?" if part is None else f"{part:{sign}.{digits}f}" for part in (value.mean, value.low, value.high)
    )
    text = f"{mean} [{low}, {high}]" if value.mean is not None else "–"
    return f"{text} ({value.failed} failed)" if value.failed else text


def findings(report: Report) -> list[str]:
    sentences = _on_the_answers(report) + _on_the_best(report)
    for factor, levels in report.effects.items():
        clear = [
            f"reliably {verdict}: {', '.join(names)}"
            for verdict in ("better", "worse")
            if (names := [one.level for one in levels if one.comparison and one.comparison.verdict == verdict])
        ]
        reference = next((one.level for one in levels if one.comparison is None), None)
        if reference:
            outcome = f"against {reference}, {'; '.join(clear)}" if clear else f"no other can be told from {reference}"
            sentences.append(f"Taking the {factor} alone, {outcome}.")
    if report.fit:
        sentences.append(on_the_fit(report) + " `rag evaluate --promote` serves them." * report.fit.is_better)
    if report.problems:
        sentences.append(f"Labels that could not be found, and are in no score of retrieval: {len(report.problems)}.")
    if failed := sum(failures(report).values()):
        sentences.append(f"Measurements that failed, and are in no mean: {failed}. Another run tries them again.")
    if labelled := sum(question.labelled_by == "model" for question in report.questions):
        sentences.append(f"{labelled} of the {len(report.questions)} questions are model-labelled.")
    if marked := sum(question.labelled_by == MARK for question in report.questions):
        sentences.append(f"{marked} of the {len(report.questions)} questions come from marks on replies.")
    return sentences


def on_the_fit(report: Report) -> str:
    """Says which thresholds suit the questions, and what they gain on those that they were not fitted to."""
    assert report.fit and report.chosen
    fitted, changes = threshold_settings(report.chosen.cell, report.fit.thresholds), report.fit.changes
    if not fitted:
        return "No other thresholds between answered, unsure and refused would do better on these questions."
    values = " and ".join(f"RAG_{name.upper()}={value:g}" for name, value in fitted.items())
    effects = ", ".join(f"{name} by {figure(changes[name], sign='+')}" for name in (UTILITY, RIGHT, WRONG, ANSWERED))
    verdict = "a reliable gain" if report.fit.is_better else "no reliable gain"
    return (
        f"The thresholds that suit these questions are {values}. On {changes[UTILITY].n} questions, each held out "
        f"from its fit, fitting changes {effects}: {verdict}."
    )


def failures(report: Report) -> Counter[tuple[str, str]]:
    """Counts the failed measurements, by metric and reason."""
    results = (result for cell in report.cells for result in cell.questions.values())
    return Counter(item for result in results for item in result.failures.items() if item[0] not in ("tokens", "cost"))


def _on_the_answers(report: Report) -> list[str]:
    metrics, sentences = report.headline.metrics, []
    if WRONG in metrics:
        right = (
            f"right_answers is {figure(metrics[RIGHT])} over {metrics[RIGHT].n:,} answerable questions, and "
            if RIGHT in metrics
            else ""
        )
        wrong = f"wrong_answers is {figure(metrics[WRONG])} over {metrics[WRONG].n:,} questions in all"
        sentences.append(f"With {report.headline.strategy}, {right}{wrong}.")
    if steps := Counter(miss.step for miss in report.misses):
        sentences.append(f"Its misses, by step: {', '.join(f'{count:,} {step}' for step, count in steps.items())}.")
    return sentences


def _on_the_best(report: Report) -> list[str]:
    best, baseline, metric = report.best, report.baseline, report.metric
    if not (best and baseline and metric):
        return ["No question has evidence, a short answer or keywords that could be scored, so no cell is ranked."]
    count = best.metrics[metric].n
    questions = f"{count} question{'s' * (count != 1)}"
    sentences = [f"{best.strategy} scores highest on {metric}: {figure(best.metrics[metric])} over {questions}."]
    reference = f"{'the served' if report.is_served else 'the reference'} configuration ({baseline.strategy})"
    if best is baseline:
        sentences.append(f"That is {'the served' if report.is_served else 'the reference'} configuration.")
    elif (lead := report.comparisons[str(best.strategy)]).is_clear:
        sentences.append(
            f"It is reliably {lead.verdict} than {reference}: {figure(lead.difference, sign='+')}, "
            f"corrected p = {lead.p:.2g}."
        )
    elif not lead.difference.n:
        return [*sentences, "The served release holds none of the evidence. Run `rag index` to compare with it."]
    else:
        needed = lead.questions_needed
        outlook = f"About {needed:,} questions would show a difference of this size." if needed else "They score alike."
        sentences.append(
            f"These questions cannot tell it from {reference}: {figure(lead.difference, sign='+')}. {outlook}"
        )
    if all(cell is not baseline for cell in report.cells):
        sentences.append(f"The served one is measured on its own release: {figure(baseline.metrics.get(metric))}.")
    unclear = [one for one in report.comparisons.values() if not one.is_clear]
    if unclear and (best is baseline or len(report.comparisons) > 1):
        sentences.append(
            f"{len(unclear)} of the {len(report.comparisons)} other cells cannot be told from {reference}."
        )
        if needs := sorted(one.questions_needed for one in unclear if one.questions_needed):
            sentences[-1] += f" About {needs[len(needs) // 2]:,} questions would show half of the differences seen."
    return sentences


def as_json(report: Report) -> dict[str, Any]:
    def versus(strategy: str) -> dict[str, Any] | None:
        comparison = report.comparisons.get(strategy)
        return asdict(comparison) | {"verdict": comparison.verdict} if comparison else None

    data = {
        "cells": [
            {
                **cell.strategy._asdict(),
                "questions": len(cell.questions),
                "metrics": {name: asdict(value) for name, value in cell.metrics.items()},
                "versus_served": versus(str(cell.strategy)),
            }
            for cell in report.cells
        ],
        "best": report.best.strategy._asdict() if report.best else None,
        "metric": report.metric,
        "served": report.baseline.strategy._asdict() if report.baseline and report.is_served else None,
        "effects": {factor: list(map(asdict, levels)) for factor, levels in report.effects.items()},
        "findings": findings(report),
        "problems": list(map(asdict, report.problems)),
        "failures": [
            {"metric": metric, "reason": reason, "count": n} for (metric, reason), n in failures(report).items()
        ],
        "headline": report.headline.strategy._asdict(),
        "misses": list(map(asdict, report.misses)),
        "steps": STEPS,
        "fit": _fit_as_json(report),
        "basis": basis(report.release.contents, report.headline.cell.settings),
    }
    return data | {"stale": staleness(data, report.served.contents if report.served else None)}


def _fit_as_json(report: Report) -> dict[str, Any] | None:
    if not (report.fit and report.chosen):
        return None
    return {
        "thresholds": threshold_settings(report.chosen.cell, report.fit.thresholds),
        "held_out_changes": {name: asdict(change) for name, change in report.fit.changes.items()},
        "p": report.fit.p,
        "is_better": report.fit.is_better,
    }
