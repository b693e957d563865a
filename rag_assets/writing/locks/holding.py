"""Takes and checks the writers' lock, wherever the store is."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from rag_assets import progress
from rag_assets.writing.locks.lease import LOCK
from rag_assets.writing.locks.local import LocalLock
from rag_assets.writing.locks.s3 import S3Lock
from rag_runtime.errors import RagError, StoreReadError
from rag_runtime.store.local_files import LocalFiles
from rag_runtime.store.reader import POINTER, RELEASES, Store
from rag_runtime.store.s3_failures import lance_failure
from rag_runtime.store.s3_files import S3Files


def require_own_folder(store: Store) -> None:
    """Cleaning up deletes what no release names, so a store must never share a folder with other files."""
    if store.folder and store.folder.is_file():
        raise RagError(f"The store {store} is a file. Name a new or empty folder with --store.")
    names = {name for name in store.files.names("") if not name.startswith(".") and name != "lost+found"}
    if LOCK not in names and not {POINTER, RELEASES} <= names and any(map(store.files.exists, names)):
        place = "folder" if store.folder else "prefix"
        raise RagError(
            f"The {place} {store} holds other files and is not a store. Name a new or empty one with --store."
        )


@contextmanager
def exclusive(store: Store, timeout: float) -> Iterator[None]:
    """Holds the store's lock. The thread that holds it may enter again."""
    require_own_folder(store)
    lock = _lock(store)
    is_outermost = not lock.is_mine
    if is_outermost:
        _acquire(lock, timeout)
    try:
        yield
    except (OSError, RuntimeError, ValueError, StoreReadError) as error:
        if failure := lance_failure(error):
            raise failure from None
        lock.check()  # a later holder may have removed the table, and then nothing needs repair
        raise
    finally:
        if is_outermost:
            lock.release()


def require_held(store: Store) -> None:
    """Raises if this writer has lost the store to another. It is cheap enough to call before every change."""
    _lock(store).check()


def confirm_held(store: Store) -> None:
    """Asks the server before a deletion, since a frozen machine's clock does not show that time has passed."""
    _lock(store).confirm()


def write_record(store: Store, name: str, data: bytes) -> None:
    """Writes the pointer or the notes, which must not change even if the store is lost in mid-write."""
    _lock(store).write_record(name, data)


def is_held(store: Store) -> bool:
    return _lock(store).is_held()


def _acquire(lock: LocalLock | S3Lock, timeout: float) -> None:
    me = f"process {os.getpid()} on {socket.gethostname()}, at work since {datetime.now():%Y-%m-%d %H:%M:%S}"
    if lock.acquire(me, 0):
        return
    progress.note(f"Waiting for {lock.holder() or 'another writer'}.")
    if not lock.acquire(me, timeout):
        raise RagError(
            f"The store is held by {lock.holder() or 'another writer'}. "
            "Try again when it is done, or raise RAG_LOCK_TIMEOUT."
        )


def _lock(store: Store) -> LocalLock | S3Lock:
    if isinstance(store.files, S3Files):
        return S3Lock(store.files)
    assert isinstance(store.files, LocalFiles)
    return LocalLock(store.files)
