"""Fits the refusal threshold to a stated rate of false refusals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rag_assets.evaluation.statistics.estimates import Estimate, estimate
from rag_runtime.answering.decision.threshold import NOTHING_FOUND


@dataclass(frozen=True)
class Fit:
    threshold: float
    rate: float
    fitted_on: int
    false_refusals: Estimate  # on the answerable questions that it was not fitted to
    missed_refusals: Estimate


def fewest_questions(rate: float) -> int:
    return 2 * math.ceil(1 / rate - 1 - 1e-9)


def fit_threshold(answerable: Sequence[float], unanswerable: Sequence[float], rate: float) -> Fit | None:
    """Fits it to the relevance of each question's best passage. Returns None with too few questions.

    A new question falls under the k-th lowest of n like it with a chance of k / (n + 1).
    """
    if len(answerable) < max(2, fewest_questions(rate)):
        return None
    fitted, held_out = sorted(answerable[::2]), answerable[1::2]
    threshold = fitted[max(1, math.floor(rate * (len(fitted) + 1) + 1e-9)) - 1]
    if threshold <= NOTHING_FOUND:
        return None
    refused = [float(relevance < threshold) for relevance in held_out]
    missed = [float(relevance >= threshold) for relevance in unanswerable]
    return Fit(threshold, rate, len(fitted), estimate(refused, 0, 1), estimate(missed, 0, 1))
