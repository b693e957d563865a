"""A store's files in a folder."""

import hashlib
import os
import uuid
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from rag_runtime.errors import RagError
from rag_runtime.store.files import Entry, StoreFiles
from rag_runtime.store.lance_connection import connect_lance


class LocalFiles(StoreFiles):
    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.root = Path(location).expanduser().resolve()

    def __str__(self) -> str:
        return str(self.root)

    def read(self, name: str) -> bytes | None:
        try:
            return (self.root / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise self._unreadable(name, error) from error

    def write(self, name: str, data: bytes) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, data, path.with_name(f".{uuid.uuid4().hex}.draft"))

    def address(self, name: str) -> str:
        return str(self.root / name)

    def exists(self, name: str) -> bool:
        return (self.root / name).exists()

    def names(self, folder: str) -> list[str]:
        path = self.root / folder
        return sorted(child.name for child in path.iterdir()) if path.is_dir() else []

    def walk(self, folder: str) -> dict[str, Entry]:
        found = {}
        for parent, _, names in os.walk(self.root / folder):
            prefix = Path(parent).relative_to(self.root)
            for name in names:
                with suppress(FileNotFoundError):  # a writer is cleaning up
                    status = Path(parent, name).stat()
                    stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
                    found[(prefix / name).as_posix()] = Entry(status.st_size, stamp)
        return found

    def sha256(self, name: str) -> str | None:
        try:
            with (self.root / name).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._unreadable(name, error) from error

    def remove(self, names: Collection[str]) -> None:
        for name in names:
            (self.root / name).unlink(missing_ok=True)

    def remove_empty(self, folder: str) -> None:
        for parent, _, _ in os.walk(self.root / folder, topdown=False):
            with suppress(OSError):
                Path(parent).rmdir()

    def flush(self, folder: str) -> None:
        for path in (*(self.root / folder).rglob("*"), *[self.root / folder] * self.exists(folder)):
            _sync(path)

    def connect(self, folder: str, *, for_queries: bool = False) -> Any:
        return connect_lance(self.root / folder)

    def _unreadable(self, name: str, error: OSError) -> RagError:
        is_closed = isinstance(error, PermissionError)
        remedy = "Its owner can share it with RAG_SHARE_WITH" if is_closed else "Check the store's disk"
        return RagError(f"Cannot read {self.root / name}: {error.strerror}. {remedy}.")


def replace_file(path: Path, data: bytes, draft: Path, mode: int = 0o666) -> None:
    """Gives the file its new contents by way of the draft: whole or not at all, and on disk when it returns."""
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _sync(path.parent)


def _sync(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
