"""Tells a report's files from a user's files of the same names, and copies and erases them."""

import re
from contextlib import suppress

from rag_assets.fingerprints import fingerprint
from rag_assets.sources.permissions import private_cache
from rag_runtime.errors import RagError
from rag_runtime.store.files import StoreFiles
from rag_runtime.store.local_files import LocalFiles
from rag_runtime.store.reader import REPORTS, Store

PAGE, DATA = f"{REPORTS}/report.html", f"{REPORTS}/report.json"
# How each begins, as `export` writes it.
_OPENINGS = {
    "report.html": rb"<!doctype html>.{,400}default-src 'none'.{,200}<title>Evaluation report</title>",
    "cells.csv": rb'\xef\xbb\xbf"chunker","retriever","metric",',
    "questions.csv": rb'\xef\xbb\xbf"chunker","retriever","id","question","answer","documents",',
    "report.json": rb'\{"cells": \[\{"chunker": ',
}


def require_no_foreign_report(files: StoreFiles) -> None:
    for name, is_own in _present(files, REPORTS).items():
        if not is_own:
            raise RagError(
                f"{files.address(name)} is not an earlier report, and the new one would replace it. Move it."
            )


def has_own_report(files: StoreFiles) -> bool:
    present = _present(files, REPORTS)
    return bool(present.get(PAGE) and present.get(DATA))


def copy_report(store: Store) -> str | None:
    """Copies the report of a store on S3 to this machine, for a browser. Returns the page's path if it did."""
    if store.folder:
        return None
    with suppress(OSError):
        copies, folder = _copies(store)
        for name in _OPENINGS:
            if data := store.files.read(f"{REPORTS}/{name}"):
                copies.write(f"{folder}/{name}", data)
        return copies.address(f"{folder}/report.html")
    return None


def erase_reports(store: Store) -> None:
    _erase(store.files, REPORTS)
    if not store.folder:
        with suppress(OSError):  # then no copy was made either
            _erase(*_copies(store))


def _erase(files: StoreFiles, folder: str) -> None:
    files.remove([name for name, is_own in _present(files, folder).items() if is_own])


def _present(files: StoreFiles, folder: str) -> dict[str, bool]:
    """Returns, for each file that has a report's name, whether this product wrote it."""
    found = ((name, files.read(f"{folder}/{name}")) for name in _OPENINGS)
    return {
        f"{folder}/{name}": bool(re.match(_OPENINGS[name], data, re.DOTALL)) for name, data in found if data is not None
    }


def _copies(store: Store) -> tuple[LocalFiles, str]:
    return LocalFiles(private_cache("reports")), fingerprint(str(store))
