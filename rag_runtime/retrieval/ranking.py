"""Ranks one release's chunks for one question."""

import re
from collections.abc import Sequence
from functools import cached_property
from pkgutil import resolve_name

import numpy as np

from rag_runtime.errors import QueryError
from rag_runtime.inference.session import Floats
from rag_runtime.retrieval.analysis import ENGLISH, terms
from rag_runtime.retrieval.bm25 import Rows
from rag_runtime.retrieval.fusion import best, min_max
from rag_runtime.retrieval.merging import Hit
from rag_runtime.retrieval.rewriting.rewrite import Rewrite
from rag_runtime.retrieval.scope import Scope
from rag_runtime.retrieval.signals import Signals, dense_signals, form_signals, keyword_signals
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.settings import Settings
from rag_runtime.store.schemas import indexed_text
from rag_runtime.strategies import Retriever

SHORTLIST = 200
ALL_TERMS = 0.999  # a coverage above this is whole, but for rounding
# On the scale of hybrid_weighted's scores: what one logit adds, and how far behind the best a chunk can still win.
LOGIT_WEIGHT = 0.02
RERANK_MARGIN = 0.19
ANSWER_WEIGHT = 0.015  # a logit above 0 adds this too, since the reranker's yes says more than its no
FEWEST_RERANKED = 8
TOKENS_A_CANDIDATE = 110  # with a long question or rows of figures, fewer chunks are read
_TOKEN = re.compile(r"\d{1,3}|\w+|\S")  # near enough to any model's
# What is left of the dense side's share when the embedder does not know the language.
UNREADABLE_SHARE = 0.5


class Ranker:
    def __init__(self, snapshot: Snapshot, settings: Settings, rewrite: Rewrite, scope: Scope) -> None:
        self.snapshot = snapshot
        self.settings = settings
        self.rewrite = rewrite
        self.question = rewrite.searched
        self.chunks = scope.chunks
        self.allowed = scope.allowed
        self._scope = scope

    @cached_property
    def vector(self) -> Floats:
        return self.snapshot.embedder.query(self.question) if self._scope.vector is None else self._scope.vector

    @cached_property
    def cosines(self) -> Floats:
        return self.chunks.cosines(self.vector)

    @cached_property
    def terms(self) -> list[str]:
        return [*terms(self.question, self.language), *self.rewrite.accented]

    @cached_property
    def keyword_scores(self) -> Floats:
        return self.chunks.bm25.scores([*terms(self.question, *self.chunks.languages), *self.rewrite.accented])

    @cached_property
    def language(self) -> str:
        """Gives the language of the best keyword match, since a few words are too few to tell one from."""
        if len(self.chunks.languages) == 1:
            return self.chunks.languages[0]
        rows = best(self.keyword_scores, self.matching(self.keyword_scores), 1)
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
        """Returns the share of the question's terms that the text holds, rare ones counting most."""
        held = set(terms(text, self.language))
        return sum(weight for term, weight in self._term_shares.items() if term in held)

    def relevance(self, rows: Sequence[int], question: str | None = None) -> Floats:
        """Returns the reranker's logit for each of those rows."""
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
        """Returns up to `depth` chunks, best first."""
        if retriever.rerank and self.snapshot.contents.reranker is None:
            raise QueryError("This store has no reranker. Drop `+rerank`, or set RAG_RERANKER and run `rag index`.")
        if not len(self.allowed):
            return []
        all_scores, eligible = resolve_name(retriever.function)(self, depth)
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
        """Shortlists chunks by their scaled cosine, sparse score and name, and returns them with their signals."""
        meaning = min_max(self.cosines, self.allowed, self._scope.cosine_floor)
        sparse = min_max(self.sparse_side, self.allowed, self._scope.sparse_floor)
        name = self.snapshot.names.scores(self.question)[self.chunks.documents]
        share = self.dense_share
        rows = np.sort(best(share * meaning + (1 - share) * (sparse + name / 2), self.allowed, max(depth, SHORTLIST)))
        if self.settings.sparse_side == "splade":
            keywords = {"learned_terms": sparse[rows]}
        else:
            keywords = keyword_signals(self.chunks, rows, self.terms, float(self.keyword_scores[self.allowed].max()))
        dense, form = (
            dense_signals(self.chunks, rows, meaning, self.vector),
            form_signals(self.chunks, rows, self.question),
        )
        return rows, {**dense, **keywords, **form, "name": name[rows]}

    @cached_property
    def _term_shares(self) -> dict[str, float]:
        weights = {term: self.chunks.bm25.rarity(term) for term in self.terms}
        total = sum(weights.values())
        return {term: weight / total for term, weight in weights.items()}

    @cached_property
    def learned_scores(self) -> Floats:
        return self.chunks.learned_scores(self.snapshot.splade.weights(self.question))

    @property
    def sparse_side(self) -> Floats:
        return self.learned_scores if self.settings.sparse_side == "splade" else self.keyword_scores

    @property
    def dense_share(self) -> float:
        return self.settings.fusion_weight * (1 if self.can_embed else UNREADABLE_SHARE)

    def matching(self, scores: Floats) -> Rows:
        """Returns the allowed rows whose scores are above zero."""
        return self.allowed[scores[self.allowed] > 0]

    def _reranked(self, rows: Rows, scores: Floats) -> Floats:
        """Reads only the chunks that could still come first, within a budget. The others stay below, in order."""
        contenders = rows[scores >= scores[0] - RERANK_MARGIN][: self.settings.candidates].tolist()
        self.snapshot.prefetch(self.chunks.documents[contenders].tolist())
        asked = len(_TOKEN.findall(self.question))
        tokens = np.cumsum([asked + len(_TOKEN.findall(self.text(row))) for row in contenders])
        count = max(FEWEST_RERANKED, int((tokens <= TOKENS_A_CANDIDATE * self.settings.candidates).sum()))
        logits = self.relevance(rows[: min(count, self.settings.candidates)].tolist())
        gains = LOGIT_WEIGHT * logits + ANSWER_WEIGHT * np.maximum(logits, 0)
        reranked: Floats = scores + np.pad(gains, (0, len(rows) - len(gains)), "minimum")
        return reranked

    def _blended(self, rows: Rows, scores: Floats) -> Floats:
        """Gives both stages the same weight among the candidates, for scores that are on no known scale."""
        head = slice(self.settings.candidates)
        blended = min_max(scores, head if scores[head].min() < scores[0] else slice(None)) / 2
        blended[head] += min_max(self.relevance(rows[head].tolist())) / 2
        return blended.astype(np.float32)


Ranking = tuple[Ranker, list[Hit]]  # the hits, with what ranked them
