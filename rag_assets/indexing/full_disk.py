"""Recognises the errors of a disk that has no room left."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager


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
