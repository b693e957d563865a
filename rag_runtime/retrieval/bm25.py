"""BM25 over the stored terms of one release's chunks, so that its statistics never count a deleted one."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from rag_runtime.inference.session import Floats

Rows = NDArray[np.intp]

K1 = 1.2
B = 0.75
REMEMBERED_TERMS = 256


def rarity(holders: ArrayLike, total: ArrayLike) -> Floats:
    """Lucene's inverse document frequency, which stays positive in a folder of two or three files."""
    count = np.asarray(holders, np.float32)
    values: Floats = np.log1p((np.asarray(total, np.float32) - count + 0.5) / (count + 0.5))
    return values


class Statistics(NamedTuple):
    """Of a whole table, for scoring a few of its rows."""

    rows: int
    mean_length: float
    shares: Mapping[str, float]  # of the rows that hold each common term


def _saturation(lengths: NDArray[np.int32], length_weight: float, whole: Statistics | None) -> Floats:
    relative_lengths = lengths / whole.mean_length if whole else lengths * (len(lengths) / max(1, int(lengths.sum())))
    saturation: Floats = (K1 * (1 - length_weight + length_weight * relative_lengths)).astype(np.float32)
    return saturation


class Bm25:
    def __init__(self, terms: pa.ListArray, length_weight: float = B, whole: Statistics | None = None) -> None:
        self._whole = whole
        encoded = terms.flatten().dictionary_encode()
        self._columns = {term: column for column, term in enumerate(encoded.dictionary.to_pylist())}
        lengths = pc.list_value_length(terms).to_numpy()
        rows = np.repeat(np.arange(len(terms), dtype=np.int32), lengths)
        postings, counts = np.unique(encoded.indices.to_numpy().astype(np.int64) << 32 | rows, return_counts=True)
        self._rows, self._counts = postings.astype(np.int32), counts.astype(np.float32)
        self._first_postings = np.searchsorted(postings, np.arange(len(self._columns) + 1) << 32)
        self._lengths, self._saturation = lengths, _saturation(lengths, length_weight, whole)

    def __len__(self) -> int:
        return len(self._saturation)

    @property
    def terms(self) -> Collection[str]:
        """Gives every term that a row may hold."""
        return self._columns.keys()

    @cached_property
    def figure_shares(self) -> Floats:
        """Gives the share of each row's characters that are in numbers other than years."""
        terms = pa.array(list(self._columns), pa.string())
        is_number, is_year = (
            pc.match_substring_regex(terms, pattern).to_numpy(zero_copy_only=False)
            for pattern in (r"^[\d.]+$", r"^(19|20)\d\d$")
        )
        lengths, holders = pc.utf8_length(terms).to_numpy(), np.diff(self._first_postings)
        figures, whole = (
            np.bincount(self._rows, np.repeat(sizes, holders) * self._counts, len(self))
            for sizes in (lengths * (is_number & ~is_year), lengths)
        )
        shares: Floats = (figures / np.maximum(whole, 1)).astype(np.float32)
        return shares

    def holders(self, term: str) -> Rows:
        """The rows that hold the term, ascending."""
        return self._postings(term)[0]

    def rarity(self, term: str) -> float:
        rows, holders = len(self), float(len(self.holders(term)))
        if self._whole:  # a term that it does not list is rare or new, so its holders are the ones that were found
            rows, holders = self._whole.rows, max(holders, self._whole.shares.get(term, 0) * self._whole.rows)
        return math.log1p((rows - holders + 0.5) / (holders + 0.5))

    def scores(self, query: Sequence[str]) -> Floats:
        scores = np.zeros(len(self), np.float32)
        for term, repeats in Counter(query).items():
            rows, counts = self._postings(term)
            scores[rows] += repeats * self.rarity(term) * self.saturated(counts, rows)
        return scores

    def saturated(self, counts: Floats, rows: Rows) -> Floats:
        """BM25's weight for that many occurrences in those rows, which run along the last axis."""
        weights: Floats = counts * (K1 + 1) / (counts + self._saturation[rows])
        return weights

    def occurrences(self, term: str, rows: Rows) -> Floats:
        """How often each of the rows holds a term that the index has."""
        holders, held = self._postings(term)
        at = np.minimum(np.searchsorted(holders, rows.astype(holders.dtype)), len(holders) - 1)
        counts: Floats = held[at] * (holders[at] == rows)
        return counts

    def _postings(self, term: str) -> tuple[Rows, Floats]:
        """Returns the rows that hold the term, and how often each does."""
        column = self._columns.get(term)
        span = slice(0, 0) if column is None else slice(*self._first_postings[column : column + 2].tolist())
        return cast(Rows, self._rows[span]), self._counts[span]


class Bm25Subset(Bm25):
    """Scores some of another index's rows exactly as an index of them alone would, without copying its postings."""

    def __init__(self, parent: Bm25, rows: Rows) -> None:
        self._whole, self._columns = None, parent._columns
        self._saturation = _saturation(parent._lengths[rows], B, None)
        self._parent, self._parents_rows = parent, rows
        own_rows = np.full(len(parent), -1, np.int32)
        own_rows[rows] = np.arange(len(rows))

        @lru_cache(REMEMBERED_TERMS)
        def postings(term: str) -> tuple[Rows, Floats]:
            holders, counts = parent._postings(term)
            own = own_rows[holders]
            return cast(Rows, own[own >= 0]), counts[own >= 0]

        self._own_postings = postings

    @cached_property
    def figure_shares(self) -> Floats:
        return self._parent.figure_shares[self._parents_rows]

    def _postings(self, term: str) -> tuple[Rows, Floats]:
        return self._own_postings(term)
