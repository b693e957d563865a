"""Lets a stage reach the workers, through Dagster's layers, when a run has any."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

import pyarrow as pa


class Workers(Protocol):
    def results(self, stage: str, batches: Iterable[pa.Table], *, in_order: bool) -> Iterator[pa.Table]:
        """Asking for the next result says that the last one is committed, and erases it from the store."""


_workers: ContextVar[Workers | None] = ContextVar("workers", default=None)


@contextmanager
def fanned_out_to(workers: Workers) -> Iterator[None]:
    token = _workers.set(workers)
    try:
        yield
    finally:
        _workers.reset(token)


def current_workers() -> Workers | None:
    return _workers.get()
