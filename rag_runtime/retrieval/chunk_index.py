"""Chunks in memory: all that one chunker has in a release or, from a large store, those that a question needs."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rag_runtime.errors import QueryError, StoreReadError
from rag_runtime.inference.session import Floats
from rag_runtime.inference.splade import SparseVector
from rag_runtime.retrieval.bm25 import Bm25, Bm25Subset, Rows, Statistics
from rag_runtime.store.manifest import ChunkerTables, TableRef
from rag_runtime.store.reader import REPAIR, Store
from rag_runtime.store.schemas import HEADING_SEPARATOR

PLACE_COLUMNS = ["start", "end", "context"]
_SECTION_NUMBER = re.compile(r"^[\d.]+ (?=[^\W\d])")


class ChunkIndex:
    """Rows are in order of document and start, so a ranking never depends on the order of past updates."""

    def __init__(
        self,
        tables: ChunkerTables,
        documents: Rows,
        places: pa.Table,
        languages: tuple[str, ...],
        column: Callable[[TableRef, str], pa.Array],
        whole: Statistics | None = None,
    ) -> None:
        """`column` reads a table's values for these rows. `whole` is given if they are not all of the rows."""
        self.documents = documents
        self.starts: Rows = places["start"].to_numpy()
        self.ends: Rows = places["end"].to_numpy()
        self.languages = languages
        self._contexts = places["context"].combine_chunks()
        self._tables = tables
        self._column = column
        self._whole = whole

    @classmethod
    def load(cls, store: Store, tables: ChunkerTables, paths: Sequence[str], languages: tuple[str, ...]) -> Self:
        chunks = store.read(tables.chunks, ["id", "document", *PLACE_COLUMNS])
        chunks = chunks.sort_by([("document", "ascending"), ("id", "ascending")])
        ids = chunks["id"]

        def column(ref: TableRef, name: str) -> pa.Array:
            table = store.read(ref, ["id", name])
            order = pc.index_in(ids, table["id"].combine_chunks())
            if order.null_count:
                raise StoreReadError(f"The table {ref.name} lacks some chunks. {REPAIR}")
            return table[name].take(order).combine_chunks()

        documents = pc.index_in(chunks["document"], pa.array(paths, pa.string())).to_numpy()
        return cls(tables, documents, chunks, languages, column)

    def __len__(self) -> int:
        return len(self.starts)

    def context(self, row: int) -> str:
        return str(self._contexts[row].as_py())

    def heading(self, row: int) -> str:
        """Returns the chunk's innermost heading in lower case and without its section number, or "" if it has none."""
        _, separator, innermost = self.context(row).partition("\n")[0].rpartition(HEADING_SEPARATOR)
        return _SECTION_NUMBER.sub("", innermost).casefold() if separator else ""

    def contexts(self, rows: Rows) -> list[str]:
        contexts: list[str] = self._contexts.take(rows).to_pylist()
        return contexts

    def neighbourhood(self, rows: Rows, reach: int) -> tuple[Rows, Rows]:
        """For each row, the first and the one after the last of its document's rows within that reach."""
        documents = self.documents[rows]
        first, stop = np.searchsorted(self.documents, [documents, documents + 1])
        return np.maximum(rows - reach, first), np.minimum(rows + reach + 1, stop)

    def vectors(self, rows: Rows | slice) -> Floats:
        return self._vectors[rows]

    def learned_scores(self, query: SparseVector) -> Floats:
        tokens, rows, weights = self._learned
        scores = np.zeros(len(self), np.float32)
        for weight, first, stop in zip(query[1], *np.searchsorted(tokens, [query[0], query[0] + 1]), strict=True):
            scores[rows[first:stop]] += weight * weights[first:stop]
        return scores

    def cosines(self, query: Floats) -> Floats:
        # Unlike a matrix product, this rounds alike in every row, so equal chunks tie exactly.
        cosines: Floats = np.vecdot(self._vectors, query)
        return cosines

    @cached_property
    def bm25(self) -> Bm25:
        return Bm25(self._column(self._tables.sparse, "terms"), whole=self._whole)

    @cached_property
    def _vectors(self) -> Floats:
        column = self._column(self._tables.dense, "vector")
        vectors: Floats = column.flatten().to_numpy().reshape(len(self), column.type.list_size)
        return vectors

    @cached_property
    def _learned(self) -> tuple[Rows, Rows, Floats]:
        """Gives each posting's token, row and weight, in the order of the tokens."""
        if self._tables.splade is None:
            raise QueryError("This chunker has no SPLADE index. Set RAG_SPLADE and run `rag index`.")
        tokens, weights = (self._column(self._tables.splade, column) for column in ("tokens", "weights"))
        order = np.argsort(ids := tokens.flatten().to_numpy(), kind="stable")
        rows = pc.list_parent_indices(tokens).to_numpy().astype(np.int32)
        return ids[order], rows[order], weights.flatten().to_numpy()[order]


class ChunkSubset(ChunkIndex):
    """Holds the chunks of some documents, and ranks them as a store of those alone would. It copies no vector."""

    def __init__(self, parent: ChunkIndex, numbers: Rows, languages: tuple[str, ...]) -> None:
        """`numbers` gives each of the parent's documents its number here, or -1."""
        self._parent, self._rows = parent, np.flatnonzero(numbers[parent.documents] >= 0)
        self.documents = numbers[parent.documents[self._rows]]
        self.starts, self.ends, self.languages = parent.starts[self._rows], parent.ends[self._rows], languages

    def context(self, row: int) -> str:
        return self._parent.context(int(self._rows[row]))

    def contexts(self, rows: Rows) -> list[str]:
        return self._parent.contexts(self._rows[rows])

    def vectors(self, rows: Rows | slice) -> Floats:
        return self._parent.vectors(self._rows[rows])

    def learned_scores(self, query: SparseVector) -> Floats:
        return self._parent.learned_scores(query)[self._rows]

    def cosines(self, query: Floats) -> Floats:
        return self._parent.cosines(query)[self._rows]

    @cached_property
    def bm25(self) -> Bm25:
        return Bm25Subset(self._parent.bm25, self._rows)
