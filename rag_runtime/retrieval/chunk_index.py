"""One chunker's tables of one release, in memory."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rag_runtime.errors import StoreReadError
from rag_runtime.inference.session import Floats
from rag_runtime.retrieval.bm25 import Bm25
from rag_runtime.store.manifest import ChunkerTables, TableRef
from rag_runtime.store.reader import REPAIR, Store

Rows = NDArray[np.intp]


class ChunkIndex:
    """Rows are in order of document and start, so a ranking never depends on the order of past updates."""

    def __init__(self, store: Store, tables: ChunkerTables, paths: Sequence[str]) -> None:
        self._store = store
        self._tables = tables
        chunks = store.read(tables.chunks, ["id", "document", "start", "end", "context"])
        chunks = chunks.sort_by([("document", "ascending"), ("start", "ascending"), ("end", "ascending")])
        self._ids = chunks["id"]
        self._contexts = chunks["context"].combine_chunks()
        self.documents: Rows = pc.index_in(chunks["document"], pa.array(paths, pa.string())).to_numpy()
        self.starts: Rows = chunks["start"].to_numpy()
        self.ends: Rows = chunks["end"].to_numpy()

    def __len__(self) -> int:
        return len(self.starts)

    def context(self, row: int) -> str:
        return str(self._contexts[row].as_py())

    def cosines(self, query: Floats) -> Floats:
        # Unlike a matrix product, this rounds alike in every row, so equal chunks tie exactly.
        cosines: Floats = np.vecdot(self._vectors, query)
        return cosines

    @cached_property
    def bm25(self) -> Bm25:
        return Bm25(self._aligned(self._tables.sparse, "terms"))

    @cached_property
    def _vectors(self) -> Floats:
        column = self._aligned(self._tables.dense, "vector")
        vectors: Floats = column.flatten().to_numpy().reshape(len(self), column.type.list_size)
        return vectors

    def _aligned(self, ref: TableRef, column: str) -> pa.Array:
        table = self._store.read(ref, ["id", column])
        order = pc.index_in(self._ids, table["id"].combine_chunks())
        if order.null_count:
            raise StoreReadError(f"The table {ref.name} lacks some chunks. {REPAIR}")
        return table[column].take(order).combine_chunks()
