"""Locks a store on S3, on a server that is first seen to honour conditional writes."""

import threading
import time
import uuid
from contextlib import suppress

from rag_assets.settings import RunSettings
from rag_assets.writing.locks.fence import Fence
from rag_assets.writing.locks.lease import LOCK, Lease, is_running, record_of
from rag_runtime.errors import RagError, StoreUnavailableError
from rag_runtime.store.s3_files import S3Files

POLL_SECONDS = 1.0
_fences: dict[tuple[int, str], Fence] = {}


class S3Lock:
    """All that are made for one location in one thread are the same lock."""

    def __init__(self, files: S3Files) -> None:
        self._files = files
        self._key = threading.get_ident(), str(files)

    @property
    def is_mine(self) -> bool:
        return self._key in _fences

    def acquire(self, holder: str, timeout: float) -> bool:
        require_conditional_writes(self._files)
        lease, deadline = Lease(self._files, holder, RunSettings.load().lease_seconds), time.monotonic() + timeout
        while not lease.try_to_take():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            time.sleep(min(POLL_SECONDS, left))
        fence = Fence(lease)
        try:
            fence.shut_out_earlier_writers()
        except BaseException:
            lease.release()
            raise
        _fences[self._key] = fence
        return True

    def release(self) -> None:
        _fences.pop(self._key).lease.release()

    def check(self) -> None:
        self._fence.lease.check()

    def confirm(self) -> None:
        self._fence.lease.renew()

    def write_record(self, name: str, data: bytes) -> None:
        self._fence.write(name, data)

    def is_held(self) -> bool:
        return is_running(self._files.version(LOCK))

    def holder(self) -> str | None:
        found = self._files.version(LOCK)
        if found is None:
            return None
        record = record_of(found)
        return f"{record.holder}, whose lease runs out after {record.seconds:g} s of silence"

    @property
    def _fence(self) -> Fence:
        assert self.is_mine, "Only the thread that holds the store may change it."
        return _fences[self._key]


_passed: set[tuple[str, str]] = set()


def require_conditional_writes(files: S3Files) -> None:
    """Probes the server once in a process, and not once for a store, which may be copied to another."""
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
