"""Ranks one release's chunks for one question."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rag_runtime.inference.session import Floats
from rag_runtime.retrieval.analysis import terms
from rag_runtime.retrieval.chunk_index import Rows
from rag_runtime.retrieval.filters import Where, matching
from rag_runtime.retrieval.fusion import best, min_max, reciprocal_rank
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.settings import Settings
from rag_runtime.store.schemas import indexed_text
from rag_runtime.strategies import Retriever

FUSION_DEPTH = 100
RERANKER_WEIGHT = 0.5


class Hit(NamedTuple):
    document: int
    start: int
    end: int
    score: float
    rows: tuple[int, ...]  # the chunks that it is made of, best first


class Ranker:
    """Remembers each model's output, so that the refusal guard pays for none twice."""

    def __init__(
        self, snapshot: Snapshot, settings: Settings, question: str, chunker: str, where: Where | None
    ) -> None:
        self.snapshot = snapshot
        self.settings = settings
        self.question = question
        self.chunks = snapshot.chunks(chunker)
        self._relevance: dict[int, float] = {}
        self._allowed: Rows = np.arange(len(self.chunks))
        if where is not None:
            chosen = matching([document.metadata for document in snapshot.documents], where)
            self._allowed = np.flatnonzero(chosen[self.chunks.documents])

    @cached_property
    def cosines(self) -> Floats:
        return self.chunks.cosines(self.snapshot.embedder.query(self.question))

    @cached_property
    def keyword_scores(self) -> Floats:
        return self.chunks.bm25.scores(terms(self.question))

    def relevance(self, rows: Sequence[int]) -> Floats:
        """The reranker's logits."""
        new = [row for row in rows if row not in self._relevance]
        scores = self.snapshot.reranker.scores(self.question, [self._text(row) for row in new])
        self._relevance.update(zip(new, scores.tolist(), strict=True))
        return np.array([self._relevance[row] for row in rows], np.float32)

    def hits(self, retriever: Retriever, depth: int) -> list[Hit]:
        """Up to `depth` chunks, best first."""
        if not len(self._allowed):
            return []
        all_scores, eligible = self._first_stage(retriever.first_stage, depth)
        rows = best(all_scores, eligible, max(depth, self.settings.candidates))
        scores = all_scores[rows]
        if retriever.rerank and len(rows):
            scores = self._reranked(rows, scores)
        chunks = self.chunks
        order = np.lexsort((rows, -scores))[:depth]
        return [
            Hit(int(chunks.documents[row]), int(chunks.starts[row]), int(chunks.ends[row]), score, (row,))
            for row, score in zip(rows[order].tolist(), scores[order].tolist(), strict=True)
        ]

    def _first_stage(self, name: str, depth: int) -> tuple[Floats, Rows]:
        allowed = self._allowed
        if name == "dense":
            return self.cosines, allowed
        with_a_term = allowed[self.keyword_scores[allowed] > 0]
        if name == "bm25":
            return self.keyword_scores, with_a_term
        if name == "hybrid_rrf":
            depth = max(depth, FUSION_DEPTH)
            rankings = [best(self.cosines, allowed, depth), best(self.keyword_scores, with_a_term, depth)]
            return reciprocal_rank(rankings, len(self.chunks), self.settings.rrf_k), allowed
        weight = self.settings.fusion_weight
        return weight * min_max(self.cosines, allowed) + (1 - weight) * min_max(self.keyword_scores, allowed), allowed

    def _reranked(self, rows: Rows, scores: Floats) -> Floats:
        """The candidates' scores blend both stages. The other rows stay below them, in their order."""
        head = slice(self.settings.candidates)
        blended = (1 - RERANKER_WEIGHT) * min_max(scores, head)
        blended[head] += RERANKER_WEIGHT * min_max(self.relevance(rows[head].tolist()))
        return blended

    def _text(self, row: int) -> str:
        text = self.snapshot.parsed(int(self.chunks.documents[row])).text
        return indexed_text(self.chunks.context(row), text[self.chunks.starts[row] : self.chunks.ends[row]])
