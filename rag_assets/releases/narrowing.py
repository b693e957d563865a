"""Works out who may read an earlier release's documents, so that a rollback never opens one more widely."""

from collections.abc import Sequence
from contextlib import suppress

from rag_runtime.errors import StoreReadError
from rag_runtime.store.access import Requirements, as_exception, requirements
from rag_runtime.store.manifest import Access, Contents
from rag_runtime.store.reader import Store


def access_after_rollback(store: Store, target: Contents, later: Sequence[Contents]) -> Access:
    """Returns the rules to serve the target under. `later` holds the kept releases after it, newest first.

    A file that is unchanged in the newest release has its readers there. Any other may hold what has since been cut
    out, moved away or closed, so its readers must pass the rules of all of these releases, wherever its bytes lay.
    """
    if not later or not any(one.access for one in (target, *later)):
        return target.access
    hashes = [_hashes(store, one) for one in later]
    holders: dict[str, set[frozenset[str]]] = {}
    for contents, own in zip(later, hashes, strict=True):
        for document, sha256 in own.items():
            holders.setdefault(sha256 or "", set()).update(requirements(contents.access, document) if sha256 else ())
    exceptions = dict(target.access.exceptions)
    for row in store.read(target.documents, ["document", "sha256"]).to_pylist():
        document, sha256 = row["document"], row["sha256"]
        before, paths = requirements(target.access, document), [_path_in(one, target, document) for one in later]
        needed: list[Requirements] = [
            requirements(one.access, path) if path else frozenset() for one, path in zip(later, paths, strict=True)
        ]
        is_unchanged = hashes[0].get(paths[0], "") == sha256
        after = needed[0] if is_unchanged else before.union(*needed, holders.get(sha256, ()))
        if after != before:
            exceptions[document] = as_exception(after)
    return Access(rules=target.access.rules, exceptions=exceptions)


def _hashes(store: Store, contents: Contents) -> dict[str, str | None]:
    with suppress(StoreReadError):  # damage may be the reason for the rollback, and then no file counts as unchanged
        return dict(zip(*store.read(contents.documents, ["document", "sha256"]).to_pydict().values(), strict=True))
    return {}


def _path_in(other: Contents, target: Contents, document: str) -> str:
    """Returns the document's path in another release, or "" if that lacks its source."""
    location, name = target.origin(document)
    if not other.sources:
        return name if not target.sources or location == other.folder else ""
    source = next((source for source, own in other.sources.items() if own == location), None)
    source = source or (document.partition("/")[0] if target.sources else None)
    return f"{source}/{name}" if source in other.sources else ""
