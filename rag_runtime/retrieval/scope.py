"""The chunks that one question is ranked among."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rag_runtime.inference.session import Floats
from rag_runtime.retrieval.bm25 import Rows
from rag_runtime.retrieval.chunk_index import ChunkIndex
from rag_runtime.retrieval.large_index import LargeIndex

MOST_FETCHED = 20_000


@dataclass(frozen=True)
class Scope:
    chunks: ChunkIndex
    allowed: Rows  # the rows that may be returned; any others are there as their neighbours
    vector: Floats | None = None  # the question's, if it has been embedded
    # The lowest scores among the chunks that were not fetched.
    cosine_floor: float = np.inf
    sparse_floor: float = np.inf
    is_narrowed: bool = False  # a large store's indexes chose the chunks


def of_documents(chunks: ChunkIndex | LargeIndex, chosen: NDArray[np.bool_]) -> Scope:
    """Every chunk of the chosen documents. From a large store, an even sample if they have very many."""
    if isinstance(chunks, LargeIndex):
        ids = chunks.ids_of(chosen)
        return Scope(*chunks.excerpt(ids.at(np.arange(0, len(ids), 1 + len(ids) // MOST_FETCHED))))
    return Scope(chunks, np.arange(len(chunks)) if chosen.all() else np.flatnonzero(chosen[chunks.documents]))
