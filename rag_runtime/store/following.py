"""Tells a reader which release is served."""

import logging
import threading
import time

from rag_runtime.errors import StoreUnavailableError
from rag_runtime.store.reader import Store

FRESH_SECONDS = 1.0
PATIENCE_SECONDS = 2.0
_log = logging.getLogger(__name__)


class Follower:
    """A folder is asked at every call. A server is asked once a second, and while it is away its last answer stands."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: str | None = None
        self._asked_at = 0.0
        self._is_away = False
        self._asking: threading.Thread | None = None
        self._starting = threading.Lock()

    def fresh(self) -> str:
        asked_at = time.monotonic()
        release = self._store.published().current
        with self._starting:
            if self._known is None or asked_at >= self._asked_at:  # a slow reply must not undo a later one
                self._known, self._asked_at = release, asked_at
        return release

    def recent(self) -> str:
        if self._store.folder or self._known is None:
            return self.fresh()
        with self._starting:
            is_idle = not (self._asking and self._asking.is_alive())
            if is_idle and time.monotonic() > self._asked_at + FRESH_SECONDS:
                self._asked_at = time.monotonic()
                self._asking = threading.Thread(target=self._ask, daemon=True)
                self._asking.start()
            asking, patience = self._asking, self._asked_at + PATIENCE_SECONDS - time.monotonic()
        if asking and not self._is_away:
            asking.join(patience)
        return self._known or self.fresh()

    def _ask(self) -> None:
        try:
            self.fresh()
            self._is_away = False
        except StoreUnavailableError as error:
            if not self._is_away:
                _log.warning("%s Until then, release %s stays in use.", error, self._known)
            self._is_away = True
        except Exception:  # the caller asks again, and so gets the error itself
            self._known = None
