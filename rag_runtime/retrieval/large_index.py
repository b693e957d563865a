"""One chunker's tables of one release, left in the store. Memory holds only where each document's rows lie."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import cache, partial
from math import ceil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rag_runtime.errors import StoreReadError
from rag_runtime.retrieval.bm25 import Rows, Statistics
from rag_runtime.retrieval.chunk_index import PLACE_COLUMNS, ChunkIndex
from rag_runtime.store.id_ranges import IdRanges, Ids
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.manifest import ChunkerTables, TableRef
from rag_runtime.store.reader import REPAIR, Store
from rag_runtime.store.schemas import VOCABULARY
from rag_runtime.store.searching import Floats, best_matches, nearest, only_sources
from rag_runtime.store.sources import chunk_counts
from rag_runtime.store.term_counts import count_terms

SUBSET_IN_MEMORY = 20_000  # chunks
OVERSAMPLING = 1.25
MOST_PROPOSED = 8000


class LargeIndex:
    def __init__(self, store: Store, tables: ChunkerTables, paths: Sequence[str], languages: tuple[str, ...]) -> None:
        assert tables.vocabulary is not None
        self.tables = tables
        self.languages = languages
        self.lookup = cache(lambda ref: Lookup(store, ref))
        self.ids = self.lookup(tables.chunks).ranges
        documents = chunk_counts(self.lookup(tables.chunks))
        numbers = pc.index_in(documents["document"], pa.array(paths, pa.string()))
        if numbers.null_count:
            raise StoreReadError(f"The table {tables.chunks.name} names documents that the release lacks. {REPAIR}")
        # These three are in order of source.
        self.sources: Ids = documents["source_id"].to_numpy()
        self.numbers: Rows = numbers.to_numpy()
        self._stops = self.sources + documents["chunks"].to_numpy()
        self.statistics = _statistics(tables.chunks.rows, store.read(tables.vocabulary, VOCABULARY.names))
        self._store = store
        self._all_sources = self.sources

    def subset(self, numbers: Rows, languages: tuple[str, ...]) -> "ChunkIndex | LargeIndex":
        """Returns the chunks of some documents. `numbers` gives each document its number among those, or -1."""
        own, is_kept = copy(self), numbers[self.numbers] >= 0
        own.sources, own.numbers, own._stops = (
            self.sources[is_kept],
            numbers[self.numbers[is_kept]],
            self._stops[is_kept],
        )
        own.ids, own.languages = IdRanges(own.sources, own._stops), languages
        if len(own.ids) <= SUBSET_IN_MEMORY:
            return own.excerpt(own.ids.ids(), is_whole=True)[0]
        own.statistics = _statistics(len(own.ids), count_terms(self._store, self.tables.sparse, own.ids))
        return own

    def nearest(self, vector: Floats, count: int, chosen: NDArray[np.bool_] | None = None) -> tuple[Ids, Floats]:
        """Returns the ids of the chosen documents' nearest chunks, best first, with estimates of their cosines."""
        dense = self.tables.dense
        assert dense.index is not None
        return self._among(partial(nearest, self.lookup(dense), vector, probes=dense.index.probes), count, chosen)

    def matches(self, terms: list[str], count: int, chosen: NDArray[np.bool_] | None = None) -> tuple[Ids, Floats]:
        """Returns the ids of the chosen documents' best keyword matches, best first, with their scores."""
        return self._among(partial(best_matches, self.lookup(self.tables.sparse), terms), count, chosen)

    def _among(
        self, search: Callable[..., tuple[Ids, Floats]], count: int, chosen: NDArray[np.bool_] | None
    ) -> tuple[Ids, Floats]:
        """Tries first without a filter, which is far quicker, if enough of what that finds should be allowed."""
        allowed = self.ids if chosen is None else self.ids_of(chosen)
        if (share := len(allowed) / self.tables.chunks.rows) == 1:
            return search(count=count)
        if count * OVERSAMPLING <= share * MOST_PROPOSED:
            ids, scores = search(count=(asked := ceil(count * OVERSAMPLING / share)))
            kept = np.flatnonzero(allowed.holds(ids))[:count]
            if 2 * len(kept) >= count or len(ids) < asked:
                return ids[kept], scores[kept]
        return search(count=count, where=only_sources(self._all_sources, allowed.holds(self._all_sources)))

    def documents(self, ids: Ids) -> Rows:
        return self.numbers[self._source_of(ids)]

    def ids_of(self, chosen: NDArray[np.bool_]) -> IdRanges:
        return IdRanges(self.sources[chosen[self.numbers]], self._stops[chosen[self.numbers]])

    def excerpt(
        self, ids: Ids, reach: int = 0, needed: Sequence[tuple[TableRef, str]] = (), *, is_whole: bool = False
    ) -> tuple[ChunkIndex, Rows]:
        """Those chunks, with their neighbours within that reach, and the rows at which the chunks themselves stand.

        The `needed` columns are read now, and others when they are first used. If these chunks are the whole, they
        are scored by their own statistics.
        """
        source = self._source_of(ids)
        firsts, stops = np.maximum(ids - reach, self.sources[source]), np.minimum(ids + reach + 1, self._stops[source])
        held = IdRanges.covering(firsts, stops).ids()
        held = held[np.lexsort((held, self.documents(held)))]

        def read(ref: TableRef, name: str) -> pa.Array:
            return self.lookup(ref).take(held, [name])[name].combine_chunks()

        def column(ref: TableRef, name: str) -> pa.Array:
            return early.pop(name).result() if name in early else read(ref, name)

        with ThreadPoolExecutor() as pool:  # the requests wait on the disk or the network together
            early = {name: pool.submit(read, ref, name) for ref, name in needed}
            places = self.lookup(self.tables.chunks).take(held, PLACE_COLUMNS)
        chunks = ChunkIndex(
            self.tables, self.documents(held), places, self.languages, column, None if is_whole else self.statistics
        )
        return chunks, np.flatnonzero(np.isin(held, ids))

    def _source_of(self, ids: Ids) -> Rows:
        return np.searchsorted(self.sources, ids, "right") - 1


def _statistics(rows: int, vocabulary: pa.Table) -> Statistics:
    shares = dict(zip(vocabulary["term"].to_pylist(), vocabulary["share"].to_numpy().tolist(), strict=True))
    return Statistics(rows, pc.sum(vocabulary["mean_count"]).as_py() or 1, shares)
