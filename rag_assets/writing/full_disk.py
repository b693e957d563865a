"""Recognises the errors of a disk that has no room left, and keeps a little room for `rag prune` to work in."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from rag_runtime.store.reader import Store

RESERVE = "work/reserve-for-prune"
RESERVE_BYTES = 4 * 2**20


def keep_reserve(store: Store) -> None:
    if store.folder and not store.files.exists(RESERVE) and shutil.disk_usage(store.folder).free > 2 * RESERVE_BYTES:
        with unless_full():
            store.files.write(RESERVE, os.urandom(RESERVE_BYTES))  # zeros would take no room on a compressing disk


def is_full_disk(error: BaseException) -> bool:
    """LanceDB and SQLite report the system's errors only as text."""
    in_words = any(words in str(error) for words in ("No space left", "quota exceeded", "disk is full"))
    return in_words or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def unless_full() -> Iterator[None]:
    """Skips a write that the work can do without, if there is no room for it."""
    try:
        yield
    except Exception as error:
        if not is_full_disk(error):
            raise
