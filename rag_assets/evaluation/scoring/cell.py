"""Measures one chunker and one retriever on one release, through the same `Index` that users call."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeVar

from rag_assets import progress
from rag_assets.evaluation.questions.locating import Locator
from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.scoring.rows import OpenWriter, Result, Rows
from rag_assets.fingerprints import fingerprint
from rag_assets.settings import EvaluationSettings
from rag_assets.writing.writer import Writer
from rag_runtime import Index, Settings
from rag_runtime.inference.score_memory import ScoreMemory
from rag_runtime.store.manifest import Release
from rag_runtime.store.reader import Store
from rag_runtime.strategies import RETRIEVAL_VERSION, RETRIEVERS

Task = TypeVar("Task")

SCORING_VERSION = 2
SHARED_SCORES = 1_000_000  # about 100 MB
_DISTURBED = "timed_beside_other_work"


class Strategy(NamedTuple):
    chunker: str
    retriever: str

    def __str__(self) -> str:
        return f"{self.chunker} / {self.retriever}"


@dataclass(frozen=True)
class Measured:
    results: dict[int, Result]
    computed: int

    @property
    def failed(self) -> int:
        return sum(result.error is not None for result in self.results.values())


@dataclass(frozen=True)
class _Shared:
    index: Index
    scores: ScoreMemory


@lru_cache(1)
def _shared(store: str, release: str) -> _Shared:
    """Returns what the cells of one release have in common, so that a process loads and scores each thing once."""
    return _Shared(Index.open(store, release=release), ScoreMemory(SHARED_SCORES))


class Cell:
    def __init__(
        self, store: Store, open_writer: OpenWriter, release: Release, strategy: Strategy, *, redo: bool = False
    ) -> None:
        self.store = store
        self._open_writer = open_writer
        self.release = release
        self.strategy = strategy
        self.settings = Settings.load()
        if release.contents.splade is None:  # the setting may be meant for a release that is not published yet
            self.settings = self.settings.model_copy(update={"sparse_side": "bm25"})
        self.evaluation = EvaluationSettings.load()
        self.options: Any = strategy._asdict()
        self._redo = redo
        self.is_alone = True  # no other cell runs, so its timings count

    @classmethod
    def under(cls, writer: Writer, release: Release, strategy: Strategy | None = None) -> "Cell":
        """Makes a cell for a caller that holds the store. Its strategy is by default the release's own."""
        own = Strategy(release.contents.chunker, release.contents.retriever)
        return cls(writer.store, lambda: nullcontext(writer), release, strategy or own)

    def varied(self, **settings: Any) -> "Cell":
        """Returns this cell with other settings and no judge. The two share their loaded models."""
        cell = Cell(self.store, self._open_writer, self.release, self.strategy)
        cell.settings = self.settings.model_copy(update=settings)
        cell.evaluation = self.evaluation.model_copy(update={"judge": None})
        cell.is_alone, cell.locator, cell._shared = self.is_alone, self.locator, self._shared
        return cell

    def index_for(self, question: Question) -> Index:
        return self.index if question.reader is None else self.index.for_reader(question.reader)

    def basis_of(self, question: Question) -> object:
        """Returns what, besides the cell, decides the passages and the reply that a question gets."""
        rules = question.reader is not None and self._rules
        return question.question, question.history, question.where, question.reader, rules

    @cached_property
    def _rules(self) -> str:
        return fingerprint(self.release.contents.access.model_dump())

    def options_for(self, question: Question) -> Any:
        """Returns the arguments with which a question is asked. A filter that cannot be used allows nothing."""
        locator = self.locator if question.reader is None or not question.where else Locator(self.index_for(question))
        where = {"path": []} if question.where and locator.filter_problem(question) else question.where
        return self.options | {"history": question.history, "where": where}

    @cached_property
    def index(self) -> Index:
        index = copy(self._shared.index)
        index.settings = self.settings
        index.search("What is loaded before the clock starts?", **self.options)
        index.load_models()
        return index

    def asking(self, *, is_timed: bool) -> AbstractContextManager[None]:
        """Lets a call use the reranker's scores from other cells, or none at all if it is timed."""
        return (ScoreMemory() if is_timed else self._shared.scores).in_place()

    @cached_property
    def _shared(self) -> _Shared:
        return _shared(str(self.store), self.release.id)

    @cached_property
    def locator(self) -> Locator:
        return Locator(self.index)

    @cached_property
    def fingerprint(self) -> str:
        """Gives a fingerprint of all that decides what a search returns."""
        contents = self.release.contents
        reranker = contents.reranker if RETRIEVERS[self.strategy.retriever].rerank else None
        return fingerprint(
            SCORING_VERSION,
            RETRIEVAL_VERSION,
            [ref.fingerprint for _, ref in contents.chunkers[self.strategy.chunker] if ref],
            reranker and reranker.fingerprint,
            self.strategy,
            self.settings.model_dump(include={"candidates", "rrf_k", "fusion_weight", "sparse_side"}),
        )

    def stored(self, stage: str, ids: Sequence[int]) -> dict[int, Result]:
        return Rows(self._open_writer, stage).read(ids)

    def measure(
        self, stage: str, tasks: dict[int, Task], compute: Callable[[dict[int, Task]], Iterable[Result]]
    ) -> Measured:
        """Computes the results that are not stored, that failed last time, or whose timings do not count."""
        known = {} if self._redo else self.stored(stage, list(tasks))
        good = {
            key for key, row in known.items() if row.error is None and not (self.is_alone and _DISTURBED in row.detail)
        }
        missing = {key: task for key, task in tasks.items() if key not in good}

        def counted() -> Iterator[Result]:
            for done, result in enumerate(compute(missing) if missing else (), 1):
                progress.report(f"{stage} ({self.strategy})", done, len(missing))
                yield result if self.is_alone else replace(result, detail=result.detail | {_DISTURBED: True})

        known |= Rows(self._open_writer, stage).save(counted(), snapshot=self.release.contents.snapshot, **self.options)
        return Measured(known, len(missing))
