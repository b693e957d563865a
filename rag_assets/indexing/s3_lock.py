"""The writers' lock of a store on S3."""

import threading
import time

from rag_assets.indexing.fence import Fence
from rag_assets.indexing.lease import LOCK, Lease, is_running, record_of
from rag_assets.indexing.probe import require_conditional_writes
from rag_assets.settings import RunSettings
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
