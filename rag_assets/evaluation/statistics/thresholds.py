"""Says what a reply is worth, and finds the two thresholds under which a set's replies are worth most."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rag_runtime.answering.decision.threshold import NOTHING_FOUND
from rag_runtime.results import Status

# Marks lean towards bad replies, and must not be able to teach a store never to answer, or always to.
CONFIDENCES = [step / 100 for step in range(20, 91)]
REFUSAL_THRESHOLDS_TRIED = 60


class Thresholds(NamedTuple):
    """None leaves that boundary as it is."""

    refuse_under: float | None = None  # a relevance
    answer_from: float | None = None  # a confidence


class Case(NamedTuple):
    """Holds what one question gets now, and what it would get if no threshold held its reply back."""

    is_answerable: bool
    status: Status
    lifted_status: Status
    is_right: bool  # the lifted reply
    relevance: float
    confidence: float | None  # None where no model judged it, so that no threshold applies


def utility(status: Status, *, is_right: bool, is_answerable: bool) -> float:
    """Returns from 1 for the best reply to 0 for one that misleads. An answer pays from a chance of about 0.55."""
    if not is_answerable:
        return {"refused": 1.0, "unsure": 0.5, "answered": 0.0}[status]
    return {"answered": (0.0, 1.0), "unsure": (0.3, 0.75), "refused": (0.3, 0.3)}[status][is_right]


def fit_thresholds(cases: Sequence[Case], false_refusal_rate: float) -> Thresholds:
    """Returns the thresholds with the highest utility. A boundary moves only if that gains something."""
    answer_from = _best(cases, [Thresholds(None, value) for value in (None, *CONFIDENCES)]).answer_from
    refusals = _refusal_thresholds(cases, false_refusal_rate)
    return _best(cases, [Thresholds(value, answer_from) for value in (None, *refusals)])


def _best(cases: Sequence[Case], options: list[Thresholds]) -> Thresholds:
    """Returns the first option if it is among the best, and else the middle one of those, as the safest."""
    totals = [
        sum(utility(_status(one, option), is_right=one.is_right, is_answerable=one.is_answerable) for one in cases)
        for option in options
    ]
    best = np.flatnonzero(np.isclose(totals, max(totals), rtol=0))
    return options[0 if best[0] == 0 else best[len(best) // 2]]


def _refusal_thresholds(cases: Sequence[Case], rate: float) -> list[float]:
    """Lists those that would refuse at most that share of new answerable questions.

    A new question falls under the k-th lowest of n like it with a chance of k / (n + 1).
    """
    answerable = sorted(one.relevance for one in cases if one.is_answerable)
    rank = math.floor(rate * (len(answerable) + 1) + 1e-9)
    seen = sorted({one.relevance for one in cases if rank and NOTHING_FOUND < one.relevance <= answerable[rank - 1]})
    thinned = seen[:: -math.ceil(len(seen) / REFUSAL_THRESHOLDS_TRIED) or 1][::-1]
    return [math.floor(100 * value) / 100 for value in thinned]


def _status(case: Case, thresholds: Thresholds) -> Status:
    refuse_under, answer_from = thresholds
    if case.confidence is None:
        return case.status
    if case.status == "refused" if refuse_under is None else case.relevance < refuse_under:
        return "refused"
    if case.lifted_status != "answered":
        return case.lifted_status
    if answer_from is None:
        return "answered" if case.status == "answered" else "unsure"
    return "answered" if case.confidence >= answer_from else "unsure"
