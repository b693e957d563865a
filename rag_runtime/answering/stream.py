"""An answer's text as it is written, and then the whole answer."""

from collections.abc import Generator, Iterator

from rag_runtime.errors import RagError
from rag_runtime.results import Answer


class AnswerStream(Iterator[str]):
    def __init__(self, pieces: Generator[str, None, Answer]) -> None:
        self._pieces = pieces
        self._answer: Answer | None = None

    def __next__(self) -> str:
        try:
            return next(self._pieces)
        except StopIteration as stop:
            self._answer = self._answer or stop.value
            raise StopIteration from None

    @property
    def answer(self) -> Answer:
        """Waits for whatever text has not been read yet."""
        for _ in self:
            pass
        if self._answer is None:
            raise RagError("The stream failed or was closed before its answer was whole. Ask again.")
        return self._answer

    def close(self) -> None:
        self._pieces.close()
