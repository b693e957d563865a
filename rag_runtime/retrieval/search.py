"""Runs one search, from its options to passages."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

from rag_runtime.document import overlapping
from rag_runtime.errors import QueryError
from rag_runtime.results import Passage
from rag_runtime.retrieval.candidates import candidates
from rag_runtime.retrieval.copies import Copies
from rag_runtime.retrieval.filters import Where
from rag_runtime.retrieval.large_index import LargeIndex
from rag_runtime.retrieval.merging import Hit, merge
from rag_runtime.retrieval.packing import pack
from rag_runtime.retrieval.ranking import Ranker, Ranking
from rag_runtime.retrieval.rewriting.abbreviations import in_the_better_form
from rag_runtime.retrieval.rewriting.asides import without_asides
from rag_runtime.retrieval.rewriting.framing import unframed
from rag_runtime.retrieval.rewriting.rewrite import Rewrite
from rag_runtime.retrieval.rewriting.spelling import check_spelling
from rag_runtime.retrieval.scope import of_documents
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.retrieval.versions import counterparts, in_version_order, preferred_versions
from rag_runtime.settings import Settings
from rag_runtime.strategies import RETRIEVERS, known_retriever

LONGEST_QUESTION = 20_000
FIRST_DEPTH = 100


@dataclass(frozen=True)
class Query:
    question: str
    k: int | None = None
    max_chars: int | None = None
    chunker: str | None = None
    retriever: str | None = None
    where: Where | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.question, str) or not self.question.strip():
            raise QueryError("The question is empty. Ask one in words.")
        if len(self.question) > LONGEST_QUESTION:
            raise QueryError(f"The question is longer than {LONGEST_QUESTION:,} characters. Shorten it.")
        try:
            self.question.encode()
        except UnicodeEncodeError:
            raise QueryError("The question holds bytes that are not text. Send it as UTF-8.") from None
        for name, value in (("k", self.k), ("max_chars", self.max_chars)):
            if value is not None and (not hasattr(value, "__index__") or value < 1):
                raise QueryError(f"{name} must be a whole number of at least 1, not {value!r}.")


@dataclass(frozen=True)
class Found:
    passages: list[Passage]
    hits: list[Hit]  # one for each passage
    ranker: Ranker
    ranked: list[Hit]  # the chunks before they were merged
    preferred: dict[int, int] = field(default_factory=dict)  # for a document, the version to use in its place
    counterparts: dict[int, int] = field(default_factory=dict)  # for its chunks, those of that version

    def best_rows(self, count: int) -> list[int]:
        """Returns the best ranked of the chunks that the passages hold."""
        held = {row for hit in self.hits for row in hit.rows}
        return [hit.rows[0] for hit in self.ranked if hit.rows[0] in held][:count]


def search(snapshot: Snapshot, settings: Settings, query: Query) -> Found:
    retriever = RETRIEVERS[known_retriever(query.retriever or settings.retriever or snapshot.contents.retriever)]
    count = query.k or (None if query.max_chars else settings.passages)
    # Enough to fill the request even when most chunks merge with a neighbour.
    depth = max(FIRST_DEPTH, 10 * count if count else (query.max_chars or 0) // 20)
    chunker = chunker_for(snapshot, settings, query)
    chunks, chosen = snapshot.chunks(chunker), snapshot.chosen(query.where)

    def rank(rewrite: Rewrite) -> Ranking:
        if isinstance(chunks, LargeIndex):
            scope = candidates(snapshot, chunks, rewrite, chosen, retriever, max(depth, settings.candidates))
        else:
            scope = of_documents(chunks, chosen)
        ranker = Ranker(snapshot, settings, rewrite, scope)
        ranked = ranker.hits(retriever, depth)
        snapshot.prefetch(hit.document for hit in ranked[: 2 * (count or settings.passages)])
        return ranker, ranked

    def as_spelled(question: str) -> Ranking:
        return rank(check_spelling(question, snapshot.vocabulary(chunker)))

    if retriever.is_weighted:
        as_asked = without_asides(unframed(query.question), snapshot.embedder, as_spelled)
        ranker, ranked = in_the_better_form(*as_asked, rank, reranks=retriever.rerank)
    else:
        ranker, ranked = as_spelled(unframed(query.question))
    preferred = preferred_versions(ranker, ranked)
    pairs = counterparts(ranker, ranked, preferred)
    ranked = in_version_order(ranked, pairs) if pairs else ranked
    found = found_from(ranker, ranked, count, query.max_chars, by_sentence=retriever.is_weighted)
    return replace(found, preferred=preferred, counterparts=pairs)


def chunker_for(snapshot: Snapshot, settings: Settings, query: Query) -> str:
    return query.chunker or settings.chunker or snapshot.contents.chunker


def found_from(
    ranker: Ranker, ranked: list[Hit], count: int | None, budget: int | None, *, by_sentence: bool = False
) -> Found:
    def text_of(number: int) -> str:
        return ranker.snapshot.parsed(number).text

    copies = Copies(ranker)
    packed = (
        pack(copies.without(ranked), text_of, ranker.coverage, budget) if by_sentence and budget and not count else []
    )
    hits = packed or merge(copies.without(ranked), text_of, ranker.chunks.context, count, budget)
    passages = [passage_of(ranker.snapshot, hit, ranker.chunks.context(hit.rows[0]), copies.of(hit)) for hit in hits]
    return Found(passages, hits, ranker, ranked)


def passage_of(snapshot: Snapshot, hit: Hit, context: str, copies: Sequence[str] = ()) -> Passage:
    document, parsed = snapshot.documents[hit.document], snapshot.parsed(hit.document)
    metadata = deepcopy(document.metadata)
    if any(block.kind == "generated" for block in overlapping(parsed.blocks, hit.start, hit.end)):
        metadata["generated"] = True
    return Passage(
        text=parsed.text[hit.start : hit.end],
        document=document.document,
        start=hit.start,
        end=hit.end,
        pages=parsed.pages_of(hit.start, hit.end),
        context=context or document.title,
        score=hit.score,
        metadata=metadata,
        copies=list(copies),
    )
