"""The plain files of a store: everything but its tables."""

from abc import ABC, abstractmethod
from typing import Any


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
    def remove(self, name: str) -> None:
        """A file, or a folder with all that it holds. It need not exist."""

    @abstractmethod
    def flush(self, folder: str) -> None:
        """Forces to disk what a library wrote under a folder."""

    @abstractmethod
    def size(self, folder: str = "") -> int: ...

    @abstractmethod
    def connect(self, folder: str, *, for_queries: bool = False) -> Any:
        """LanceDB's connection to the tables in that folder. One for queries gives up sooner on a server."""
