"""Locks a store in a folder. The operating system frees the lock when its holder dies."""

from filelock import FileLock, Timeout

from rag_assets.writing.full_disk import unless_full
from rag_assets.writing.locks.lease import LOCK
from rag_runtime.store.local_files import LocalFiles

HOLDER = "work/writer.txt"


class LocalLock:
    def __init__(self, files: LocalFiles) -> None:
        self._files = files
        self._lock = FileLock(files.root / LOCK, is_singleton=True, preserve_lock_file=True)

    @property
    def is_mine(self) -> bool:
        return self._lock.is_locked

    def acquire(self, holder: str, timeout: float) -> bool:
        try:
            self._lock.acquire(timeout=timeout)
        except Timeout:
            return False
        try:
            with unless_full():  # `rag prune` must get the lock to make room
                self._files.write(HOLDER, holder.encode())
        except BaseException:
            self._lock.release()
            raise
        return True

    def release(self) -> None:
        try:
            self._files.remove([HOLDER])
        finally:
            self._lock.release()

    def check(self) -> None:
        """This lock cannot be lost."""

    confirm = check

    def write_record(self, name: str, data: bytes) -> None:
        self._files.write(name, data)

    def is_held(self) -> bool:
        if not self._files.exists(HOLDER):
            return False
        try:
            with self._lock.acquire(timeout=0):
                return self._lock.lock_counter > 1
        except Timeout:
            return True

    def holder(self) -> str | None:
        return (self._files.read(HOLDER) or b"").decode() or None
