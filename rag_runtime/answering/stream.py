"""An answer's text as it is written, and then the whole answer."""

import asyncio
from collections.abc import AsyncIterator, Generator, Iterator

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


class AsyncAnswerStream(AsyncIterator[str]):
    """Each step runs in a thread, so neither the models nor the LLM block the event loop."""

    def __init__(self, stream: AnswerStream) -> None:
        self._stream = stream

    async def __anext__(self) -> str:
        piece = await asyncio.to_thread(next, self._stream, None)
        if piece is None:
            raise StopAsyncIteration
        return piece

    @property
    def answer(self) -> Answer:
        """Read the stream to its end first, or this blocks while it does so."""
        return self._stream.answer
