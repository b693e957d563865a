"""Remembers a reranker's scores, since an app often searches and then asks, or asks again for more passages."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from rag_runtime.inference.session import Floats

REMEMBERED_PAIRS = 512

_in_place: ContextVar["ScoreMemory | None"] = ContextVar("score_memory", default=None)


class ScoreMemory:
    def __init__(self, size: int = REMEMBERED_PAIRS) -> None:
        self._size = size
        self._known: dict[int, float] = {}  # by hash, so that it holds no text

    def scores(self, question: str, texts: Sequence[str], compute: Callable[[list[str]], Iterable[float]]) -> Floats:
        """Calls `compute` for the texts that have no score for this question yet."""
        memory = _in_place.get() or self
        if len(memory._known) > memory._size:
            memory._known = {}  # another thread may still be reading the old one
        known, keys = memory._known, {text: hash((question, text)) for text in texts}
        if new := [text for text, key in keys.items() if key not in known]:
            known.update(zip(map(keys.__getitem__, new), compute(new), strict=True))
        return np.array([known[keys[text]] for text in texts], np.float32)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Stands in for the reranker's own memory within the block. It must only ever meet one reranker."""
        token = _in_place.set(self)
        try:
            yield
        finally:
            _in_place.reset(token)
