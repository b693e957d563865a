"""Scores a question's chunks, in a small store or among a large one's candidates.

Each function returns a score for every row of `ranker.chunks`, and the rows that may be returned.
"""

import numpy as np

from rag_runtime.inference.session import Floats
from rag_runtime.retrieval.bm25 import Rows
from rag_runtime.retrieval.fusion import best, reciprocal_rank
from rag_runtime.retrieval.ranking import Ranker
from rag_runtime.retrieval.signals import combined

FUSION_DEPTH = 100


def dense(ranker: Ranker, depth: int) -> tuple[Floats, Rows]:
    return ranker.cosines, ranker.allowed


def bm25(ranker: Ranker, depth: int) -> tuple[Floats, Rows]:
    return ranker.keyword_scores, ranker.matching(ranker.keyword_scores)


def splade(ranker: Ranker, depth: int) -> tuple[Floats, Rows]:
    return ranker.learned_scores, ranker.matching(ranker.learned_scores)


def hybrid_rrf(ranker: Ranker, depth: int) -> tuple[Floats, Rows]:
    """Fuses the dense and the sparse ranking by their reciprocal ranks."""
    depth, sparse = max(depth, FUSION_DEPTH), ranker.sparse_side
    rankings = [best(ranker.cosines, ranker.allowed, depth), best(sparse, ranker.matching(sparse), depth)]
    return reciprocal_rank(rankings, len(ranker.chunks), ranker.settings.rrf_k), ranker.allowed


def hybrid_weighted(ranker: Ranker, depth: int) -> tuple[Floats, Rows]:
    """Scores a shortlist by a weighted sum of signals."""
    rows, signals = ranker.signals(depth)
    scores = np.zeros(len(ranker.chunks), np.float32)
    scores[rows] = combined(signals, ranker.dense_share)
    return scores, rows
