"""Counts the commonest terms of a large store, or of the part of it that one reader may see."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rag_runtime.store.id_ranges import IdRanges
from rag_runtime.store.manifest import TableRef
from rag_runtime.store.reader import Store
from rag_runtime.store.schemas import VOCABULARY

MOST_TERMS = 200_000
MOST_COUNTED = 2_000_000  # past this, the rarest so far are forgotten
ROWS_AT_ONCE = 32_768
_COUNTS = ("holders", "occurrences")


def count_terms(store: Store, sparse: TableRef, among: IdRanges | None = None) -> pa.Table:
    parts: list[pa.Table] = []
    for batch in store.batches(sparse, ["id", "terms"], ROWS_AT_ONCE):
        batch = batch if among is None else batch.filter(among.holds(batch["id"].to_numpy()))
        terms = batch["terms"].flatten().dictionary_encode()
        codes, size = terms.indices.to_numpy().astype(np.int64), len(terms.dictionary)
        pairs = np.sort(codes << 32 | pc.list_parent_indices(batch["terms"]).to_numpy())
        holders = np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] >> 32, minlength=size)
        parts.append(pa.table([terms.dictionary, holders, np.bincount(codes, minlength=size)], ["term", *_COUNTS]))
        if sum(map(len, parts)) > MOST_COUNTED:
            parts = [_commonest(parts, MOST_COUNTED // 2)]
    counts = _commonest(parts, MOST_TERMS)
    shares = [counts[name].to_numpy() / (sparse.rows if among is None else len(among)) for name in _COUNTS]
    return pa.table([counts["term"], *shares], schema=VOCABULARY)


def _commonest(parts: list[pa.Table], count: int) -> pa.Table:
    sums = pa.concat_tables(parts).group_by("term").aggregate([(name, "sum") for name in _COUNTS])
    sums = sums.rename_columns([name.removesuffix("_sum") for name in sums.column_names]).select(["term", *_COUNTS])
    return sums.sort_by([("holders", "descending"), ("term", "ascending")]).slice(0, count)
