"""The entry point for apps."""

import os
import threading
from collections.abc import Callable, Generator
from copy import deepcopy
from dataclasses import replace
from time import perf_counter
from typing import Literal, TypedDict, TypeVar, Unpack

from rag_runtime.answering.extractive import quote_answer
from rag_runtime.answering.generated import generate
from rag_runtime.answering.guard import relevance, threshold
from rag_runtime.answering.llm import Llm
from rag_runtime.answering.prompts import load_prompt
from rag_runtime.answering.stream import AnswerStream
from rag_runtime.errors import StoreReadError
from rag_runtime.results import REFUSAL, Answer, Document, Passage
from rag_runtime.retrieval.filters import Where
from rag_runtime.retrieval.search import Query, search
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.settings import Settings
from rag_runtime.store.reader import Store

Result = TypeVar("Result")


class SearchOptions(TypedDict, total=False):
    max_chars: int | None
    chunker: str | None
    retriever: str | None
    where: Where | None


class Index:
    """Searches and answers from a store. Safe to share between threads; each call uses one whole release."""

    def __init__(self, store: Store, settings: Settings, pinned: str | None) -> None:
        self.settings = settings
        self._store = store
        self._pinned = pinned
        self._switching = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._read(lambda snapshot: None)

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
        return cls(Store(store or settings.store), settings, release)

    @property
    def release(self) -> str:
        return self._read(lambda snapshot: snapshot.release.id)

    def documents(self) -> list[Document]:
        return self._read(lambda snapshot: deepcopy(snapshot.documents))

    def text(self, document: str) -> str:
        """The parsed text that spans point into."""
        return self._read(lambda snapshot: snapshot.parsed(snapshot.number(document)).text)

    def search(self, question: str, k: int | None = None, **options: Unpack[SearchOptions]) -> list[Passage]:
        """Passages, best first: at most `k`, and at most `max_chars` characters in all. No two overlap."""
        query = Query(question, k, **options)
        return self._read(lambda snapshot: search(snapshot, self.settings, query).passages)

    def ask(self, question: str, k: int | None = None, **options: Unpack[SearchOptions]) -> Answer:
        """A cited answer, or a refusal."""
        return AnswerStream(self._answer(Query(question, k, **options), stream=False)).answer

    def stream(self, question: str, k: int | None = None, **options: Unpack[SearchOptions]) -> AnswerStream:
        """The answer's text as it arrives. The stream's `answer` then gives the checked whole."""
        return AnswerStream(self._answer(Query(question, k, **options), stream=True))

    def _answer(self, query: Query, *, stream: bool) -> Generator[str, None, Answer]:
        answer = self._read(lambda snapshot: self._draft(snapshot, query))
        drafted = perf_counter()
        if self.settings.llm and not answer.refused:
            llm, prompt = Llm(self.settings.llm, self.settings), load_prompt(self.settings.prompt)
            budget = self.settings.context_chars
            answer = yield from generate(llm, prompt, query.question, answer, budget, stream=stream)
            answer.timings["answer"] = perf_counter() - drafted
        else:
            yield answer.text
        answer.timings["total"] = sum(answer.timings.values())
        return answer

    def _draft(self, snapshot: Snapshot, query: Query) -> Answer:
        """All of an answer that needs the store, so that a slow LLM never holds a release open."""
        started = perf_counter()
        found = search(snapshot, self.settings, query)
        searched = perf_counter()
        best = relevance(found)
        refused = not found.passages or best < threshold(self.settings, snapshot.contents)
        guarded = perf_counter()
        mode: Literal["generated", "extractive"] = "generated" if self.settings.llm else "extractive"
        answer = Answer(REFUSAL, refused, mode, snapshot.release.id, found.passages, best)
        if not refused and not self.settings.llm:
            text, citations = quote_answer(found)
            answer = replace(answer, text=text, citations=citations)
        answer.timings.update(search=searched - started, guard=guarded - searched, answer=perf_counter() - guarded)
        return answer

    def _read(self, action: Callable[[Snapshot], Result]) -> Result:
        """Starts again on the newest release if a writer removes the one in use."""
        while True:
            release = self._wanted()
            try:
                return action(self._opened(release))
            except StoreReadError:
                if self._wanted() == release:
                    raise

    def _wanted(self) -> str:
        return self._pinned or self._store.published().current

    def _opened(self, release: str) -> Snapshot:
        with self._switching:
            if self._snapshot is None or self._snapshot.release.id != release:
                self._snapshot = Snapshot(self._store, self._store.release(release), self._snapshot)
            return self._snapshot
