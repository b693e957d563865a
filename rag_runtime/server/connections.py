"""Closes connections on which the client does nothing. uvicorn does that only between two requests."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

IDLE_SECONDS = 10
UNREAD_SECONDS = 60
CHECKED_EVERY = 1


class ImpatientProtocol(H11Protocol):
    """Gives a client `IDLE_SECONDS` for the whole head of a request, and `UNREAD_SECONDS` to go on reading a reply."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._busy_at, self._unsent = self.loop.time(), 0
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        self._busy_at = self.loop.time()
        super().on_response_complete()

    def _watch(self) -> None:
        self._next_check = self.loop.call_later(CHECKED_EVERY, self._watch)
        unsent = self.transport.get_write_buffer_size()
        is_answering = self.cycle is not None and not self.cycle.response_complete
        if unsent != self._unsent or (is_answering and not unsent):
            self._busy_at, self._unsent = self.loop.time(), unsent
        elif self.loop.time() - self._busy_at > (UNREAD_SECONDS if unsent else IDLE_SECONDS):
            self.transport.abort()
