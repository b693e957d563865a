"""Finds what each file of the folder holds, by its hash."""

import hashlib
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from rag_assets.parsing.contract import ParseOptions, access_problem
from rag_assets.parsing.decoding import decode
from rag_assets.parsing.fields import LONGEST_SOURCE, read_fields
from rag_assets.parsing.formats import UNSUPPORTED, format_of
from rag_assets.sources.folder import SIDECAR_SUFFIXES, Folder
from rag_runtime.document import FieldValue
from rag_runtime.errors import RagError

Hashes = dict[str, list[int | str]]  # a file's stamp, followed by its SHA-256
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
    hashes: Hashes = field(default_factory=dict)  # those worth remembering


def scan(folder: Folder, remembered: Hashes) -> Scan:
    """Hashes the files, except those whose stamps are as `remembered`."""
    started = time.time_ns()
    found = Scan(folder.signature(), {}, dict(folder.skipped), dict(folder.inaccessible))
    sidecars = set(folder.sidecars.values())
    for name, stamp in folder.files.items():
        size, modified, changed, _ = stamp
        if name in sidecars:
            continue
        if (kind := format_of(name)) is None:
            found.skipped[name] = UNSUPPORTED
        elif name.lower().endswith(SIDECAR_SUFFIXES) and format_of(name.rsplit(".", 2)[0]):
            found.skipped[name] = "It is the sidecar of a file that is not indexed, or that has another. Remove it."
        elif reason := kind.too_large(size):
            found.skipped[name] = reason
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
                    found.hashes[name] = [*stamp, sha256]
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
