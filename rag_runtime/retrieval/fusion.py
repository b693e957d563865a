"""Orders rows by score, and joins the dense and the keyword scores into one."""

import numpy as np

from rag_runtime.inference.session import Floats
from rag_runtime.retrieval.bm25 import Rows


def best(scores: Floats, rows: Rows, count: int) -> Rows:
    """The highest scoring of the ascending rows. Ties go to the earlier row."""
    if len(rows) > count:
        values = scores[rows]
        rows = rows[values >= np.partition(values, -count)[-count]]
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def reciprocal_rank(rankings: list[Rows], size: int, k: int) -> Floats:
    fused = np.zeros(size, np.float32)
    for ranking in rankings:
        fused[ranking] += 1 / (k + np.arange(1, len(ranking) + 1))
    return fused


def min_max(scores: Floats, among: Rows | slice = slice(None), floor: float = np.inf) -> Floats:
    """Rescales so that the scores of those rows run from 0 to 1. `floor` is the lowest of any that are left out."""
    low, high = min(scores[among].min(), np.float32(floor)), scores[among].max()
    scaled: Floats = (scores - low) / (high - low) if high > low else np.zeros_like(scores)
    return scaled
