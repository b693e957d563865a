"""Keeps LanceDB's indexes on a large store's tables, at a cost that follows the rows changed.

LanceDB searches new rows without an index, so a small update leaves the indexes as they are.
"""

from math import isqrt
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rag_assets import progress
from rag_assets.stages.recall import finds_enough, tuned
from rag_assets.writing.writer import Writer
from rag_runtime.store.manifest import SearchIndex, TableRef
from rag_runtime.store.reader import Store
from rag_runtime.store.schemas import VOCABULARY
from rag_runtime.store.searching import DISTANCE

MOST_UNINDEXED_ROWS = 2000
RETRAINED_AT_SHARE = 0.1
INDEXING_MEGABYTES = 256
ATTEMPTS = 3  # training is random


def index_vectors(writer: Writer, chunker: str, *, is_large: bool) -> TableRef:
    role = f"dense_{chunker}"
    ref, need = _need(writer, role, is_large)
    if need is None and (ref.index is None or finds_enough(ref.index)):
        return ref
    from lancedb.index import IvfRq, IvfSq

    table = writer.reopen(role)
    if need == "drop":
        table.drop_index()
        return table.finish(ref.fingerprint)
    progress.note(f"Indexing {ref.rows:,} vectors ({chunker}).")
    partitions = max(1, min(isqrt(ref.rows), ref.rows // 256))
    kind = IvfSq if table.schema.field("vector").type.list_size % 8 else IvfRq  # RaBitQ packs whole bytes
    for attempt in range(ATTEMPTS):
        if need == "refresh" and not attempt:
            table.refresh_index()
        else:
            table.train_index("vector", kind(DISTANCE, partitions, max_iterations=10, sample_rate=64))
        if finds_enough(index := tuned(writer.store, table.now(), partitions)):
            break
    return table.finish(ref.fingerprint, index)


def index_terms(writer: Writer, chunker: str, *, is_large: bool) -> TableRef:
    role, counts = f"sparse_{chunker}", f"vocabulary_{chunker}"
    ref, need = _need(writer, role, is_large)
    if not is_large and counts in writer.state.tables:
        del writer.state.tables[counts]
        writer.save()
    if is_large and (need == "train" or not writer.current(counts)):
        vocabulary = writer.edit(counts, VOCABULARY, fresh=True)
        vocabulary.append(count_terms(writer.store, ref))
        vocabulary.finish(ref.fingerprint)
    elif is_large and not writer.current(counts, ref.fingerprint):
        writer.reopen(counts).finish(ref.fingerprint)
    if need is None:
        return ref
    from lancedb.index import FTS

    table = writer.reopen(role)
    if need == "drop":
        table.drop_index()
        return table.finish(ref.fingerprint)
    progress.note(f"Indexing the keywords of {ref.rows:,} chunks ({chunker}).")
    if need == "train":
        as_stored = FTS(
            base_tokenizer="whitespace",
            max_token_length=None,
            lower_case=False,
            stem=False,
            remove_stop_words=False,
            ascii_folding=False,
            memory_limit=INDEXING_MEGABYTES,
        )
        table.train_index("terms", as_stored)
    else:
        table.refresh_index()
    return table.finish(ref.fingerprint, SearchIndex())


def _need(writer: Writer, role: str, is_large: bool) -> tuple[TableRef, Literal["train", "refresh", "drop"] | None]:
    work = writer.state.tables[role]
    ref = work.finished
    assert ref is not None
    if not is_large:
        return ref, "drop" if ref.index else None
    if ref.index is None or work.changes > RETRAINED_AT_SHARE * ref.rows:
        return ref, "train"
    is_due = work.changes - ref.index.changes > MOST_UNINDEXED_ROWS or writer.reopen(role).is_untidy
    return ref, "refresh" if is_due else None


MOST_TERMS = 200_000
MOST_COUNTED = 2_000_000  # past this, the rarest so far are forgotten
ROWS_AT_ONCE = 32_768
_COUNTS = ("holders", "occurrences")


def count_terms(store: Store, sparse: TableRef) -> pa.Table:
    parts: list[pa.Table] = []
    for batch in store.batches(sparse, ["terms"], ROWS_AT_ONCE):
        terms = batch["terms"].flatten().dictionary_encode()
        codes, size = terms.indices.to_numpy().astype(np.int64), len(terms.dictionary)
        pairs = np.sort(codes << 32 | pc.list_parent_indices(batch["terms"]).to_numpy())
        holders = np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] >> 32, minlength=size)
        parts.append(pa.table([terms.dictionary, holders, np.bincount(codes, minlength=size)], ["term", *_COUNTS]))
        if sum(map(len, parts)) > MOST_COUNTED:
            parts = [_commonest(parts, MOST_COUNTED // 2)]
    counts = _commonest(parts, MOST_TERMS)
    shares = [counts[name].to_numpy() / sparse.rows for name in _COUNTS]
    return pa.table([counts["term"], *shares], schema=VOCABULARY)


def _commonest(parts: list[pa.Table], count: int) -> pa.Table:
    sums = pa.concat_tables(parts).group_by("term").aggregate([(name, "sum") for name in _COUNTS])
    sums = sums.rename_columns([name.removesuffix("_sum") for name in sums.column_names]).select(["term", *_COUNTS])
    return sums.sort_by([("holders", "descending"), ("term", "ascending")]).slice(0, count)
