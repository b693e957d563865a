"""Gives a reader a release that holds only what they may read.

Nothing is filtered afterwards: the documents, the keyword statistics and the vocabulary are those of the reader's own
part, so no later step can let anything else through.
"""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any

import numpy as np

from rag_runtime.retrieval.chunk_index import ChunkIndex, ChunkSubset
from rag_runtime.retrieval.large_index import LargeIndex
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.store.access import Requirements, may_read, requirements
from rag_runtime.store.manifest import Access, ChunkerTables, TableRef

Readers = tuple[frozenset[str], ...]  # the names of a reader, and of each reader whose index theirs was made from

VIEWS_KEPT = 32
READERS_KEPT = 4096


class Views:
    """Holds a release's views. Readers who may read the same documents share one."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._making = threading.Lock()

    def of(self, readers: Readers) -> Snapshot:
        if not (readers and self.snapshot.contents.access):
            return self.snapshot
        with self._making:
            return self._view_of(readers)

    @cached_property
    def _view_of(self) -> Callable[[Readers], Snapshot]:
        """Refers to nothing but the snapshot, so that an old release is freed without waiting for the collector."""
        snapshot, audiences = self.snapshot, dict[Requirements, int]()
        files = [*(one.document for one in snapshot.documents), *(one.document for one in snapshot.failures)]
        own = [audiences.setdefault(requirements(snapshot.contents.access, name), len(audiences)) for name in files]

        @lru_cache(READERS_KEPT)
        def admitting(readers: Readers) -> bytes:
            return bytes(all(may_read(names, needed) for names in readers) for needed in audiences)

        @lru_cache(VIEWS_KEPT)
        def view(admits: bytes) -> Snapshot:
            return snapshot if all(admits) else View(snapshot, [bool(admits[audience]) for audience in own])

        return lambda readers: view(admitting(readers))


class View(Snapshot):
    def __init__(self, whole: Snapshot, is_open: Sequence[bool]) -> None:
        """`is_open` has a value for each document, and then for each failed file."""
        self.whole, self.store, self._texts = whole, whole.store, whole._texts
        self.documents = list(compress(whole.documents, is_open))
        self.languages = list(compress(whole.languages, is_open))
        self._parsed_ids = list(compress(whole._parsed_ids, is_open))
        self.failures = list(compress(whole.failures, is_open[len(whole.documents) :]))
        kept = np.array(is_open[: len(whole.documents)], bool)
        self._renumbered = np.where(kept, np.cumsum(kept) - 1, -1)
        self._start_caches()

        contents, unnamed = whole.contents, TableRef(name="", version=0, rows=0, fingerprint="")
        self.contents = contents.model_copy(
            update={
                "folder": "",
                "sources": {},
                "access": Access(),
                "settings": {
                    name: value for name, value in contents.settings.items() if name not in ("docs", "sources")
                },
                "documents": unnamed,
                "parsed": unnamed,
                "chunkers": dict.fromkeys(
                    contents.chunkers, ChunkerTables(chunks=unnamed, dense=unnamed, sparse=unnamed)
                ),
                "indexed": len(self.documents),
                "failed": len(self.failures),
                "warned": sum(bool(one.warnings) for one in self.documents),
            }
        )
        self.release = whole.release.model_copy(update={"contents": self.contents})

    def _model(self, role: str) -> Any:
        return getattr(self.whole, role)

    def _load(self, chunker: str, languages: tuple[str, ...]) -> ChunkIndex | LargeIndex:
        chunks = self.whole.chunks(chunker)
        if isinstance(chunks, LargeIndex):
            return chunks.subset(self._renumbered, languages)
        return ChunkSubset(chunks, self._renumbered, languages)
