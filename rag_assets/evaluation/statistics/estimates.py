"""Computes intervals and paired tests."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # loads a submodule when it is first used, which indexing seldom does
from numpy.typing import NDArray

Values = Sequence[float] | NDArray[np.float64]

ALPHA = 0.05
POWER = 0.8
PERMUTATIONS = 20_000
_AT_ONCE = 2000


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval. A bound is None where the data cannot give one."""

    mean: float | None
    low: float | None
    high: float | None
    n: int
    failed: int = 0


def estimate(values: Values, lowest: float | None = None, highest: float | None = None) -> Estimate:
    count = len(values)
    if count == 0:
        return Estimate(None, None, None, 0)
    mean = float(np.mean(values))
    if lowest is not None and highest is not None:
        width = highest - lowest
        low, high = _wilson((np.asarray(values) - lowest) / width)
        return Estimate(mean, min(mean, lowest + width * low), max(mean, lowest + width * high), count)
    if count == 1:
        return Estimate(mean, None, None, 1)
    margin = float(scipy.special.stdtrit(count - 1, 1 - ALPHA / 2) * np.std(values, ddof=1) / math.sqrt(count))
    return Estimate(mean, mean - margin if lowest is None else max(lowest, mean - margin), mean + margin, count)


def _wilson(shares: NDArray[np.float64]) -> tuple[float, float]:
    """Wilson's interval, for as many yes-or-no trials as would vary like these scores.

    Recall sits near 1 with rare misses, where a t-interval is too narrow, and has no width at all if no miss was
    seen. So the variance is given one extra observation of the widest kind.
    """
    count, mean = len(shares), float(shares.mean())
    widest = mean * (1 - mean)
    trials = count * widest * (count + 1) / (count * float(shares.var()) + widest) if widest > 0 else count
    spread = float(scipy.special.ndtri(1 - ALPHA / 2)) ** 2 / trials
    centre, margin = mean + spread / 2, math.sqrt(spread * widest + spread**2 / 4)
    return max(0.0, (centre - margin) / (1 + spread)), min(1.0, (centre + margin) / (1 + spread))


def percentile(values: Values, share: float) -> Estimate:
    """Its interval comes from order statistics, and assumes no distribution."""
    ordered, count = np.sort(values), len(values)
    below = scipy.special.bdtr(
        np.arange(count), count, share
    )  # the chance that the true value lies under each observation
    lows, highs = ordered[below <= ALPHA / 2], ordered[below >= 1 - ALPHA / 2]
    low, high = (float(lows[-1]) if len(lows) else None), (float(highs[0]) if len(highs) else None)
    return Estimate(float(np.quantile(ordered, share)), low, high, count)


def sign_flip_p(differences: Values) -> float:
    """Two-sided: how often random signs give a mean as far from 0. It assumes only that neither side is favoured."""
    changed = np.asarray(differences, np.float64)
    changed = changed[changed != 0]
    if len(changed) == 0:
        return 1.0
    chance, observed = np.random.default_rng(0), abs(changed.sum()) - 1e-9
    extreme = sum(
        int((np.abs((2 * chance.integers(0, 2, (_AT_ONCE, len(changed)), np.int8) - 1) @ changed) >= observed).sum())
        for _ in range(PERMUTATIONS // _AT_ONCE)
    )
    return (extreme + 1) / (PERMUTATIONS + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(1.0, value) for value in adjusted.tolist()]


def questions_needed(differences: Values, comparisons: int) -> int | None:
    """To detect a difference of this size four times in five. None if there is none to detect."""
    mean = float(np.mean(differences)) if len(differences) else 0.0
    if abs(mean) < 1e-9:
        return None
    z = float(scipy.special.ndtri(1 - ALPHA / (2 * comparisons)) + scipy.special.ndtri(POWER))
    # Under the sign-flip test the spread is about zero, not about the mean.
    needed = z**2 * float(np.mean(np.square(differences))) / mean**2
    return int(float(f"{max(needed, len(differences) * 1.1):.2g}")) or 1
