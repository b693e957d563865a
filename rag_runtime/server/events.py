"""An answer as server-sent events."""

from collections.abc import AsyncIterator

from anyio import CapacityLimiter, to_thread
from pydantic_core import to_json

from rag_runtime.server.failures import failure_of
from rag_runtime.server.replies import Piece
from rag_runtime.server.service import StartedAnswer

EVENT_STREAM = "text/event-stream"


async def answer_events(started: StartedAnswer, threads: CapacityLimiter) -> AsyncIterator[bytes]:
    """Any number of `text` events, then one `answer` or one `error`."""
    try:
        async for piece in pieces(started, threads):
            yield _event("text", Piece(release=started.release, text=piece))
        yield _event("answer", started.rest.answer)
    except Exception as error:  # the status has been sent
        yield _event("error", failure_of(error, started.release).reply)


async def pieces(started: StartedAnswer, threads: CapacityLimiter) -> AsyncIterator[str]:
    piece = started.first_piece
    while piece is not None:
        yield piece
        piece = await to_thread.run_sync(lambda: next(started.rest, None), limiter=threads)


def data_line(value: object) -> bytes:
    return b"data: %s\n\n" % to_json(value, ensure_ascii=True, inf_nan_mode="null")  # some clients split at U+2028


def _event(name: str, value: object) -> bytes:
    return b"event: %s\n%s" % (name.encode(), data_line(value))
