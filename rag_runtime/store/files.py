"""The plain files of a store: everything but its tables."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, NamedTuple


class Entry(NamedTuple):
    size: int
    stamp: str  # changes whenever the file is written


class StoreFiles(ABC):
    """Names are relative to the store, with `/`. It can be pickled, and `str` gives a location to open again."""

    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def read(self, name: str) -> bytes | None:
        """None only if there is no such file."""

    @abstractmethod
    def write(self, name: str, data: bytes) -> None:
        """All or nothing, and on disk when it returns."""

    @abstractmethod
    def address(self, name: str) -> str: ...

    @abstractmethod
    def exists(self, name: str) -> bool:
        """As a file or as a folder."""

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """Of the files and folders directly in it, sorted. Some S3 servers go on listing an emptied folder."""

    @abstractmethod
    def walk(self, folder: str) -> dict[str, Entry]:
        """Lists the files at any depth under a folder, by their names in the store."""

    @abstractmethod
    def sha256(self, name: str) -> str | None:
        """Hashes a file without holding it in memory. Returns None if there is no such file."""

    @abstractmethod
    def remove(self, names: Collection[str]) -> None:
        """Deletes those files, which need not exist. It never deletes a folder, which may hold a user's files."""

    @abstractmethod
    def remove_empty(self, folder: str) -> None:
        """Removes the folder, and those under it, as far as they hold no file."""

    @abstractmethod
    def flush(self, folder: str) -> None:
        """Forces to disk what a library wrote under a folder."""

    def size(self, folder: str = "") -> int:
        return sum(entry.size for entry in self.walk(folder).values())

    @abstractmethod
    def connect(self, folder: str, *, for_queries: bool = False) -> Any:
        """LanceDB's connection to the tables in that folder. One for queries gives up sooner on a server."""
