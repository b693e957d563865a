"""Temporary folders for copies of documents, which must not outlive a process that is killed."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from filelock import FileLock

_PREFIX, _LOCK = "rag-scratch-", "in-use.lock"
_STARTING_SECONDS = 5  # in which a new folder's lock may not be held yet


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix=_PREFIX) as folder, FileLock(Path(folder, _LOCK), preserve_lock_file=True):
        yield Path(folder)


def erase_abandoned_scratch() -> None:
    """Erases this user's folders whose process has died, which frees their lock."""
    for lock in Path(gettempdir()).glob(f"{_PREFIX}*/{_LOCK}"):
        with suppress(OSError):  # it is in use, or another user's
            if lock.parent.stat().st_mtime < time.time() - _STARTING_SECONDS:
                with FileLock(lock, timeout=0):
                    shutil.rmtree(lock.parent)
