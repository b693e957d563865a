"""Queries to LanceDB's own indexes, which a large store's tables have. The check of recall makes the same ones."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from rag_runtime.store.id_ranges import Ids
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.reader import one_of, reading

Floats = NDArray[np.float32]

DISTANCE: Final = "cosine"


def only_sources(sources: Ids, chosen: NDArray[np.bool_]) -> str | None:
    """The shortest filter for the chunks of the chosen documents."""
    if chosen.all():
        return None
    if 2 * chosen.sum() > len(chosen):
        return f"NOT ({one_of('source_id', sources[~chosen])})"
    return one_of("source_id", sources[chosen])


def nearest(dense: Lookup, vector: Floats, count: int, probes: int, where: str | None = None) -> tuple[Ids, Floats]:
    """Ids, best first, with estimates of their cosines."""
    with reading(dense.name):
        query = dense.table.search(vector, "vector").distance_type(DISTANCE)
        # What a filter allows may lie far from the question, so then every partition is searched.
        query = query.search_effort(1).maximum_nprobes(0).where(where) if where else query.nprobes(probes)
        found = query.select(["_distance"]).with_row_id(True).limit(count).to_arrow()
    return dense.ids_at(found["_rowid"]), 1 - found["_distance"].to_numpy()


def best_matches(sparse: Lookup, terms: list[str], count: int, where: str | None = None) -> tuple[Ids, Floats]:
    """Ids, best first, with LanceDB's BM25 scores."""
    from lancedb.query import MatchQuery

    if not terms:
        return np.empty(0, np.int64), np.empty(0, np.float32)
    with reading(sparse.name):
        query = sparse.table.search(MatchQuery(" ".join(terms), "terms"))  # type: ignore[call-arg]
        found = (query.where(where) if where else query).select(["_score"]).with_row_id(True).limit(count).to_arrow()
    return sparse.ids_at(found["_rowid"]), found["_score"].to_numpy()
