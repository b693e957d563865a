"""The entry point for apps."""

import asyncio
import os
from collections.abc import Callable, Generator, Iterable, Sequence
from copy import deepcopy
from time import perf_counter
from typing import TypedDict, TypeVar, Unpack
from unicodedata import normalize

from rag_runtime.answering.generation.generated import generate
from rag_runtime.answering.generation.llm import Llm
from rag_runtime.answering.generation.planning import planned
from rag_runtime.answering.generation.prompts import load_prompt
from rag_runtime.answering.pipeline import Draft, draft_answer
from rag_runtime.answering.question.conversation import Turn, recent_turns
from rag_runtime.answering.question.resolving import resolve
from rag_runtime.answering.stream import AnswerStream, AsyncAnswerStream
from rag_runtime.answering.verification.verdicts import Checker, require_within_limits
from rag_runtime.document import Box, ParsedDocument, overlapping
from rag_runtime.inference.verifier import Verifier
from rag_runtime.results import Answer, Claim, Document, Passage
from rag_runtime.retrieval.filters import Where
from rag_runtime.retrieval.releases import Releases
from rag_runtime.retrieval.search import Query, search
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.retrieval.views import Readers, View
from rag_runtime.settings import Settings
from rag_runtime.store.manifest import Release
from rag_runtime.store.reader import Store
from rag_runtime.store.status import Note

Result = TypeVar("Result")
History = Sequence[Turn] | None


class SearchOptions(TypedDict, total=False):
    max_chars: int | None
    chunker: str | None
    retriever: str | None
    where: Where | None


