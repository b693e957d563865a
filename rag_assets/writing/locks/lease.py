"""Keeps one writer at a time on S3, by a lease that its holder renews and that another may take once it runs out."""

import threading
import time
import uuid
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, ValidationError

from rag_assets.writing.state import STATE
from rag_runtime.errors import LeaseLostError, StoreUnavailableError
from rag_runtime.store.s3_files import S3Files, Version

LOCK = "rag-store.lock"
RENEWALS_A_TERM = 4
TRUSTED_SHARE = 0.5  # of a term. The rest is for the request that follows a check.

# After "abandoned", as after a lease that ran out, a write of its holder's may still be on its way.
State = Literal["held", "released", "abandoned"]


class LeaseRecord(BaseModel):
    holder: str = "another writer"
    token: str = ""
    seconds: float = 0
    renewal: int = 0  # an ETag is a hash of the content, so no two writes may be alike
    state: State = "abandoned"


def record_of(version: Version) -> LeaseRecord:
    try:
        return LeaseRecord.model_validate_json(version.data)
    except ValidationError:  # a store that was copied from a folder has an empty file here
        return LeaseRecord()


def is_running(version: Version | None) -> bool:
    return version is not None and (record := record_of(version)).state == "held" and version.age <= record.seconds


class Lease:
    def __init__(self, files: S3Files, holder: str, seconds: float) -> None:
        self.files = files
        self.is_settled = True  # no write, of this holder or an earlier one, can still arrive
        self._record = LeaseRecord(holder=holder, token=uuid.uuid4().hex, seconds=seconds)
        self._etag: str | None = None
        self._renewed_at = (0.0, 0.0)
        self._is_lost = False
        self._writing = threading.Lock()
        self._ended = threading.Event()

    def try_to_take(self) -> bool:
        found = self.files.version(LOCK)
        if is_running(found):
            return False
        self._etag = found.etag if found else None
        # In a store that has been written to, a missing lease was deleted by hand, perhaps from under its holder.
        is_settled = record_of(found).state == "released" if found else not self.files.exists(STATE)
        if not self._write("held"):
            return False
        self.is_settled = is_settled
        threading.Thread(target=self._keep_renewing, daemon=True).start()
        return True

    def check(self) -> None:
        """Costs no request while renewals are getting through."""
        # The monotonic clock stands still while a machine sleeps, and the other one may be set back.
        elapsed = max(time.monotonic() - self._renewed_at[0], time.time() - self._renewed_at[1])
        if self._is_lost or elapsed > TRUSTED_SHARE * self._record.seconds:
            self.renew()

    def renew(self) -> None:
        """Proves that nobody has held the store since this writer took it. A lease that ran out unnoticed goes on."""
        with self._writing:
            if self._is_lost or self._ended.is_set() or not self._write("held"):
                raise self.lost()

    def lost(self) -> LeaseLostError:
        self._is_lost = True
        return LeaseLostError(
            f"This run lost its lease on the store {self.files} to another writer, and has stopped. Run it again. "
            f"If pauses of over {self._record.seconds:g} s are usual here, raise RAG_LEASE_SECONDS."
        )

    def release(self) -> None:
        self._ended.set()
        with self._writing, suppress(StoreUnavailableError):  # then it runs out
            self._write("released" if self.is_settled and not self._is_lost else "abandoned")

    def _keep_renewing(self) -> None:
        with suppress(LeaseLostError):
            while not self._ended.wait(self._record.seconds / RENEWALS_A_TERM):
                with suppress(StoreUnavailableError):
                    self.renew()

    def _write(self, state: State) -> bool:
        while True:
            self._record.state, self._record.renewal = state, self._record.renewal + 1
            sent_at = time.monotonic(), time.time()
            if etag := self.files.replace(LOCK, self._record.model_dump_json(indent=1).encode(), self._etag):
                self._etag, self._renewed_at = etag, sent_at
                return True
            found = self.files.version(LOCK)
            if found is None or found.etag == self._etag or record_of(found).token != self._record.token:
                return False
            self._etag = found.etag  # an earlier renewal arrived, though it seemed to fail
