"""Holds sets of ids as ranges of consecutive ones. A document's chunks are one range, so they take little room."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ids = NDArray[np.int64]


@dataclass(frozen=True)
class IdRanges:
    """Holds ranges that ascend and do not overlap."""

    firsts: Ids
    stops: Ids

    @classmethod
    def covering(cls, firsts: Ids, stops: Ids) -> "IdRanges":
        """Returns the union of ranges that come in any order."""
        order = np.argsort(firsts, kind="stable")
        firsts, stops = without_overlap(firsts[order], stops[order]), stops[order]
        return cls(firsts[firsts < stops], stops[firsts < stops])

    def __len__(self) -> int:
        return int(self._reached[-1])

    def holds(self, ids: ArrayLike) -> NDArray[np.bool_]:
        return np.searchsorted(self.firsts, ids, "right") > np.searchsorted(self.stops, ids, "right")

    def count_below(self, ids: Ids) -> Ids:
        whole = np.searchsorted(self.stops, ids, "right")
        partial = np.maximum(0, ids - np.append(self.firsts, np.iinfo(np.int64).max)[whole])
        counts: Ids = self._reached[whole] + partial
        return counts

    def without(self, other: "IdRanges") -> "IdRanges":
        edges = np.unique(np.concatenate([self.firsts, self.stops, other.firsts, other.stops]))
        kept = self.holds(edges[:-1]) & ~other.holds(edges[:-1])
        return IdRanges(edges[:-1][kept], edges[1:][kept])

    def between(self, firsts: Ids, stops: Ids) -> Ids:
        """Returns the ids that lie in those ranges."""
        return self.at(IdRanges.covering(self.count_below(firsts), self.count_below(stops)).ids())

    def at(self, places: Ids) -> Ids:
        """Returns the ids that stand at those places, counted from 0."""
        run = np.searchsorted(self._reached, places, "right") - 1
        ids: Ids = self.firsts[run] + (places - self._reached[run])
        return ids

    def ids(self) -> Ids:
        return self.at(np.arange(len(self)))

    def batches(self, size: int) -> Iterator[Ids]:
        total = len(self)
        return (self.at(np.arange(first, min(first + size, total))) for first in range(0, total, size))

    @cached_property
    def _reached(self) -> Ids:
        """Counts how many ids come before each range, and last how many there are."""
        reached: Ids = np.concatenate([[0], np.cumsum(self.stops - self.firsts)])
        return reached


def without_overlap(firsts: Ids, stops: Ids) -> Ids:
    """Where each range starts once the ranges before it have had their part. `firsts` ascend."""
    starts: Ids = np.maximum(firsts, np.concatenate([firsts[:1], np.maximum.accumulate(stops)[:-1]]))
    return starts
