"""Opens one release for reading. Nothing in it changes, so threads can share it."""

import json
import threading
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray

from rag_runtime.document import Box, ParsedDocument
from rag_runtime.errors import QueryError, UnknownDocumentError
from rag_runtime.inference.loading import load_model
from rag_runtime.inference.roles import Embedder, Reranker
from rag_runtime.inference.session import Device
from rag_runtime.inference.splade import Splade
from rag_runtime.inference.verifier import Verifier
from rag_runtime.results import Document
from rag_runtime.retrieval.chunk_index import ChunkIndex
from rag_runtime.retrieval.filters import Fields, Where
from rag_runtime.retrieval.large_index import LargeIndex
from rag_runtime.retrieval.names import Names
from rag_runtime.retrieval.rewriting.glossary import Glossary
from rag_runtime.retrieval.texts import Texts
from rag_runtime.retrieval.vocabulary import Vocabulary
from rag_runtime.store.manifest import MODEL_ROLES, Release, SearchIndex
from rag_runtime.store.reader import Store
from rag_runtime.store.status import Note


class Snapshot:
    def __init__(
        self, store: Store, release: Release, device: Device = "cpu", previous: "Snapshot | None" = None
    ) -> None:
        self.store = store
        self.release = release
        self._device = device
        self.contents = release.contents
        if previous and _search_indexes(previous.release) != _search_indexes(release):
            store.drop_caches()  # or the replaced indexes would stay in memory, up to 6 GB of them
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
        self.failures = [Note(row["document"], row["failure"]) for row in rows if row["failure"] is not None]
        rows = [row for row in rows if row["failure"] is None]
        self.documents = [
            Document(row["document"], row["title"], json.loads(row["metadata"]), row["warnings"], row["sha256"])
            for row in rows
        ]
        self.languages: list[str] = [row["language"] for row in rows]
        self._parsed_ids: list[int] = [row["parsed_id"] for row in rows]
        self._texts = Texts(store, self.contents.parsed, sum(row["characters"] for row in rows))
        self._start_caches()
        for model in MODEL_ROLES:
            if (
                previous
                and model in vars(previous)
                and getattr(previous.contents, model) == getattr(self.contents, model)
            ):
                vars(self)[model] = vars(previous)[model]

    def _start_caches(self) -> None:
        self._numbers = {one.document: number for number, one in enumerate(self.documents)}
        self._indexes: dict[str, ChunkIndex | LargeIndex] = {}
        self._vocabularies: dict[str, Vocabulary] = {}
        self._loading = threading.Lock()

    @cached_property
    def embedder(self) -> Embedder:
        return cast(Embedder, self._model("embedder"))

    @cached_property
    def reranker(self) -> Reranker:
        return cast(Reranker, self._model("reranker"))

    @cached_property
    def splade(self) -> Splade:
        if self.contents.splade is None:
            raise QueryError("This store has no SPLADE index. Set RAG_SPLADE and run `rag index`.")
        return cast(Splade, self._model("splade"))

    @cached_property
    def verifier(self) -> Verifier | None:
        return cast(Verifier, self._model("verifier")) if self.contents.verifier else None

    def _model(self, role: str) -> object:
        return load_model(role, getattr(self.contents, role), self.store, self._device)

    @cached_property
    def names(self) -> Names:
        return Names(self.documents)

    def chunks(self, chunker: str) -> ChunkIndex | LargeIndex:
        if chunker not in self.contents.chunkers:
            raise QueryError(
                f"There is no chunker {chunker!r} in this release, which has {', '.join(self.contents.chunkers)}. "
                "`rag index --chunker all` adds the others."
            )
        with self._loading:
            if chunker not in self._indexes:
                self._indexes[chunker] = self._load(chunker, tuple(sorted(set(self.languages))))
            return self._indexes[chunker]

    def _load(self, chunker: str, languages: tuple[str, ...]) -> ChunkIndex | LargeIndex:
        tables = self.contents.chunkers[chunker]
        return (LargeIndex if tables.vocabulary else ChunkIndex.load)(
            self.store, tables, list(self._numbers), languages
        )

    def vocabulary(self, chunker: str) -> Vocabulary:
        return self._vocabularies.setdefault(chunker, Vocabulary(self.chunks(chunker)))

    def number(self, document: str) -> int:
        if document not in self._numbers:
            raise UnknownDocumentError(
                f"The document {document!r} is not indexed. `Index.documents()` lists those that are."
            )
        return self._numbers[document]

    def chosen(self, where: Where | None) -> NDArray[np.bool_]:
        """Returns which documents the filter allows."""
        if where is None:
            return np.ones(len(self.documents), bool)
        return self._fields.matching(where)

    def parsed(self, number: int) -> ParsedDocument:
        """Returns a document's text, blocks and pages."""
        return self._texts.get(self._parsed_ids[number])

    def prefetch(self, numbers: Iterable[int]) -> None:
        """Reads in one request the documents that are about to be asked for."""
        self._texts.fetch({self._parsed_ids[number] for number in numbers})

    def glossary(self, number: int) -> Glossary:
        """Returns the abbreviations that a document defines."""
        return self._texts.glossary(self._parsed_ids[number])

    def boxes(self, number: int) -> Sequence[Box]:
        return self._texts.boxes(self._parsed_ids[number])

    @cached_property
    def _fields(self) -> Fields:
        return Fields([document.metadata for document in self.documents])


def _search_indexes(release: Release) -> dict[str, SearchIndex]:
    return {ref.name: ref.index for ref in release.contents.tables().values() if ref.index}
