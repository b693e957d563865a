"""A store's files in a folder."""

import os
import shutil
import uuid
from pathlib import Path
from typing import Any

from rag_runtime.errors import RagError
from rag_runtime.store.files import StoreFiles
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
            raise RagError(f"Cannot read {self.root / name}: {error.strerror}. Check the store's disk.") from error

    def write(self, name: str, data: bytes) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        _sync(path.parent)

    def address(self, name: str) -> str:
        return str(self.root / name)

    def exists(self, name: str) -> bool:
        return (self.root / name).exists()

    def names(self, folder: str) -> list[str]:
        path = self.root / folder
        return sorted(child.name for child in path.iterdir()) if path.is_dir() else []

    def remove(self, name: str) -> None:
        path = self.root / name
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)

    def flush(self, folder: str) -> None:
        for path in (self.root / folder).rglob("*"):
            _sync(path)

    def size(self, folder: str = "") -> int:
        total = 0
        for parent, _, names in os.walk(self.root / folder):
            for name in names:
                try:
                    total += Path(parent, name).stat().st_size
                except FileNotFoundError:  # a writer is cleaning up
                    continue
        return total

    def connect(self, folder: str, *, for_queries: bool = False) -> Any:
        return connect_lance(self.root / folder)


def _sync(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
