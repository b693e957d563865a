"""Finds what each listed file holds, by its hash."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from rag_assets.parsing.contract import ParseOptions, access_problem
from rag_assets.parsing.decoding import decode
from rag_assets.parsing.fields import LONGEST_SOURCE, read_fields
from rag_assets.parsing.formats import UNSUPPORTED, format_of
from rag_assets.sources.contract import Listed
from rag_assets.sources.fetching import Files
from rag_assets.sources.selection import SIDECAR_SUFFIXES
from rag_runtime.document import FieldValue
from rag_runtime.errors import RagError
from rag_runtime.store.manifest import Access

Hashes = dict[str, list[int | str]]  # a file's stamp, followed by its SHA-256 or, for a remote sidecar, its text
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
    access: Access
    hashes: Hashes = field(default_factory=dict)  # those worth remembering


def scan(listed: Listed, remembered: Hashes, files: Files) -> Scan:
    """Hashes the files. One whose stamp is as `remembered` is neither read nor downloaded."""
    started = time.time_ns()
    found = Scan(listed.signature(), {}, dict(listed.skipped), dict(listed.inaccessible), listed.access)
    sidecars, documents = _sidecars(listed), []
    in_use = set(sidecars.values())
    for name, (size, *_) in listed.files.items():
        if name not in in_use and (reason := _why_skipped(name, size)):
            found.skipped[name] = reason
        elif name not in in_use:
            documents.append(name)
    known = {name: str(value[-1]) for name, value in remembered.items() if tuple(value[:-1]) == listed.files.get(name)}
    failed = files.fetch([name for name in (*documents, *in_use) if name not in known])

    def recalled(name: str, read: Callable[[Path], str], *, is_costly: bool) -> str:
        value, stamp = known[name] if name in known else read(files.path(name)), listed.files[name]
        if (is_costly or files.is_remote(name)) and stamp[2] < started - SETTLED_NANOSECONDS:
            found.hashes[name] = [*stamp, value]
        return value

    for name in documents:
        (size, modified, *_), sidecar = listed.files[name], sidecars.get(name)
        if problem := failed.get(name) or failed.get(sidecar or ""):
            found.inaccessible[name] = problem
            continue
        try:
            is_costly = size >= SMALLEST_REMEMBERED or len(listed.files) > MANY_FILES
            file = File(recalled(name, hash_file, is_costly=is_costly), size, modified)
            found.files[name] = (
                _with_sidecar(file, sidecar, recalled(sidecar, _opening, is_costly=False)) if sidecar else file
            )
        except OSError as error:  # also if it has just gone: saving a file often removes it for an instant
            found.inaccessible[name] = access_problem(error)
    return found


def _sidecars(listed: Listed) -> dict[str, str]:
    """Returns the path of each document's sidecar."""
    sidecars: dict[str, str] = {}
    for name in listed.files:
        for suffix in SIDECAR_SUFFIXES:
            if name.lower().endswith(suffix) and name[: -len(suffix)] in listed.files:
                sidecars.setdefault(name[: -len(suffix)], name)
    return sidecars


def _why_skipped(name: str, size: int) -> str | None:
    if (kind := format_of(name)) is None:
        return UNSUPPORTED
    if name.lower().endswith(SIDECAR_SUFFIXES) and format_of(name.rsplit(".", 2)[0]):
        return "It is the sidecar of a file that is not indexed, or that has another. Remove it."
    return kind.too_large(size)


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _opening(path: Path) -> str:
    """Returns as many bytes as a sidecar may have, one to a character, so that JSON can hold them."""
    with path.open("rb") as sidecar:
        return sidecar.read(4 * LONGEST_SOURCE + 4).decode("latin-1")


def _with_sidecar(file: File, name: str, opening: str) -> File:
    try:
        fields = read_fields(decode(opening.encode("latin-1"), ParseOptions()), is_json=name.lower().endswith(".json"))
        if fields is None:
            raise ValueError("it must map names to values")
    except (ValueError, RagError) as error:
        return replace(file, warnings=(f"Its sidecar {name.rpartition('/')[2]} was not used: {error}.",))
    return replace(file, fields=fields)
