"""Keeps on this machine the models of stores on S3, so that a reader downloads each once."""

import hashlib
from contextlib import suppress

from platformdirs import user_cache_path

from rag_runtime.errors import RagError, StoreUnavailableError
from rag_runtime.store.local_files import LocalFiles
from rag_runtime.store.s3_files import S3Files


def cached_read(files: S3Files, name: str) -> bytes | None:
    """`name` holds the model's fingerprint. An entry has a line each for a checksum and the ETag, then the file."""
    cache = LocalFiles(user_cache_path("rag-assets") / "downloaded")
    entry = hashlib.sha256(name.encode()).hexdigest()  # a manifest must not choose a path on this machine
    if kept := _intact(cache, entry):
        etag, data = kept
        current = None
        with suppress(StoreUnavailableError):
            current = files.etag(name)
        if current in (None, etag):  # another one shows that `--rebuild` has replaced a damaged file
            return data
    version = files.version(name)
    if version is None:
        return None
    with suppress(OSError):  # without room or permission, each start downloads it
        cache.write(entry, b"\n".join([_checksum(version.data), version.etag.encode(), version.data]))
    return version.data


def _intact(cache: LocalFiles, entry: str) -> tuple[str, bytes] | None:
    with suppress(RagError, ValueError):
        checksum, etag, data = (cache.read(entry) or b"").split(b"\n", 2)
        if checksum == _checksum(data):
            return etag.decode(), data
    return None


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()
