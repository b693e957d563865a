"""What must hold of a table before a release may name it."""

from itertools import compress
from math import ceil

import numpy as np

from rag_assets.indexing.build import Build
from rag_assets.indexing.chunks import documents_by_source, with_texts
from rag_assets.indexing.recall import LEAST_RECALL
from rag_assets.indexing.upstream import Upstream, current_chunks, upstream
from rag_assets.indexing.writer import Writer
from rag_runtime.errors import RagError
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.manifest import TableRef
from rag_runtime.store.reader import REPAIR, Store
from rag_runtime.store.runs import Runs
from rag_runtime.store.sources import MOST_CHUNKS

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
        "no_duplicates_or_orphans": ("duplicate rows", "orphaned rows"),
    },
    "dense": {"finite_vectors": ("vectors that are not finite",), RECALL: (_MISSED,), **_ONE_ROW_A_CHUNK},
    "sparse": {**_ONE_ROW_A_CHUNK},
}
VECTORS_AT_ONCE = 16_384


def faults(build: Build, writer: Writer, stage: str, chunker: str) -> dict[str, int]:
    """How many rows have each fault. A row whose contents have passed is not read again."""
    role = f"{stage}_{chunker}"
    source, ref = upstream(build, writer, chunker), writer.current(role)
    if ref is None:
        raise RagError(f"{STAGE_ASSETS[stage]}[{chunker}] has not been built. Materialise it first.")
    store, chunks = build.store, current_chunks(writer, chunker, source)
    work = writer.state.tables[role]
    unmet = _recall_faults(ref) if stage == "dense" and source.is_large else {}
    if work.checked_with == chunks.name or stage == "vocabulary":
        return unmet
    rows = Lookup(store, ref)
    unchecked = rows.written_from(work.checked_below)
    found = {"duplicate rows": len(rows.doubled)}
    if stage == "chunks":
        found |= _chunk_faults(store, source, rows, unchecked)
    else:
        chunk_ids = Lookup(store, chunks).runs
        found["orphaned rows"] = len(rows.runs.without(chunk_ids))
        found["chunks without a row"] = len(chunk_ids.without(rows.runs))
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
    return f"{STAGE_ASSETS[stage]}[{chunker}] failed its check ({listed}), so nothing was published. {REPAIR}"


def _recall_faults(ref: TableRef) -> dict[str, int]:
    """The stage measures recall whenever it changes the index. Rows that came later are searched exactly."""
    lowest = min(ref.index.recall, ref.index.filtered_recall) if ref.index else 0
    return {_MISSED: ceil(100 * (1 - lowest))} if lowest < LEAST_RECALL else {}


def _chunk_faults(store: Store, source: Upstream, chunks: Lookup, unchecked: Runs) -> dict[str, int]:
    documents = documents_by_source(store, source)
    sources = np.array(list(documents), np.int64)
    is_new = unchecked.count_below(sources + MOST_CHUNKS) > unchecked.count_below(sources)
    due = list(compress(documents.values(), is_new | ~chunks.runs.holds(sources)))
    misplaced = unchunked = 0
    for batch in with_texts(store, source, due, ["text"]):
        texts = {row["source_id"]: (row["document"], document.text) for row, document in batch}
        spans: dict[int, list[tuple[int, int]]] = {source_id: [] for source_id in texts}
        ids = chunks.runs.between(np.array(list(texts)), np.array(list(texts)) + MOST_CHUNKS)
        columns = chunks.take(ids, ["source_id", "document", "start", "end", "text"]).to_pydict().values()
        for source_id, document, start, end, text in zip(*columns, strict=True):
            path, whole = texts.get(source_id, (None, ""))
            misplaced += document != path or not 0 <= start < end <= len(whole) or whole[start:end] != text
            spans.get(source_id, []).append((start, end))
        unchunked += sum(_has_gap(texts[source_id][1], found) for source_id, found in spans.items())
    return {
        "orphaned rows": len(chunks.runs.without(Runs.covering(sources, sources + MOST_CHUNKS))),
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


def _bad_vectors(dense: Lookup, unchecked: Runs) -> int:
    batches = (dense.vectors(ids) for ids in unchecked.batches(VECTORS_AT_ONCE))
    return sum(int((~np.isfinite(vectors).all(axis=1)).sum()) for vectors in batches)
