"""Keeps a store, and whatever else quotes the documents, from users who may not read those documents.

A folder's mode governs all that lies under it, so only the store's top folder is changed.
"""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from rag_assets import progress
from rag_runtime.errors import RagError
from rag_runtime.store.reader import Store

# The id of the group that may pass a file or folder which is closed to others, or OWNER_ONLY.
Barrier = int
OWNER_ONLY = -1
READ, ENTER = stat.S_IROTH, stat.S_IXOTH
PRIVATE = 0o700
_SHARED = {"group": 0o050, "everyone": 0o055}


def barriers_of(status: os.stat_result, right: int) -> set[Barrier]:
    """Returns nothing if everyone has that right to the file or folder."""
    if not status.st_mode & right << 3:
        return {OWNER_ONLY}
    return set() if status.st_mode & right else {status.st_gid}


def barriers_above(folders: Iterable[Path]) -> set[Barrier]:
    """Returns what keeps others from listing these folders, or from reaching them."""
    holders = {folder.resolve() for folder in folders}
    found: set[Barrier] = set()
    for folder in holders.union(*(holder.parents for holder in holders)):
        with suppress(FileNotFoundError):
            status = folder.stat()
            found |= barriers_of(status, ENTER) | (barriers_of(status, READ) if folder in holders else set())
    return found


def limit_readers(store: Store, barriers: set[Barrier], share_with: str | None) -> None:
    """Closes the store to whoever may not read every document, and opens it to those that `share_with` names.

    It never opens by itself, because the kept releases may hold documents that have since left the folder.
    """
    if store.folder is None or os.name != "posix":
        return
    status, shared = store.folder.stat(), _SHARED.get(share_with or "", 0)
    closed = 0 if not barriers else stat.S_IRWXO if barriers == {status.st_gid} else stat.S_IRWXO | stat.S_IRWXG
    if share_with == "group":
        closed &= ~stat.S_IRWXG  # its members may be writers too
    elif share_with == "everyone":
        closed = 0
    before = stat.S_IMODE(status.st_mode)
    if (mode := before & ~closed | shared) == before:
        return
    try:
        store.folder.chmod(mode)
    except OSError as error:
        if before & closed:
            raise RagError(
                f"The store {store} is open to users who may not read the documents, and cannot be closed: "
                f"{error.strerror}. Use a folder that you own, or accept that with RAG_SHARE_WITH=everyone."
            ) from error
    if before & closed and store.pointer():
        progress.note("The store is now closed to users who may not read the documents. See RAG_SHARE_WITH.")


def mode_of_extracts(store: Store) -> int:
    """Returns the mode for a file outside the store that quotes its documents."""
    is_open = store.folder and store.folder.is_dir() and not barriers_above([store.folder])
    return 0o666 if is_open else 0o600


def private_folder(path: Path) -> Path:
    """Makes the folder if need be, and closes it to every other user."""
    path.mkdir(PRIVATE, parents=True, exist_ok=True)
    if stat.S_IMODE(path.stat().st_mode) != PRIVATE:
        path.chmod(PRIVATE)
    return path


def private_cache(name: str) -> Path:
    return private_folder(user_cache_path("rag-assets") / name)
