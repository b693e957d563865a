"""Keeps LanceDB's indexes on a large store's tables, at a cost that follows the rows changed.

LanceDB searches new rows without an index, so a small update leaves the indexes as they are.
"""

from math import isqrt
from typing import Literal

from rag_assets import progress
from rag_assets.stages.recall import finds_enough, tuned
from rag_assets.writing.writer import Writer
from rag_runtime.store.manifest import SearchIndex, TableRef
from rag_runtime.store.schemas import VOCABULARY
from rag_runtime.store.searching import DISTANCE
from rag_runtime.store.term_counts import count_terms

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
