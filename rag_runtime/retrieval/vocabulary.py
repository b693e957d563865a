"""The terms that one chunker's keyword index holds, whether it is in memory or left in a large store."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from rag_runtime.retrieval.analysis import terms, unaccented
from rag_runtime.retrieval.bm25 import Rows
from rag_runtime.retrieval.chunk_index import ChunkIndex
from rag_runtime.retrieval.large_index import LargeIndex


class Vocabulary:
    def __init__(self, index: ChunkIndex | LargeIndex) -> None:
        self._index = index
        self.languages = index.languages

    def share(self, term: str) -> float:
        """Returns the share of the chunks that hold the term. A large store gives 0 for its rarest and newest."""
        if isinstance(self._index, LargeIndex):
            return self._index.statistics.shares.get(term, 0)
        return len(self._index.bm25.holders(term)) / max(1, len(self._index))

    def has(self, term: str) -> bool:
        """Returns whether any chunk holds the term, however rare it is."""
        if self.share(term):
            return True
        index = self._index
        return isinstance(index, LargeIndex) and bool(index.matches([term], 1)[0].size)

    def accented(self, word: str) -> list[str]:
        """Returns the terms with accents that the word may have been typed for."""
        stems = terms(unaccented(word), *self.languages)
        return list(dict.fromkeys(term for stem in stems for term in self._accented.get(stem, ())))

    def documents_with(self, term: str) -> Rows:
        """Returns the numbers of all the documents that hold the term."""
        index = self._index
        if isinstance(index, LargeIndex):
            return np.unique(index.documents(index.matches([term], index.tables.chunks.rows)[0]))
        return np.unique(index.documents[index.bm25.holders(term)])

    @cached_property
    def _accented(self) -> dict[str, list[str]]:
        index = self._index
        by_stem = defaultdict(list)
        for term in sorted(
            term
            for term in (index.statistics.shares if isinstance(index, LargeIndex) else index.bm25.terms)
            if not term.isascii() and self.share(term)
        ):
            if (plain := unaccented(term)) != term:
                for stem in {plain, *terms(plain, *self.languages)}:
                    by_stem[stem].append(term)
        return by_stem