class Index:
    """Searches and answers from a store. Safe to share between threads; each call uses one whole release."""

    def __init__(self, releases: Releases, settings: Settings, readers: Readers = ()) -> None:
        self.settings = settings
        self._releases = releases
        self._readers = readers

    @classmethod
    def open(
        cls,
        store: str | os.PathLike[str] | None = None,
        *,
        release: str | None = None,
        settings: Settings | None = None,
    ) -> "Index":
        """Follows new releases, unless `release` pins one. Settings default to `RAG_*` variables and `.env`."""
        settings = settings or Settings.load()
        return cls(Releases(Store(store or settings.store, for_queries=True), settings.device, release), settings)

    def for_reader(self, names: Iterable[str]) -> "Index":
        """Returns an index of only what one of these names may read, or everyone may. It costs next to nothing.

        It follows releases as this one does, shares its models, and never holds more than this one.
        """
        own = frozenset(normalize("NFC", name) for name in ([names] if isinstance(names, str) else names))
        return Index(self._releases, self.settings, (*self._readers, own))

    @property
    def restricted_to(self) -> list[str] | None:
        """The reader's names, or None if this index shows every file of the release."""
        return sorted(self._readers[-1]) if self._read(lambda snapshot: isinstance(snapshot, View)) else None

    @property
    def release(self) -> str:
        return self._read(lambda snapshot: snapshot.release.id)

    @property
    def manifest(self) -> Release:
        """What the release in use holds: its models, chunkers, defaults and counts."""
        return self._read(lambda snapshot: snapshot.release)

    def documents(self) -> list[Document]:
        return self._read(lambda snapshot: deepcopy(snapshot.documents))

    def document(self, document: str) -> Document:
        return self._read(lambda snapshot: deepcopy(snapshot.documents[snapshot.number(document)]))

    def failures(self) -> list[Note]:
        """The files that are not indexed, each with the reason."""
        return self._read(lambda snapshot: list(snapshot.failures))

    def text(self, document: str) -> str:
        """The parsed text that spans point into."""
        return self.parsed(document).text

    def parsed(self, document: str) -> ParsedDocument:
        """The parsed text with its blocks and pages. It is shared between callers, so it must not be changed."""
        return self._read(lambda snapshot: snapshot.parsed(snapshot.number(document)))

    def boxes(self, document: str, start: int, end: int) -> list[Box]:
        """Where the lines of that span are printed. Empty for a format without a fixed layout."""
        return self._read(lambda snapshot: list(overlapping(snapshot.boxes(snapshot.number(document)), start, end)))

    def search(
        self, question: str, k: int | None = None, *, history: History = None, **options: Unpack[SearchOptions]
    ) -> list[Passage]:
        """Passages, best first: at most `k`, and at most `max_chars` characters in all. No two overlap.

        With `history`, a follow-up is read as `ask` reads it.
        """
        query, settings = Query(question, k, **options), self.settings
        if turns := recent_turns(history):
            return self._read(lambda snapshot: resolve(snapshot, settings, query, turns).found.passages)
        return self._read(lambda snapshot: search(snapshot, settings, query).passages)

    def ask(
        self, question: str, k: int | None = None, *, history: History = None, **options: Unpack[SearchOptions]
    ) -> Answer:
        """Returns a cited answer, the closest evidence if it is unsure, or a refusal. `status` says which.

        `history` holds the earlier (question, answer text) pairs, oldest first.
        """
        return AnswerStream(self._answer(Query(question, k, **options), recent_turns(history), stream=False)).answer

    def stream(
        self, question: str, k: int | None = None, *, history: History = None, **options: Unpack[SearchOptions]
    ) -> AnswerStream:
        """The answer's text as it arrives. The stream's `answer` then gives the checked whole."""
        return AnswerStream(self._answer(Query(question, k, **options), recent_turns(history), stream=True))

    def verify(self, text: str, passages: Sequence[Passage | str]) -> list[Claim]:
        """Says of each claim in a text, such as your own LLM's, whether the passages support or contradict it.

        A marker such as [2] names the passage that its claim is checked against first.
        """
        require_within_limits(text, passages)
        return Checker(text, passages, self._read(lambda snapshot: snapshot.verifier)).claims()

    async def averify(self, text: str, passages: Sequence[Passage | str]) -> list[Claim]:
        return await asyncio.to_thread(self.verify, text, passages)

    async def asearch(
        self, question: str, k: int | None = None, *, history: History = None, **options: Unpack[SearchOptions]
    ) -> list[Passage]:
        return await asyncio.to_thread(self.search, question, k, history=history, **options)

    async def aask(
        self, question: str, k: int | None = None, *, history: History = None, **options: Unpack[SearchOptions]
    ) -> Answer:
        return await asyncio.to_thread(self.ask, question, k, history=history, **options)

    def astream(
        self, question: str, k: int | None = None, *, history: History = None, **options: Unpack[SearchOptions]
    ) -> AsyncAnswerStream:
        return AsyncAnswerStream(self.stream(question, k, history=history, **options))

    def load_models(self) -> None:
        """Loads the models now, so that the first question is not slow."""
        self._read(lambda snapshot: (snapshot.embedder.scale, snapshot.contents.reranker and snapshot.reranker.scale))
        self._read(lambda snapshot: snapshot.verifier and snapshot.verifier.labels)

    def with_release(self, action: Callable[["Index"], Result]) -> Result:
        """Calls `action` with an index that is pinned to the current release, for reads that must agree."""
        return self._releases.read(
            lambda views: action(Index(self._releases.pinned_to(views), self.settings, self._readers))
        )

    def _answer(self, query: Query, turns: list[Turn], *, stream: bool) -> Generator[str, None, Answer]:
        def prepare(snapshot: Snapshot) -> tuple[Draft, Verifier | None]:
            draft = draft_answer(snapshot, self.settings, query, turns)
            return draft, snapshot.verifier if self.settings.llm and draft.needs_llm else None

        draft, verifier = self._read(prepare)
        answer = draft.answer
        if self.settings.llm and draft.needs_llm:
            llm, started = Llm(self.settings.llm, self.settings), perf_counter()
            if draft.computation:
                answer = planned(llm, draft.computation, answer)
                yield answer.text
            else:
                prompt, budget = load_prompt(self.settings.prompt), self.settings.context_chars
                answer = yield from generate(llm, prompt, query.question, draft, budget, verifier, stream=stream)
            answer.timings["answer"] = perf_counter() - started
        else:
            yield answer.text
        answer.timings["total"] = sum(answer.timings.values())
        return answer

    def _read(self, action: Callable[[Snapshot], Result]) -> Result:
        return self._releases.read(lambda views: action(views.of(self._readers)))
