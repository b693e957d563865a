"""Gives what `hybrid_weighted` knows of a chunk: its own match, its surroundings, its form and its document's name.

A chunk seldom repeats what its document or section is about, and a question usually does. Plain BM25 and plain cosine
therefore favour the chunks that happen to name the subject. Here the subject is credited to the whole neighbourhood,
and a chunk stands out by the terms and meaning that its neighbours lack. benchmarks/fit_ranking.py fits the weights.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rag_runtime.inference.session import Floats
from rag_runtime.retrieval.analysis import terms
from rag_runtime.retrieval.bm25 import Bm25, Rows, rarity
from rag_runtime.retrieval.chunk_index import ChunkIndex
from rag_runtime.store.schemas import HEADING_SEPARATOR

Signals = dict[str, Floats]

# In chunks on either side, within the document.
NEAR = 2
AROUND = 10
WEIGHTS = {
    "meaning": 0.21,
    "meaning_around": 0.17,
    "best_meaning_around": 0.20,
    "distinctive_meaning": 0.21,
    "distinctive_terms": 0.09,
    "terms_near": 0.04,
    "terms_around": 0.10,
    "coverage": 0.17,
    "identifier": 0.15,
    "heading": 0.11,
    "name": 0.07,
    "opens_section": 0.06,
    "figures": 0.09,
    "learned_terms": 0.45,  # SPLADE, in place of the signals that come from BM25's terms
}
DENSE_SIGNALS = ("meaning", "meaning_around", "best_meaning_around", "distinctive_meaning")
FEW_CHUNKS = 4  # overlapping windows hold most words twice
MANY_FIGURES = 0.15  # of a chunk's characters, as in a table of amounts
_IDENTIFIER = re.compile(r"\d{3}|\d\D|\D\d")
_ASKS_FOR_A_FIGURE = re.compile(r"\d|\bhow (?:much|many)\b", re.IGNORECASE)
# A vector that its neighbours' direction leaves shorter than this is mostly noise, and is not scaled up to 1.
_LEAST_LENGTH = 0.3


def dense_signals(chunks: ChunkIndex, rows: Rows, meaning: Floats, question: Floats) -> Signals:
    """`meaning` holds every chunk's cosine with the question's vector, scaled from 0 to 1."""
    spans = [slice(*span) for span in np.transpose(chunks.neighbourhood(rows, AROUND)).tolist()]
    subjects = _unit(np.array([chunks.vectors(span).sum(axis=0) for span in spans]))
    own, asked = (
        _unit(vectors - np.vecdot(vectors, subjects)[:, None] * subjects, _LEAST_LENGTH)
        for vectors in (chunks.vectors(rows), question)
    )
    return {
        "meaning": meaning[rows],
        "meaning_around": _scaled(np.array([meaning[span].sum() / (span.stop - span.start) for span in spans])),
        "best_meaning_around": np.array([meaning[span].max() for span in spans]),
        "distinctive_meaning": np.vecdot(own, asked),
    }


def form_signals(chunks: ChunkIndex, rows: Rows, question: str) -> Signals:
    """A section tends to state its point first, and a question with a year or on an amount tends to want figures."""
    above = np.maximum(rows - 1, chunks.neighbourhood(rows, 1)[0])
    own, earlier = ([context.partition("\n")[0] for context in chunks.contexts(some)] for some in (rows, above))
    signals = {"opens_section": ((above == rows) | np.not_equal(own, earlier)).astype(np.float32)}
    if _ASKS_FOR_A_FIGURE.search(question):
        signals["figures"] = np.minimum(chunks.bm25.figure_shares[rows] / MANY_FIGURES, 1)
    return signals


def keyword_signals(chunks: ChunkIndex, rows: Rows, query: Sequence[str], best_bm25: float) -> Signals:
    bm25 = chunks.bm25
    weights = {term: bm25.rarity(term) for term in query if len(bm25.holders(term))}
    if not weights or best_bm25 <= 0:
        return {}
    counts = np.array([bm25.occurrences(term, rows) for term in weights])
    rarities = np.array(list(weights.values()), np.float32)[:, None]
    identifiers = [at for at, term in enumerate(weights) if _is_identifier(term, bm25)]
    edges = np.array([*chunks.neighbourhood(rows, NEAR), *chunks.neighbourhood(rows, AROUND)], np.int32)
    reached = np.array([np.searchsorted(bm25.holders(term), edges) for term in weights], np.float32)
    near, around, reach = reached[:, 1] - reached[:, 0], reached[:, 3] - reached[:, 2], edges[3] - edges[2]

    @lru_cache(None)
    def heading_match(context: str) -> float:
        """High where the question holds much of the heading, and the heading much of the question."""
        heading = _heading_terms(context, chunks.languages)
        shared = sum(weights.get(term, 0) for term in heading)
        return shared**2 / sum(map(bm25.rarity, heading)) if shared else 0

    return {
        "distinctive_terms": _scaled((bm25.saturated(counts, rows) * rarity(around, reach)).sum(axis=0)),
        "terms_near": _scaled((rarities * near / (near + 1)).sum(axis=0)),
        "terms_around": _scaled((rarities * around / (around + 0.5 + reach / 8)).sum(axis=0)),
        "coverage": (rarities * (counts > 0)).sum(axis=0) / rarities.sum(),
        "identifier": (counts[identifiers] > 0).sum(axis=0, dtype=np.float32) / max(len(identifiers), 1),
        "heading": np.array([heading_match(context) for context in chunks.contexts(rows)], np.float32) / best_bm25,
    }


def combined(signals: Signals, dense_share: float) -> Floats:
    """At a share of one half, the weights are as they stand."""
    shares = {name: 2 * (dense_share if name in DENSE_SIGNALS else 1 - dense_share) for name in signals}
    scores: Floats = np.sum([shares[name] * WEIGHTS[name] * values for name, values in signals.items()], axis=0)
    return scores


def _is_identifier(term: str, bm25: Bm25) -> bool:
    """Returns whether the term looks like the number of an order or a part, and only a few chunks have it."""
    return bool(_IDENTIFIER.search(term)) and len(bm25.holders(term)) <= FEW_CHUNKS


@lru_cache(20_000)
def _heading_terms(context: str, languages: tuple[str, ...]) -> tuple[str, ...]:
    _, separator, innermost = context.partition("\n")[0].rpartition(HEADING_SEPARATOR)
    return tuple(dict.fromkeys(terms(innermost, *languages))) if separator else ()


def _unit(vectors: Floats, least: float = 1e-6) -> Floats:
    unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), least)
    return unit


def _scaled(values: Floats) -> Floats:
    scaled: Floats = values / (values.max() or 1)
    return scaled
