"""Keeps the SHA-256 of each file of a store's tables, models and manifests."""

from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from pydantic import BaseModel

from rag_assets import progress
from rag_assets.writing.own_files import IMMUTABLE, own_files, part_of
from rag_runtime.errors import StoreReadError
from rag_runtime.store.reader import MODELS, RELEASES, TABLES, Store

CHECKSUMS = "checksums.json"


class Checksum(NamedTuple):
    sha256: str
    stamp: str  # of the file when it last had that hash, so that one which nobody has touched is not read again


class _Record(BaseModel):
    files: dict[str, Checksum] = {}


class Checksums:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._saved: dict[str, Checksum] = {}
        with suppress(StoreReadError):
            self._saved = (store.record(CHECKSUMS, _Record) or _Record()).files
        self.known = dict(self._saved)

    def is_outdated(self) -> bool:
        """Returns whether a file has been touched or has gone, or none has a checksum yet. It reads no file."""
        stamps = self.stamps()
        return not self.known or any(stamps.get(name) != checksum.stamp for name, checksum in self.known.items())

    def mismatches(self, *, read_all: bool = False) -> tuple[list[str], list[str]]:
        """Returns the files that are altered, and those that are missing."""
        stamps, altered, missing = self.stamps(), [], []
        due = [name for name, checksum in self.known.items() if read_all or stamps.get(name) != checksum.stamp]
        for done, name in enumerate(due, 1):
            sha256 = self._store.files.sha256(name) if name in stamps else None
            if sha256 is None:
                missing.append(name)
            elif sha256 != self.known[name].sha256:
                altered.append(name)
                self.known[name] = self.known[name]._replace(stamp="")  # so that it is read every time
            else:  # as after the store was copied
                self.known[name] = Checksum(sha256, stamps[name])
            progress.report("Checking files", done, len(due))
        return altered, missing

    def record(self, damaged: Collection[str]) -> None:
        """Adds the new files and drops those that have gone. The parts that are damaged keep their evidence."""
        stamps = self.stamps()
        unchanged = set(map(part_of, stamps)).intersection(damaged)
        self.known = {name: one for name, one in self.known.items() if name in stamps or part_of(name) in unchanged}
        for name, stamp in stamps.items():
            known = self.known.get(name)
            if part_of(name) not in unchanged and (known is None or known.stamp != stamp):
                sha256 = self._store.files.sha256(name)
                if sha256 and (known is None or known.sha256 == sha256):
                    self.known[name] = Checksum(sha256, stamp)
        self.save()

    def save(self) -> None:
        if self.known != self._saved:
            self._store.files.write(CHECKSUMS, _Record(files=self.known).model_dump_json().encode())
            self._saved = dict(self.known)

    def stamps(self) -> dict[str, str]:
        """Lists the files that are to have a checksum, each with its present stamp."""
        listed = (own_files(self._store, folder).items() for folder in (RELEASES, MODELS, TABLES))
        return {name: entry.stamp for files in listed for name, entry in files if IMMUTABLE.fullmatch(name)}
