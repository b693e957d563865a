"""A browser cannot open an s3:// URL, so the report of such a store is copied to this machine."""

from contextlib import suppress

from platformdirs import user_cache_path

from rag_assets.indexing.fingerprints import fingerprint
from rag_runtime.store.local_files import LocalFiles
from rag_runtime.store.reader import REPORTS, Store

_FILES = ("report.html", "cells.csv", "questions.csv")


def copy_report(store: Store) -> str | None:
    """Returns the path of the page's copy, if one was needed and could be made."""
    if store.folder:
        return None
    copies = _copies(store)
    with suppress(OSError):
        for name in _FILES:
            if data := store.files.read(f"{REPORTS}/{name}"):
                copies.write(name, data)
        return copies.address(_FILES[0])
    return None


def erase_report_copy(store: Store) -> None:
    if not store.folder:
        _copies(store).remove("")


def _copies(store: Store) -> LocalFiles:
    return LocalFiles(user_cache_path("rag-assets") / "reports" / fingerprint(str(store)))
