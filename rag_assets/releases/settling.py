"""Decides when a changed folder has been still for long enough to be indexed."""

from dataclasses import dataclass
from typing import Literal

RETRY_SECONDS = 600
# A folder that never stops changing must still be indexed.
LONGEST_SETTLING_SECONDS = 600


@dataclass
class Settling:
    signature: str | None = None
    first_change: float = 0
    last_change: float = 0
    requested: float = 0  # when a run was last started for this signature

    def next_step(self, signature: str, now: float, settle: float) -> Literal["run", "settle", "retry_later"]:
        """Notes the folder's signature, and says what to do about the work that is pending."""
        if signature != self.signature:
            self.first_change = now if self.requested or self.signature is None else self.first_change
            self.signature, self.last_change, self.requested = signature, now, 0
        if now - self.requested < RETRY_SECONDS:
            return "retry_later"
        if now - self.last_change < settle and now - self.first_change < LONGEST_SETTLING_SECONDS:
            return "settle"
        self.requested = now
        return "run"
