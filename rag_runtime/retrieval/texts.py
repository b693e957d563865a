"""One release's parsed documents, with a bounded number of characters in memory."""

import threading
from collections.abc import Collection
from functools import cached_property

from rag_runtime.document import Box, ParsedDocument
from rag_runtime.retrieval.rewriting.glossary import Glossary
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.manifest import TableRef
from rag_runtime.store.reader import Store
from rag_runtime.store.schemas import parsed_document

CACHED_CHARACTERS = 100_000_000
SMALL_CHARACTERS = 20_000_000  # up to this, all documents are read at once


class Texts:
    def __init__(self, store: Store, ref: TableRef, characters: int) -> None:
        self._store = store
        self._ref = ref
        self._is_small = characters <= SMALL_CHARACTERS
        self._held: dict[int, ParsedDocument] = {}
        self._glossaries: dict[int, Glossary] = {}
        self._characters = 0
        self._reading = threading.Lock()

    def get(self, parsed_id: int) -> ParsedDocument:
        return self._held.get(parsed_id) or self.fetch({parsed_id})[parsed_id]

    def fetch(self, parsed_ids: Collection[int]) -> dict[int, ParsedDocument]:
        with self._reading:
            if missing := {parsed_id for parsed_id in parsed_ids if parsed_id not in self._held}:
                if self._characters > CACHED_CHARACTERS:
                    self._held, self._glossaries, self._characters, missing = {}, {}, 0, set(parsed_ids)
                if self._is_small:
                    missing.update(self._rows.ranges.ids().tolist())
                for row in self._rows.take(list(missing), ["id", "text", "blocks", "pages"]).to_pylist():
                    self._held[row["id"]] = parsed_document(row)
                    self._characters += len(row["text"])
            return {parsed_id: self._held[parsed_id] for parsed_id in parsed_ids}

    def glossary(self, parsed_id: int) -> Glossary:
        return self._glossaries.get(parsed_id) or self._glossaries.setdefault(
            parsed_id, Glossary(self.get(parsed_id).text)
        )

    def boxes(self, parsed_id: int) -> list[Box]:
        return [Box(**box) for box in self._rows.take([parsed_id], ["boxes"])["boxes"][0].as_py()]

    @cached_property
    def _rows(self) -> Lookup:
        return Lookup(self._store, self._ref)
