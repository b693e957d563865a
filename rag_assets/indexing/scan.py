"""Finds what each file of the folder holds, by its hash, and whether the folder is the store's own."""

import hashlib
import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from rag_assets.indexing.build import Build
from rag_assets.indexing.folder import Folder, list_folder
from rag_assets.indexing.lock import require_held
from rag_assets.indexing.permissions import limit_readers
from rag_assets.parsing.contract import ParseOptions, access_problem
from rag_assets.parsing.decoding import decode
from rag_assets.parsing.fields import LONGEST_SOURCE, read_fields
from rag_assets.parsing.formats import FORMATS, format_of
from rag_runtime.document import FieldValue
from rag_runtime.errors import RagError

HASHES = "work/hashes.json"
LARGEST_FILE = 1024**3
# Smaller files cost less to hash than to remember, unless there are many.
SMALLEST_REMEMBERED = 256 * 1024
MANY_FILES = 2000
# Within a coarse clock's tick, a second write would leave a file's times as they are.
SETTLED_NANOSECONDS = 2 * 10**9


@dataclass(frozen=True)
class File:
    sha256: str
    size: int
    modified_ns: int
    fields: dict[str, FieldValue] = field(default_factory=dict)  # from its sidecar
    warnings: tuple[str, ...] = ()


@dataclass
class Scan:
    signature: str
    files: dict[str, File]
    skipped: dict[str, str]
    inaccessible: dict[str, str]


def checked_folder(build: Build) -> Folder:
    folder = list_folder(build.folder, store=build.store.folder, follow_links=build.settings.follow_links)
    if build.served and build.served.contents.indexed and folder.is_empty() and not build.request.replace:
        raise RagError(
            f"The documents folder {build.folder} is empty of documents. "
            "If its drive is mounted and the index should be emptied, pass --replace."
        )
    if not (build.served or folder.files or folder.skipped or folder.inaccessible):
        raise RagError(f"The documents folder {build.folder} is empty. Put files in it.")
    is_another = build.served and build.known_folder != str(build.folder)
    if is_another and not build.request.replace and not _has_moved(build, folder):
        raise RagError(
            f"The store {build.store} indexes {build.known_folder}, not {build.folder}. "
            "Name another store with --store, or pass --replace to drop its documents for these."
        )
    return folder


def scan(build: Build) -> Scan:
    started = time.time_ns()
    folder = checked_folder(build)
    limit_readers(build.store, folder.barriers, build.settings.share_with)  # before any name or text is written
    found = Scan(folder.signature(), {}, dict(folder.skipped), dict(folder.inaccessible))
    stored = build.store.files.read(HASHES)
    remembered: dict[str, list[int | str]] = {}
    with suppress(ValueError):
        # Windows has no change time, so there a stamp proves nothing.
        remembered = json.loads(stored) if stored and os.name == "posix" and not build.request.rebuild else {}
    hashes = {}
    sidecars = set(folder.sidecars.values())
    for name, stamp in folder.files.items():
        size, modified, changed, _ = stamp
        if name in sidecars:
            continue
        if format_of(name) is None:
            found.skipped[name] = f"Its format is not supported. These are: {' '.join(FORMATS)}."
        elif size > LARGEST_FILE:
            found.skipped[name] = f"It is larger than the limit of {LARGEST_FILE // 1024**2:,} MB. Split it."
        else:
            known = remembered.get(name, [])
            try:
                sha256 = str(known[-1]) if tuple(known[:-1]) == stamp else hash_file(folder.root / name)
                found.files[name] = _with_sidecar(File(sha256, size, modified), folder, name)
            except OSError as error:  # also if it has just gone: saving a file often removes it for an instant
                found.inaccessible[name] = access_problem(error)
            else:
                is_costly = size >= SMALLEST_REMEMBERED or len(folder.files) > MANY_FILES
                if is_costly and changed < started - SETTLED_NANOSECONDS:
                    hashes[name] = [*stamp, sha256]
    if hashes != remembered:
        require_held(build.store)
        build.store.files.write(HASHES, json.dumps(hashes).encode())
    return found


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _with_sidecar(file: File, folder: Folder, name: str) -> File:
    if name not in folder.sidecars:
        return file
    path = folder.root / folder.sidecars[name]
    with path.open("rb") as sidecar:
        data = sidecar.read(4 * LONGEST_SOURCE + 4)
    try:
        fields = read_fields(decode(data, ParseOptions()), is_json=path.suffix.lower() == ".json")
        if fields is None:
            raise ValueError("it must map names to values")
    except (ValueError, RagError) as error:
        return replace(file, warnings=(f"Its sidecar {path.name} was not used: {error}.",))
    return replace(file, fields=fields)


def _has_moved(build: Build, folder: Folder) -> bool:
    """The old folder is gone, and most of what was indexed from it is in this one."""
    if not build.served or Path(build.served.contents.folder).exists():
        return False
    indexed = set(build.store.read(build.served.contents.documents, ["sha256"])["sha256"].drop_null().to_pylist())
    present = set()
    for name in filter(format_of, folder.files):
        with suppress(OSError):
            present.add(hash_file(folder.root / name))
    return 2 * len(indexed & present) > len(indexed)
