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
    release, piece, rest = started
    try:
        while piece is not None:
            yield _event("text", Piece(release=release, text=piece))
            piece = await to_thread.run_sync(lambda: next(rest, None), limiter=threads)
        yield _event("answer", rest.answer)
    except Exception as error:  # the status has been sent
        yield _event("error", failure_of(error, release).reply)


def _event(name: str, value: object) -> bytes:
    data = to_json(value, ensure_ascii=True, inf_nan_mode="null")  # some clients also split lines at U+2028
    return b"event: %s\ndata: %s\n\n" % (name.encode(), data)
