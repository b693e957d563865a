"""One writer at a time. The operating system frees the lock when its holder dies."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from filelock import FileLock, Timeout

from rag_assets import progress
from rag_runtime.errors import RagError
from rag_runtime.store.reader import Store

LOCK = "rag-store.lock"
HOLDER = "work/writer.txt"


def require_own_folder(store: Store) -> None:
    """Cleaning up deletes what no release names, so a store must never share a folder with other files."""
    if store.files.root.is_file():
        raise RagError(f"The store {store} is a file. Name a new or empty folder with --store.")
    names = [name for name in store.files.names("") if not name.startswith(".") and name != "lost+found"]
    if names and LOCK not in names and not {"current.json", "releases"} <= set(names):
        raise RagError(
            f"The folder {store} holds other files and is not a store. Name a new or empty one with --store."
        )


@contextmanager
def exclusive(store: Store, timeout: float) -> Iterator[None]:
    """The thread that holds the lock may enter again."""
    require_own_folder(store)
    lock = _lock(store)
    if lock.is_locked:
        yield
        return
    try:
        lock.acquire(timeout=0)
    except Timeout:
        progress.note(f"Waiting for {_holder(store)}.")
        try:
            lock.acquire(timeout=timeout)
        except Timeout:
            raise RagError(
                f"The store is held by {_holder(store)}. Try again when it is done, or raise RAG_LOCK_TIMEOUT."
            ) from None
    try:
        holder = f"process {os.getpid()} on {socket.gethostname()}, writing since {datetime.now():%Y-%m-%d %H:%M:%S}"
        store.files.write(HOLDER, holder.encode())
        yield
    finally:
        try:
            store.files.remove(HOLDER)
        finally:
            lock.release()


def require_held(store: Store) -> None:
    """Raises if this writer has lost the store to another. The operating system's lock cannot be lost."""


def is_held(store: Store) -> bool:
    if not store.files.exists(HOLDER):
        return False
    try:
        with (lock := _lock(store)).acquire(timeout=0):
            return lock.lock_counter > 1
    except Timeout:
        return True


def _lock(store: Store) -> FileLock:
    return FileLock(store.files.root / LOCK, is_singleton=True, preserve_lock_file=True)


def _holder(store: Store) -> str:
    return (store.files.read(HOLDER) or b"another writer").decode()
