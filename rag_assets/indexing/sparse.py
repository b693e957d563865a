"""The `sparse_index` stage: the keyword terms of every chunk and, in a large store, a full-text index over them."""

from rag_assets import progress
from rag_assets.indexing.build import Build
from rag_assets.indexing.fingerprints import ANALYSIS_VERSION
from rag_assets.indexing.search_indexes import index_terms
from rag_assets.indexing.table_edit import TableEdit
from rag_assets.indexing.upstream import current_chunks, upstream
from rag_assets.indexing.work import Work
from rag_assets.indexing.writer import Writer
from rag_runtime.retrieval.analysis import terms
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.schemas import SPARSE, indexed_text

BATCH_CHUNKS = 8192


def update_sparse(build: Build, writer: Writer, chunker: str) -> Work:
    source, role = upstream(build, writer, chunker), f"sparse_{chunker}"
    chunks, written = current_chunks(writer, chunker, source), 0
    if build.request.rebuild or not writer.current(role, source.expected.sparse):
        table = writer.edit(role, SPARSE, lineage=str(ANALYSIS_VERSION), fresh=build.request.rebuild)
        written = _analyse_missing(table, Lookup(build.store, chunks), f"Keywords ({chunker})")
        table.finish(source.expected.sparse)
    return Work(index_terms(writer, chunker, is_large=source.is_large), written)


def _analyse_missing(table: TableEdit, chunks: Lookup, task: str) -> int:
    present = table.sound_ids()
    missing, done = chunks.runs.without(present), 0
    for ids in missing.batches(BATCH_CHUNKS):
        rows = chunks.take(ids, ["id", "source_id", "context", "text", "language"]).to_pylist()
        table.append(
            [row | {"terms": terms(indexed_text(row["context"], row["text"]), row["language"])} for row in rows]
        )
        done += len(rows)
        progress.report(task, done, len(missing))
    table.delete(present.without(chunks.runs).ids())
    return done
