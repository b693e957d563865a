"""Finds out whether an S3 server honours conditional writes. One that does not loses commits without an error."""

import uuid
from contextlib import suppress

from rag_runtime.errors import RagError, StoreUnavailableError
from rag_runtime.store.s3_files import S3Files

_passed: set[tuple[str, str]] = set()


def require_conditional_writes(files: S3Files) -> None:
    """Once in a process, and not once for a store, which may be copied to another server."""
    if (bucket := (files.server, files.bucket)) in _passed:
        return
    name = f".probe-{uuid.uuid4().hex}"
    try:
        header = _broken_header(files, name)
    finally:
        with suppress(StoreUnavailableError):
            files.remove([name])
    if header:
        raise RagError(
            f"The S3 server {files.server} does not honour conditional writes ({header}), so two writers could "
            f"damage the store {files}. Nothing was written. Upgrade the server, or use one that supports them."
        )
    _passed.add(bucket)


def _broken_header(files: S3Files, name: str) -> str | None:
    first = files.replace(name, b"created", None)
    if not first or files.replace(name, b"created twice", None):
        return "If-None-Match"
    if not files.replace(name, b"replaced", first) or files.replace(name, b"replaced twice", first):
        return "If-Match"
    return None
