"""What a store holds, for people."""

from dataclasses import dataclass

from rag_runtime.store.manifest import Contents
from rag_runtime.store.reader import Store


@dataclass(frozen=True)
class Note:
    document: str
    reason: str


def notes(store: Store, contents: Contents) -> tuple[list[Note], list[Note]]:
    """The files that are not indexed, and the warnings on those that are."""
    if not contents.failed and not contents.warned:
        return [], []
    rows = store.read(contents.documents, ["document", "failure", "warnings"]).sort_by("document").to_pylist()
    return (
        [Note(row["document"], row["failure"]) for row in rows if row["failure"] is not None],
        [Note(row["document"], warning) for row in rows for warning in row["warnings"]],
    )
