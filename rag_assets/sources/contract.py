"""Defines what a kind of source must do. A new kind is one file, and one line in `KINDS`."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Protocol

from rag_assets.fingerprints import fingerprint
from rag_assets.sources.permissions import Barrier
from rag_runtime.errors import RagError
from rag_runtime.store.manifest import Access

# By the scheme of the location's URL.
KINDS = {"": "rag_assets.sources.folder:FolderSource", "s3": "rag_assets.sources.bucket:BucketSource"}

Stamp = tuple[int, int, int, int]  # a size, a modification time in nanoseconds, and two more that change with the bytes


class UnreachableError(RagError):
    """A source as a whole cannot be listed. Its documents may well be intact."""


@dataclass
class Listed:
    """Holds what one source has, or what all of them have. A subfolder's name ends with a slash."""

    files: dict[str, Stamp] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # why each will never be read as it is
    inaccessible: dict[str, str] = field(default_factory=dict)  # files and subfolders that may well be intact
    links: dict[str, Path] = field(default_factory=dict)  # the files that lie elsewhere, and where
    barriers: set[Barrier] = field(default_factory=set)  # to other users' reading the documents
    access: Access = field(default_factory=Access)

    def signature(self) -> str:
        """Returns a fingerprint that changes when any file or rule does."""
        return fingerprint(self.files, self.skipped, self.inaccessible, sorted(self.barriers), self.access.model_dump())


class Selection(Protocol):
    follow_links: bool

    def admits(self, name: str, neighbours: Collection[str], listed: Listed) -> bool:
        """Returns whether a file, or a subfolder, is wanted. One that people should hear of is added to `skipped`."""

    def is_document(self, name: str) -> bool:
        """Returns whether the file's contents can reach the store."""


class Source(Protocol):
    """Is made from its location. Names are relative to it, with "/"."""

    def listed(self, selection: Selection) -> Listed:
        """Lists the files without opening them. Raises `UnreachableError` if it cannot."""

    def read(self, name: str) -> bytes:
        """Raises `FileNotFoundError` only if there is no such file, and else `OSError` or `UnreachableError`."""

    def local_path(self, name: str) -> Path | None:
        """Returns where the file is on this machine, or None if it has to be downloaded."""

    def download(self, name: str, target: Path) -> None:
        """Copies the file to this machine. It raises as `read` does."""


def scheme_of(location: str) -> str:
    scheme, separator, _ = location.partition("://")
    return scheme.lower() if separator and scheme.isalnum() else ""


def open_source(location: str) -> Source:
    if scheme_of(location) not in KINDS:  # the URL is not quoted, since it may hold a password
        raise RagError(f"There is no kind of source for {scheme_of(location)}://. Name a folder or an s3:// URL.")
    source: Source = resolve_name(KINDS[scheme_of(location)])(location)
    return source
