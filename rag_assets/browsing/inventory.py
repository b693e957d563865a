"""Lists every file of a release: indexed, warned about or failed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal, get_args

from rag_runtime import Index, RagError
from rag_runtime.document import FieldValue
from rag_runtime.retrieval.filters import Fields, Where

State = Literal["failed", "warned", "indexed"]


@dataclass(frozen=True)
class File:
    document: str
    state: State
    title: str
    reasons: list[str]  # why it is not indexed, or the warnings on it
    metadata: dict[str, FieldValue]


def inventory(index: Index) -> list[File]:
    """Returns the files in the order of their paths. A failed one has only the fields that its path gives."""
    documents, failures = index.with_release(lambda pinned: (pinned.documents(), pinned.failures()))
    files = [
        File(one.document, "warned" if one.warnings else "indexed", one.title, one.warnings, one.metadata)
        for one in documents
    ]
    formats = {PurePosixPath(one.document).suffix.lower(): one.metadata["format"] for one in documents}
    for note in failures:
        path = PurePosixPath(note.document)
        kind = formats.get(path.suffix.lower(), path.suffix[1:].lower())
        fields = {"path": note.document, "folder": "/".join(path.parts[:-1]), "format": kind}
        files.append(File(note.document, "failed", "", [note.reason], fields))
    return sorted(files, key=lambda file: file.document)


def matching(files: Sequence[File], where: Where | None) -> list[File]:
    """Returns those that meet the conditions, which may also test `state`."""
    asked = (where or {}).get("state", {}).get("in", ())
    if unknown := [
        one for one in asked if one not in get_args(State) and all(one != file.metadata.get("state") for file in files)
    ]:
        raise RagError(f"There is no state {unknown[0]!r}. The states are {', '.join(get_args(State))}.")
    if not files:
        return []
    chosen = Fields([{"state": file.state} | file.metadata for file in files]).matching(where or {})
    return [file for file, is_chosen in zip(files, chosen, strict=True) if is_chosen]


def tally(files: Sequence[File]) -> str:
    states = Counter(file.state for file in files)
    return (
        f"{len(files) - states['failed']:,} indexed ({states['warned']:,} with warnings), {states['failed']:,} failed"
    )
