"""One release, opened for reading. Nothing in it changes, so threads can share it."""

import json
import threading
from collections.abc import Sequence
from functools import cached_property

from rag_runtime.document import Box, ParsedDocument
from rag_runtime.errors import QueryError, StoreReadError, UnknownDocumentError
from rag_runtime.inference.embedder import Embedder
from rag_runtime.inference.reranker import Reranker
from rag_runtime.inference.session import Device
from rag_runtime.inference.splade import Splade
from rag_runtime.results import Document
from rag_runtime.retrieval.chunk_index import ChunkIndex
from rag_runtime.retrieval.names import Names
from rag_runtime.store.manifest import Release
from rag_runtime.store.reader import REPAIR, Store
from rag_runtime.store.schemas import parsed_document
from rag_runtime.strategies import known_chunker

CACHED_CHARACTERS = 100_000_000


class Snapshot:
    def __init__(
        self, store: Store, release: Release, device: Device = "cpu", previous: "Snapshot | None" = None
    ) -> None:
        self.store = store
        self.release = release
        self._device = device
        self.contents = release.contents
        columns = [
            "document",
            "parsed_id",
            "failure",
            "warnings",
            "title",
            "characters",
            "metadata",
            "sha256",
            "language",
        ]
        rows = store.read(self.contents.documents, columns).sort_by("document").to_pylist()
        rows = [row for row in rows if row["failure"] is None]
        self.documents = [
            Document(row["document"], row["title"], json.loads(row["metadata"]), row["warnings"], row["sha256"])
            for row in rows
        ]
        self.languages: list[str] = [row["language"] for row in rows]
        self._numbers = {row["document"]: number for number, row in enumerate(rows)}
        self._parsed_ids: list[int] = [row["parsed_id"] for row in rows]
        self._fits_in_cache = sum(row["characters"] for row in rows) <= CACHED_CHARACTERS
        self._texts: dict[int, ParsedDocument] = {}
        self._indexes: dict[str, ChunkIndex] = {}
        self._loading = threading.Lock()
        for model in ("embedder", "reranker", "splade"):
            if (
                previous
                and model in vars(previous)
                and getattr(previous.contents, model) == getattr(self.contents, model)
            ):
                vars(self)[model] = vars(previous)[model]

    @cached_property
    def embedder(self) -> Embedder:
        return Embedder(self.contents.embedder, self.store.model_file, self._device)

    @cached_property
    def reranker(self) -> Reranker:
        assert self.contents.reranker is not None
        return Reranker(self.contents.reranker, self.store.model_file, self._device)

    @cached_property
    def splade(self) -> Splade:
        if self.contents.splade is None:
            raise QueryError("This store has no SPLADE index. Set RAG_SPLADE and run `rag index`.")
        return Splade(self.contents.splade, self.store.model_file, self._device)

    @cached_property
    def names(self) -> Names:
        return Names(self.documents)

    def chunks(self, chunker: str) -> ChunkIndex:
        if known_chunker(chunker) not in self.contents.chunkers:
            raise QueryError(
                f"The chunker {chunker!r} is not in this release, which has {', '.join(self.contents.chunkers)}. "
                "Add it with `rag index --chunker all`."
            )
        with self._loading:
            if chunker not in self._indexes:
                self._indexes[chunker] = ChunkIndex(
                    self.store, self.contents.chunkers[chunker], list(self._numbers), self.languages
                )
            return self._indexes[chunker]

    def number(self, document: str) -> int:
        if document not in self._numbers:
            raise UnknownDocumentError(
                f"The document {document!r} is not indexed. `Index.documents()` lists those that are."
            )
        return self._numbers[document]

    def parsed(self, number: int) -> ParsedDocument:
        """A document's text, blocks and pages."""
        wanted = self._parsed_ids[number]
        with self._loading:
            if wanted not in self._texts:
                self._load_texts(wanted)
            return self._texts[wanted]

    def boxes(self, number: int) -> Sequence[Box]:
        rows = self.store.read(self.contents.parsed, ["boxes"], [self._parsed_ids[number]])["boxes"].to_pylist()
        return [Box(**box) for box in rows[0]]

    def _load_texts(self, wanted: int) -> None:
        if sum(len(document.text) for document in self._texts.values()) > CACHED_CHARACTERS:
            self._texts.clear()
        ids = None if self._fits_in_cache else [wanted]
        for row in self.store.read(self.contents.parsed, ["id", "text", "blocks", "pages"], ids).to_pylist():
            self._texts[row["id"]] = parsed_document(row)
        if wanted not in self._texts:
            raise StoreReadError(f"The table {self.contents.parsed.name} lacks a document. {REPAIR}")
