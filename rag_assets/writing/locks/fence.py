"""Keeps a writer that has lost its lease from changing the pointer or the notes, however late its request arrives.

Each write names the ETag that the record had at a time when the lease was still the writer's, and whoever takes over
a lease changes those ETags before reading anything.
"""

import json
import uuid

from rag_assets.writing.locks.lease import Lease
from rag_assets.writing.state import STATE
from rag_runtime.store.reader import POINTER, STAMP


class Fence:
    def __init__(self, lease: Lease) -> None:
        self.lease = lease
        self._etags: dict[str, str | None] = {}

    def shut_out_earlier_writers(self) -> None:
        if self.lease.is_settled:
            return
        for name in (POINTER, STATE):
            # A record that is missing gets a bare stamp, or a late first write would still find its place free.
            while not self._replace(name, self._read_under_lease(name) or b"{}"):
                pass  # the late write came first, and so counts as made before the takeover
        self.lease.is_settled = True

    def write(self, name: str, data: bytes) -> None:
        if name in self._etags:
            self.lease.check()
        else:
            self._read_under_lease(name)
        was_settled, self.lease.is_settled = self.lease.is_settled, False
        if not self._replace(name, data):
            raise self.lease.lost()
        self.lease.is_settled = was_settled

    def _read_under_lease(self, name: str) -> bytes | None:
        found = self.lease.files.version(name)
        self.lease.renew()  # after the read, to show that it did not see a later holder's record
        self._etags[name] = found.etag if found else None
        return found.data if found else None

    def _replace(self, name: str, data: bytes) -> bool:
        # If this fails with no answer, the ETag is unknown, and the next write asks for it.
        if etag := self.lease.files.replace(name, _stamped(data), self._etags.pop(name)):
            self._etags[name] = etag
        return etag is not None


def _stamped(data: bytes) -> bytes:
    """Equal contents would have equal ETags, so a rollback could bring back the one that a stale writer holds."""
    stamp = uuid.uuid4().hex
    try:
        return json.dumps(json.loads(data) | {STAMP: stamp}, indent=1).encode()
    except (ValueError, TypeError):  # a damaged record stays damaged, for `--rebuild` to repair
        return data + stamp.encode()
