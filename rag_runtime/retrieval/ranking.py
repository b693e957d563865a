"""Ranks one release's chunks for one question."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rag_runtime.errors import QueryError
from rag_runtime.inference.session import Floats
from rag_runtime.retrieval.analysis import ENGLISH, terms
from rag_runtime.retrieval.bm25 import Rows
from rag_runtime.retrieval.fusion import best, min_max, reciprocal_rank
from rag_runtime.retrieval.merging import Hit
from rag_runtime.retrieval.scope import Scope
from rag_runtime.retrieval.signals import Signals, combined, dense_signals, keyword_signals
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.retrieval.spelling import Spelling
from rag_runtime.settings import Settings
from rag_runtime.store.schemas import indexed_text
from rag_runtime.strategies import Retriever

FUSION_DEPTH = 100
SHORTLIST = 200
# On the scale of hybrid_weighted's scores: what one logit adds, and how far behind the best a chunk can still win.
LOGIT_WEIGHT = 0.025
RERANK_MARGIN = 0.2
FEWEST_RERANKED = 8
# What is left of the dense side's share when the embedder does not know the language.
UNREADABLE_SHARE = 0.5


class Ranker:
    def __init__(self, snapshot: Snapshot, settings: Settings, spelling: Spelling, scope: Scope) -> None:
        self.snapshot = snapshot
        self.settings = settings
        self.spelling = spelling
        self.question = spelling.question
        self.chunks = scope.chunks
        self.allowed = scope.allowed
        self._scope = scope

    @cached_property
    def cosines(self) -> Floats:
        vector = self._scope.vector
        return self.chunks.cosines(self.snapshot.embedder.query(self.question) if vector is None else vector)

    @cached_property
    def terms(self) -> list[str]:
        return [*terms(self.question, self.language), *self.spelling.accented]

    @cached_property
    def keyword_scores(self) -> Floats:
        return self.chunks.bm25.scores([*terms(self.question, *self.chunks.languages), *self.spelling.accented])

    @cached_property
    def language(self) -> str:
        """That of the best keyword match. A few words are too few to tell a language from directly."""
        if len(self.chunks.languages) == 1:
            return self.chunks.languages[0]
        rows = best(self.keyword_scores, self._matching(self.keyword_scores), 1)
        return self.snapshot.languages[self.chunks.documents[rows[0]]] if len(rows) else ENGLISH

    @property
    def is_narrowed(self) -> bool:
        """Whether the chunks are only those that a large store's indexes proposed."""
        return self._scope.is_narrowed

    @property
    def can_embed(self) -> bool:
        return self.language == ENGLISH or not self.snapshot.embedder.is_english_only

    @property
    def can_rerank(self) -> bool:
        has_one = self.snapshot.contents.reranker is not None
        return has_one and (self.language == ENGLISH or not self.snapshot.reranker.is_english_only)

    def coverage(self, text: str) -> float:
        """The share of the question's terms that the text holds, rare ones counting most."""
        held = set(terms(text, self.language))
        return sum(weight for term, weight in self._term_shares.items() if term in held)

    def relevance(self, rows: Sequence[int], question: str | None = None) -> Floats:
        """The reranker's logits."""
        self.snapshot.prefetch(self.chunks.documents[list(rows)].tolist())
        return self.snapshot.reranker.scores(question or self.question, [self.text(row) for row in rows])

    def text(self, row: int) -> str:
        return indexed_text(self.chunks.context(row), self.body(row))

    def body(self, row: int) -> str:
        """Returns the chunk's own text, without its context."""
        return self.snapshot.parsed(int(self.chunks.documents[row])).text[
            self.chunks.starts[row] : self.chunks.ends[row]
        ]

    def hits(self, retriever: Retriever, depth: int) -> list[Hit]:
        """Up to `depth` chunks, best first."""
        if retriever.rerank and self.snapshot.contents.reranker is None:
            raise QueryError("This store has no reranker. Drop `+rerank`, or set RAG_RERANKER and run `rag index`.")
        if not len(self.allowed):
            return []
        all_scores, eligible = self._first_stage(retriever.first_stage, depth)
        rows = best(all_scores, eligible, max(depth, self.settings.candidates))
        scores = all_scores[rows]
        if retriever.rerank and len(rows) and self.can_rerank:
            scores = self._reranked(rows, scores) if retriever.is_weighted else self._blended(rows, scores)
        order = np.lexsort((rows, -scores))[:depth]
        return self.as_hits(rows[order], scores[order])

    def as_hits(self, rows: Rows, scores: Floats) -> list[Hit]:
        columns = (self.chunks.documents[rows], self.chunks.starts[rows], self.chunks.ends[rows], scores, rows)
        return [Hit(*fields, (row,)) for *fields, row in zip(*(column.tolist() for column in columns), strict=True)]  # type: ignore[call-arg]

    def signals(self, depth: int) -> tuple[Rows, Signals]:
        """For a shortlist, by the scaled cosine, sparse score and name."""
        meaning = min_max(self.cosines, self.allowed, self._scope.cosine_floor)
        sparse = min_max(self._sparse_side, self.allowed, self._scope.sparse_floor)
        name = self.snapshot.names.scores(self.question)[self.chunks.documents]
        share = self._dense_share
        rows = np.sort(best(share * meaning + (1 - share) * (sparse + name / 2), self.allowed, max(depth, SHORTLIST)))
        if self.settings.sparse_side == "splade":
            keywords = {"learned_terms": sparse[rows]}
        else:
            keywords = keyword_signals(self.chunks, rows, self.terms, float(self.keyword_scores[self.allowed].max()))
        return rows, {**dense_signals(self.chunks, rows, meaning), **keywords, "name": name[rows]}

    @cached_property
    def _term_shares(self) -> dict[str, float]:
        weights = {term: self.chunks.bm25.rarity(term) for term in self.terms}
        total = sum(weights.values())
        return {term: weight / total for term, weight in weights.items()}

    @cached_property
    def _learned_scores(self) -> Floats:
        return self.chunks.learned_scores(self.snapshot.splade.weights(self.question))

    @property
    def _sparse_side(self) -> Floats:
        return self._learned_scores if self.settings.sparse_side == "splade" else self.keyword_scores

    @property
    def _dense_share(self) -> float:
        return self.settings.fusion_weight * (1 if self.can_embed else UNREADABLE_SHARE)

    def _matching(self, scores: Floats) -> Rows:
        return self.allowed[scores[self.allowed] > 0]

    def _first_stage(self, name: str, depth: int) -> tuple[Floats, Rows]:
        if name == "dense":
            return self.cosines, self.allowed
        if name in ("bm25", "splade"):
            scores = self.keyword_scores if name == "bm25" else self._learned_scores
            return scores, self._matching(scores)
        if name == "hybrid_rrf":
            depth, sparse = max(depth, FUSION_DEPTH), self._sparse_side
            rankings = [best(self.cosines, self.allowed, depth), best(sparse, self._matching(sparse), depth)]
            return reciprocal_rank(rankings, len(self.chunks), self.settings.rrf_k), self.allowed
        rows, signals = self.signals(depth)
        scores = np.zeros(len(self.chunks), np.float32)
        scores[rows] = combined(signals, self._dense_share)
        return scores, rows

    def _reranked(self, rows: Rows, scores: Floats) -> Floats:
        """Reads only the chunks that could still come first. The others stay below them, in their order."""
        contenders = max(FEWEST_RERANKED, int((scores >= scores[0] - RERANK_MARGIN).sum()))
        logits = self.relevance(rows[: min(contenders, self.settings.candidates)].tolist())
        return (scores + LOGIT_WEIGHT * np.pad(logits, (0, len(rows) - len(logits)), "minimum")).astype(np.float32)

    def _blended(self, rows: Rows, scores: Floats) -> Floats:
        """For scores on no known scale: both stages count alike among the candidates."""
        head = slice(self.settings.candidates)
        blended = min_max(scores, head if scores[head].min() < scores[0] else slice(None)) / 2
        blended[head] += min_max(self.relevance(rows[head].tolist())) / 2
        return blended.astype(np.float32)
