"""Checks what must hold of a table before a release may name it."""

from math import ceil

import numpy as np

from rag_assets.settings import BuildSettings
from rag_assets.stages.chunks import documents_by_source, with_texts
from rag_assets.stages.recall import LEAST_RECALL, VECTORS_AT_ONCE, finds_enough
from rag_assets.stages.upstream import Upstream, current_chunks, upstream
from rag_assets.writing.writer import Writer
from rag_runtime.errors import RagError
from rag_runtime.store.id_ranges import IdRanges
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.manifest import SearchIndex, TableRef
from rag_runtime.store.reader import REPAIR, Store
from rag_runtime.store.sources import limits

STAGE_ASSETS = {"chunks": "chunks", "dense": "dense_index"} | dict.fromkeys(
    ("sparse", "splade", "vocabulary"), "sparse_index"
)
RECALL = "ann_recall"
_MISSED = "nearest chunks missed, of 100"
_ONE_ROW_A_CHUNK = {"one_row_a_chunk": ("duplicate rows", "orphaned rows", "chunks without a row")}
# The faults that each stage's checks look for.
CHECKS: dict[str, dict[str, tuple[str, ...]]] = {
    "chunks": {
        "spans_match": ("chunks that do not match their span", "documents with text in no chunk"),
        "no_duplicates_or_orphans": ("duplicate rows", "deleted documents that still have chunks"),
    },
    "dense": {"finite_vectors": ("vectors that are not finite",), RECALL: (_MISSED,), **_ONE_ROW_A_CHUNK},
    "sparse": {**_ONE_ROW_A_CHUNK},
}


def faults(writer: Writer, settings: BuildSettings, stage: str, chunker: str) -> dict[str, int]:
    """Counts the rows that have each fault. A row whose contents have passed is not read again."""
    role = f"{stage}_{chunker}"
    source, ref = upstream(writer, settings, chunker), writer.current(role)
    if ref is None:
        raise RagError(f"{STAGE_ASSETS[stage]}[{chunker}] has not been built. Materialise it first.")
    store, chunks = writer.store, current_chunks(writer, chunker, source)
    work = writer.state.tables[role]
    if stage == "dense" and source.is_large and ref.index is None:
        raise RagError(f"dense_index[{chunker}] lags behind the settings. Materialise it first.")
    unmet = _recall_faults(ref.index) if stage == "dense" and ref.index else {}
    if work.checked_with == chunks.name or stage == "vocabulary":
        return unmet
    rows = Lookup(store, ref)
    unchecked = rows.written_from(work.checked_below)
    found = {"duplicate rows": len(rows.doubled)}
    if stage == "chunks":
        found |= _chunk_faults(store, source, ref, rows, unchecked)
    else:
        chunk_ids = Lookup(store, chunks).ranges
        found["orphaned rows"] = len(rows.ranges.without(chunk_ids))
        found["chunks without a row"] = len(chunk_ids.without(rows.ranges))
    if stage == "dense":
        found["vectors that are not finite"] = _bad_vectors(rows, unchecked)
    found = {fault: count for fault, count in found.items() if count}
    work.checked_with, work.checked_below = ("", 0) if found else (chunks.name, rows.end_address)
    writer.save()
    return found | unmet


def described(check: str, kinds: tuple[str, ...]) -> str:
    if check == RECALL:
        return f"A large store's ANN index finds {LEAST_RECALL:.0%} of the 10 nearest chunks, with filters too."
    return f"No {', no '.join(kinds)}."


def failure_message(stage: str, chunker: str, found: dict[str, int]) -> str:
    listed = ", ".join(f"{fault}: {count}" for fault, count in found.items())
    remedy = "Run again to train its index anew, or raise RAG_EXACT_UP_TO." if set(found) == {_MISSED} else REPAIR
    return f"{STAGE_ASSETS[stage]}[{chunker}] failed its check ({listed}), so nothing was published. {remedy}"


def _recall_faults(index: SearchIndex) -> dict[str, int]:
    """The stage measures recall whenever it changes the index. Rows that came later are searched exactly."""
    return {} if finds_enough(index) else {_MISSED: ceil(100 * (1 - min(index.recall, index.filtered_recall)))}


def _chunk_faults(store: Store, source: Upstream, ref: TableRef, chunks: Lookup, unchecked: IdRanges) -> dict[str, int]:
    documents = documents_by_source(store, source)
    sources = np.sort(np.array(list(documents), np.int64))
    stops = limits(sources)
    is_due = (unchecked.count_below(stops) > unchecked.count_below(sources)) | ~chunks.ranges.holds(sources)
    due_sources = set(sources[is_due].tolist())
    due = [row for source_id, row in documents.items() if source_id in due_sources]  # in the order they are stored
    misplaced = unchunked = 0
    for batch in with_texts(store, source, due):
        texts = {row["source_id"]: (row["document"], document.text) for row, document in batch}
        spans: dict[int, list[tuple[int, int]]] = {source_id: [] for source_id in texts}
        places = np.searchsorted(sources, list(texts))
        ids = chunks.ranges.between(sources[places], stops[places])
        columns = chunks.take(ids, ["source_id", "document", "start", "end", "text"]).to_pydict().values()
        for source_id, document, start, end, text in zip(*columns, strict=True):
            path, whole = texts.get(source_id, (None, ""))
            misplaced += document != path or not 0 <= start < end <= len(whole) or whole[start:end] != text
            spans.get(source_id, []).append((start, end))
        unchunked += sum(_has_gap(texts[source_id][1], found) for source_id, found in spans.items())
    return {
        "deleted documents that still have chunks": len(np.setdiff1d(store.distinct(ref, "source_id"), sources)),
        "chunks that do not match their span": misplaced,
        "documents with text in no chunk": unchunked,
    }


def _has_gap(text: str, spans: list[tuple[int, int]]) -> bool:
    reached = 0
    for start, end in [*sorted(spans), (len(text), len(text))]:
        if text[reached:start].strip():
            return True
        reached = max(reached, end)
    return False


def _bad_vectors(dense: Lookup, unchecked: IdRanges) -> int:
    batches = (dense.vectors(ids) for ids in unchecked.batches(VECTORS_AT_ONCE))
    return sum(int((~np.isfinite(vectors).all(axis=1)).sum()) for vectors in batches)
