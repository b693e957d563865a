"""Reads documents from under a prefix of an S3 bucket."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rag_assets.fingerprints import row_id
from rag_assets.sources.contract import Listed, Selection, Stamp, UnreachableError
from rag_assets.sources.permissions import OWNER_ONLY
from rag_runtime.errors import RagError, StoreUnavailableError
from rag_runtime.store.s3_files import S3Files

_URL = re.compile(r"s3://(\w[\w.-]+\w)(?:/(.*))?", re.IGNORECASE | re.DOTALL)


class BucketSource:
    def __init__(self, location: str) -> None:
        if not (found := _URL.fullmatch(location)):
            raise RagError("A source's URL is not valid. Write s3://BUCKET/PREFIX, and put keys in AWS_* variables.")
        self._files = S3Files(found[1], (found[2] or "").strip("/"), "source")

    def read(self, name: str) -> bytes:
        with _reaching():
            return b"".join(self._files.pieces(name))

    def local_path(self, name: str) -> None:
        return None

    def download(self, name: str, target: Path) -> None:
        with _reaching(), target.open("wb") as file:
            file.writelines(self._files.pieces(name))

    def listed(self, selection: Selection) -> Listed:
        listed = Listed(barriers={OWNER_ONLY})  # other users of this machine do not have the bucket's keys
        folders: dict[str, dict[str, Stamp | None]] = defaultdict(dict)  # their files' stamps, and their subfolders
        with _reaching():
            for key, found in self._files.objects(""):
                *parents, name = key.split("/")
                if "" in parents:
                    listed.skipped[key] = "Its name has a folder without a name. Rename it."
                    continue
                for depth, parent in enumerate(parents):
                    folders["".join(f"{one}/" for one in parents[:depth])][f"{parent}/"] = None
                if name:  # else it only stands for a folder
                    modified = int(found["LastModified"].timestamp()) * 10**9
                    folders[key.removesuffix(name)][name] = found["Size"], modified, 0, row_id(found["ETag"])
        pending = [""]
        while pending:
            entries = folders[parent := pending.pop()]
            for name, stamp in entries.items():
                if not selection.admits(parent + name, entries, listed):
                    continue
                if stamp:
                    listed.files[parent + name] = stamp
                else:
                    pending.append(parent + name)
        return listed


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except StoreUnavailableError as error:
        raise UnreachableError(str(error)) from None
