"""Finds which differences between cells the questions can show."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from rag_assets.evaluation.scoring.cell import Strategy
from rag_assets.evaluation.statistics.estimates import ALPHA, Estimate, estimate, holm, questions_needed, sign_flip_p

Scores = Mapping[str, float]  # by question id


@dataclass(frozen=True)
class Comparison:
    difference: Estimate
    p: float  # corrected for the number of comparisons
    questions_needed: int | None

    @property
    def is_clear(self) -> bool:
        return self.p < ALPHA

    @property
    def verdict(self) -> str:
        if not self.is_clear:
            return "not told apart"
        return "better" if (self.difference.mean or 0) > 0 else "worse"


@dataclass(frozen=True)
class Effect:
    level: str
    score: Estimate
    comparison: Comparison | None  # None for the level that the others are compared with


def compare(baseline: Scores, others: Mapping[str, Scores]) -> dict[str, Comparison]:
    """Compares each of the others with the baseline, on the questions that both have a score for."""
    differences = {
        name: [score - baseline[question] for question, score in scores.items() if question in baseline]
        for name, scores in others.items()
    }
    corrected = holm([sign_flip_p(values) for values in differences.values()])
    return {
        name: Comparison(estimate(values), p, questions_needed(values, len(others)))
        for (name, values), p in zip(differences.items(), corrected, strict=True)
    }


def effects(cells: Mapping[Strategy, Scores], factor: str, baseline: Strategy) -> list[Effect]:
    """Compares the levels of one factor, each averaged over the levels of the other that all of them have."""
    other = "retriever" if factor == "chunker" else "chunker"
    grid: dict[str, dict[str, Scores]] = {}
    for strategy, scores in cells.items():
        grid.setdefault(getattr(strategy, factor), {})[getattr(strategy, other)] = scores
    shared = sorted(set.intersection(*(set(row) for row in grid.values())))
    if len(grid) < 2 or not shared:
        return []
    questions = sorted(set.intersection(*(set(scores) for scores in cells.values())))
    means = {level: {one: fmean(row[name][one] for name in shared) for one in questions} for level, row in grid.items()}
    reference = getattr(baseline, factor) if getattr(baseline, factor) in grid else next(iter(grid))
    compared = compare(means[reference], {level: scores for level, scores in means.items() if level != reference})
    return [
        Effect(level, estimate(list(scores.values()), 0, 1), compared.get(level)) for level, scores in means.items()
    ]
