"""Lets long stages tell whoever is watching, through Dagster's layers, how far they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Listener:
    def progress(self, task: str, done: int, total: int) -> None:
        """Called before the first item and after each batch."""

    def note(self, message: str) -> None:
        """Something the user should know now, such as why the run waits."""


_SILENT = Listener()
_listener = ContextVar("listener", default=_SILENT)


@contextmanager
def watched_by(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def is_watched() -> bool:
    return _listener.get() is not _SILENT


def report(task: str, done: int, total: int) -> None:
    if total:
        _listener.get().progress(task, done, total)


def note(message: str) -> None:
    _listener.get().note(message)
