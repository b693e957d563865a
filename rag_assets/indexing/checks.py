"""What must hold of a table before a release may name it."""

import numpy as np

from rag_assets.indexing.build import Build
from rag_assets.indexing.chunks import documents_by_source, with_texts
from rag_assets.indexing.fingerprints import Ids
from rag_assets.indexing.lookup import Lookup
from rag_assets.indexing.upstream import Upstream, current_chunks, upstream
from rag_assets.indexing.writer import Writer
from rag_runtime.errors import RagError
from rag_runtime.store.manifest import TableRef
from rag_runtime.store.reader import REPAIR, Store

STAGE_ASSETS = {"chunks": "chunks", "dense": "dense_index", "sparse": "sparse_index", "splade": "sparse_index"}
_ONE_ROW_A_CHUNK = {"one_row_a_chunk": ("duplicate rows", "orphaned rows", "chunks without a row")}
# The faults that each stage's checks look for.
CHECKS: dict[str, dict[str, tuple[str, ...]]] = {
    "chunks": {
        "spans_match": ("chunks that do not match their span", "documents with text in no chunk"),
        "no_duplicates_or_orphans": ("duplicate rows", "orphaned rows"),
    },
    "dense": {"finite_vectors": ("vectors that are not finite",), **_ONE_ROW_A_CHUNK},
    "sparse": {**_ONE_ROW_A_CHUNK},
}
VECTORS_AT_ONCE = 16_384


def faults(build: Build, writer: Writer, stage: str, chunker: str) -> dict[str, int]:
    """How many rows have each fault. A version of a table that has passed is not read again."""
    role = f"{stage}_{chunker}"
    source, ref = upstream(build, writer, chunker), writer.current(role)
    if ref is None:
        raise RagError(f"{STAGE_ASSETS[stage]}[{chunker}] has not been built. Materialise it first.")
    store, chunks = build.store, current_chunks(writer, chunker, source)
    if writer.state.tables[role].checked_with == chunks.name:
        return {}
    ids = _column(store, ref, "id")
    found = {"duplicate rows": len(ids) - len(np.unique(ids))}
    if stage == "chunks":
        found |= _chunk_faults(store, source, ref, ids)
    else:
        chunk_ids = _column(store, chunks, "id")
        found["orphaned rows"] = int(np.isin(ids, chunk_ids, invert=True).sum())
        found["chunks without a row"] = int(np.isin(chunk_ids, ids, invert=True).sum())
    if stage == "dense":
        found["vectors that are not finite"] = _bad_vectors(store, ref, source.embedder.dimension)
    found = {fault: count for fault, count in found.items() if count}
    writer.state.tables[role].checked_with = "" if found else chunks.name
    writer.save()
    return found


def failure_message(stage: str, chunker: str, found: dict[str, int]) -> str:
    listed = ", ".join(f"{fault}: {count}" for fault, count in found.items())
    return f"{STAGE_ASSETS[stage]}[{chunker}] failed its check ({listed}), so nothing was published. {REPAIR}"


def _column(store: Store, ref: TableRef, name: str) -> Ids:
    values: Ids = store.read(ref, [name])[name].to_numpy()
    return values


def _chunk_faults(store: Store, source: Upstream, ref: TableRef, ids: Ids) -> dict[str, int]:
    documents = documents_by_source(store, source)
    source_ids = _column(store, ref, "source_id")
    order = np.argsort(source_ids, kind="stable")
    ids, source_ids = ids[order], source_ids[order]
    chunks = Lookup(store, ref)
    misplaced = unchunked = 0
    for batch in with_texts(store, source, list(documents.values()), ["text"]):
        texts = {row["source_id"]: (row["document"], document.text) for row, document in batch}
        groups = list(map(slice, *(np.searchsorted(source_ids, list(texts), side) for side in ("left", "right"))))
        spans: dict[int, list[tuple[int, int]]] = {source_id: [] for source_id in texts}
        if len(wanted := np.concatenate([ids[group] for group in groups])):
            columns = chunks.take(wanted, ["source_id", "document", "start", "end", "text"]).to_pydict().values()
            for source_id, document, start, end, text in zip(*columns, strict=True):
                path, whole = texts.get(source_id, (None, ""))
                misplaced += document != path or not 0 <= start < end <= len(whole) or whole[start:end] != text
                spans.get(source_id, []).append((start, end))
        unchunked += sum(_has_gap(texts[source_id][1], found) for source_id, found in spans.items())
    return {
        "orphaned rows": int(np.isin(source_ids, list(documents), invert=True).sum()),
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


def _bad_vectors(store: Store, ref: TableRef, dimension: int) -> int:
    bad = 0
    for batch in store.batches(ref, ["vector"], VECTORS_AT_ONCE):
        vectors = batch["vector"].flatten().to_numpy(zero_copy_only=False).reshape(-1, dimension)
        bad += len(batch) - int(np.isfinite(vectors).all(axis=1).sum())
    return bad
