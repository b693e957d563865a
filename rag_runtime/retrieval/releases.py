"""Keeps the release that is in use open, for an index and for all the readers' indexes that are made from it."""

import threading
from collections.abc import Callable
from copy import copy
from typing import TypeVar

from rag_runtime.errors import StoreReadError
from rag_runtime.inference.session import Device
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.retrieval.views import Views
from rag_runtime.store.following import Follower
from rag_runtime.store.reader import Store

Result = TypeVar("Result")


class Releases:
    def __init__(self, store: Store, device: Device, pinned: str | None) -> None:
        self.store = store
        self._device = device
        self._pinned = pinned
        self._follower = Follower(store)
        self._switching = threading.Lock()
        self._open: Views | None = None
        self.read(lambda views: None)

    def read(self, action: Callable[[Views], Result]) -> Result:
        """Starts again on the newest release if a writer removes the one in use."""
        while True:
            release = self._pinned or self._follower.recent()
            try:
                return action(self._opened(release))
            except StoreReadError:
                if self._pinned or self._follower.fresh() == release:
                    raise

    def pinned_to(self, views: Views) -> "Releases":
        pinned = copy(self)
        pinned._pinned, pinned._open, pinned._switching = views.snapshot.release.id, views, threading.Lock()
        return pinned

    def _opened(self, release: str) -> Views:
        with self._switching:
            if self._open is None or self._open.snapshot.release.id != release:
                previous = self._open.snapshot if self._open else None
                self._open = Views(Snapshot(self.store, self.store.release(release), self._device, previous))
            return self._open
