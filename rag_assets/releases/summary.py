"""Counts what one run of `rag index` did."""

from dataclasses import dataclass

from rag_runtime.errors import StoreReadError
from rag_runtime.store.manifest import Contents, Release
from rag_runtime.store.reader import Store
from rag_runtime.store.status import Note, notes


@dataclass(frozen=True)
class Summary:
    release: str
    published: bool
    parsed: int
    embedded: int
    documents: dict[str, int]
    failures: list[Note]
    warnings: list[Note]
    overrides: list[str]
    rejection: str | None = None  # why the settings that were asked for are not served


def summarise(store: Store, before: Release | None, parsed: int, embedded: int, overrides: list[str]) -> Summary:
    after = store.release(store.published().current)
    counts = _changes(store, before.contents if before else None, after.contents)
    published = before is None or before.id != after.id
    return Summary(after.id, published, parsed, embedded, counts, *notes(store, after.contents), overrides)


def _changes(store: Store, before: Contents | None, after: Contents) -> dict[str, int]:
    added = changed = removed = 0
    if before is None or before.snapshot != after.snapshot:
        new = _versions(store, after)
        try:
            old = {name: version for name, version in _versions(store, before).items() if version} if before else {}
        except StoreReadError:  # which is what the run repaired
            old = {}
        added = sum(version is not None and name not in old for name, version in new.items())
        changed = sum(version is not None and old.get(name, version) != version for name, version in new.items())
        removed = len(old.keys() - new.keys())
    unchanged = after.indexed - added - changed
    return {"added": added, "changed": changed, "removed": removed, "unchanged": unchanged, "failed": after.failed}


def _versions(store: Store, contents: Contents) -> dict[str, tuple[str, ...] | None]:
    rows = store.read(contents.documents, ["document", "sha256", "digest", "metadata"]).to_pylist()
    return {row["document"]: (row["sha256"], row["digest"], row["metadata"]) if row["digest"] else None for row in rows}
