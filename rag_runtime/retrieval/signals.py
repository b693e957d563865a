"""What `hybrid_weighted` knows of a chunk: its own match, its surroundings, its heading and its document's name.

A chunk seldom repeats what its document or section is about, and a question usually does. Plain BM25 therefore
favours the chunks that happen to name the subject. Here the subject is credited to the whole neighbourhood, and a
chunk stands out by the terms that its neighbours lack. docs/benchmarks.md gives what each signal contributes.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rag_runtime.inference.session import Floats
from rag_runtime.retrieval.analysis import terms
from rag_runtime.retrieval.bm25 import Rows, rarity
from rag_runtime.retrieval.chunk_index import ChunkIndex
from rag_runtime.store.schemas import HEADING_SEPARATOR

Signals = dict[str, Floats]

# In chunks on either side, within the document.
NEAR = 2
AROUND = 10
WEIGHTS = {
    "meaning": 0.30,
    "meaning_around": 0.28,
    "distinctive_terms": 0.11,
    "terms_near": 0.16,
    "coverage": 0.10,
    "heading": 0.42,
    "name": 0.06,
    "learned_terms": 0.45,  # SPLADE, in place of the four signals that come from BM25's terms
}
DENSE_SIGNALS = ("meaning", "meaning_around")


def dense_signals(chunks: ChunkIndex, rows: Rows, meaning: Floats) -> Signals:
    """`meaning` holds every chunk's cosine, scaled from 0 to 1."""
    first, stop = chunks.neighbourhood(rows, AROUND)
    totals = np.concatenate([[0], np.cumsum(meaning, dtype=np.float64)])
    # Rounded, so that equal chunks tie whatever the sum before them.
    around = np.round((totals[stop] - totals[first]) / (stop - first), 6)
    return {"meaning": meaning[rows], "meaning_around": _scaled(around.astype(np.float32))}


def keyword_signals(chunks: ChunkIndex, rows: Rows, query: Sequence[str], best_bm25: float) -> Signals:
    bm25 = chunks.bm25
    weights = {term: bm25.rarity(term) for term in query if len(bm25.holders(term))}
    if not weights or best_bm25 <= 0:
        return {}
    counts = np.array([bm25.occurrences(term, rows) for term in weights])
    rarities = np.array(list(weights.values()), np.float32)[:, None]
    edges = np.array([*chunks.neighbourhood(rows, NEAR), *chunks.neighbourhood(rows, AROUND)], np.int32)
    reached = np.array([np.searchsorted(bm25.holders(term), edges) for term in weights], np.float32)
    near, around = reached[:, 1] - reached[:, 0], reached[:, 3] - reached[:, 2]

    @lru_cache(None)
    def heading_match(context: str) -> float:
        """High where the question holds much of the heading, and the heading much of the question."""
        heading = _heading_terms(context, chunks.languages)
        shared = sum(weights.get(term, 0) for term in heading)
        return shared**2 / sum(map(bm25.rarity, heading)) if shared else 0

    return {
        "distinctive_terms": _scaled((bm25.saturated(counts, rows) * rarity(around, edges[3] - edges[2])).sum(axis=0)),
        "terms_near": _scaled((rarities * near / (near + 1)).sum(axis=0)),
        "coverage": (rarities * (counts > 0)).sum(axis=0) / rarities.sum(),
        "heading": np.array([heading_match(context) for context in chunks.contexts(rows)], np.float32) / best_bm25,
    }


def combined(signals: Signals, dense_share: float) -> Floats:
    """At a share of one half, the weights are as they stand."""
    shares = {name: 2 * (dense_share if name in DENSE_SIGNALS else 1 - dense_share) for name in signals}
    scores: Floats = np.sum([shares[name] * WEIGHTS[name] * values for name, values in signals.items()], axis=0)
    return scores


@lru_cache(20_000)
def _heading_terms(context: str, languages: tuple[str, ...]) -> tuple[str, ...]:
    _, separator, innermost = context.partition("\n")[0].rpartition(HEADING_SEPARATOR)
    return tuple(dict.fromkeys(terms(innermost, *languages))) if separator else ()


def _scaled(values: Floats) -> Floats:
    scaled: Floats = values / (values.max() or 1)
    return scaled
