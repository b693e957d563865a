"""Compares the served documents with the folder, without changing the store."""

from contextlib import suppress
from pathlib import Path

from rag_assets.indexing.folder import list_folder
from rag_assets.indexing.scan import hash_file
from rag_assets.indexing.state import read_state
from rag_runtime.store.manifest import Contents
from rag_runtime.store.reader import Store


def outdated_documents(store: Store, contents: Contents) -> list[str]:
    """Returns the files in the release that have been deleted, ignored or edited since. It needs the folder."""
    root, listing = Path(contents.folder), read_state(store).listing
    folder = list_folder(root, store=store.folder, follow_links=contents.settings.get("follow_links", False))
    if listing and listing.signature == folder.signature():
        return []

    def is_outdated(document: str, sha256: str | None) -> bool:
        if document not in folder.files:
            return document not in folder.skipped and document not in folder.inaccessible
        with suppress(OSError):
            return sha256 is not None and hash_file(root / document) != sha256
        return False

    rows = store.read(contents.documents, ["document", "sha256"]).to_pylist()
    return sorted(row["document"] for row in rows if is_outdated(**row))
