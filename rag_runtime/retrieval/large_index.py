"""One chunker's tables of one release, left in the store. Memory holds only where each document's rows lie."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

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
from rag_runtime.store.sources import chunk_counts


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
        vocabulary = store.read(tables.vocabulary, VOCABULARY.names)
        shares = dict(zip(vocabulary["term"].to_pylist(), vocabulary["share"].to_numpy().tolist(), strict=True))
        self.statistics = Statistics(tables.chunks.rows, pc.sum(vocabulary["mean_count"]).as_py() or 1, shares)

    def documents(self, ids: Ids) -> Rows:
        return self.numbers[self._source_of(ids)]

    def ids_of(self, chosen: NDArray[np.bool_]) -> IdRanges:
        return IdRanges(self.sources[chosen[self.numbers]], self._stops[chosen[self.numbers]])

    def excerpt(self, ids: Ids, reach: int = 0, needed: Sequence[tuple[TableRef, str]] = ()) -> tuple[ChunkIndex, Rows]:
        """Those chunks, with their neighbours within that reach, and the rows at which the chunks themselves stand.

        The `needed` columns are read now, and others when they are first used.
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
        chunks = ChunkIndex(self.tables, self.documents(held), places, self.languages, column, self.statistics)
        return chunks, np.flatnonzero(np.isin(held, ids))

    def _source_of(self, ids: Ids) -> Rows:
        return np.searchsorted(self.sources, ids, "right") - 1
