"""The `sparse_index` stage: the keyword terms of every chunk and, in a large store, a full-text index over them."""

from rag_assets import progress
from rag_assets.fingerprints import ANALYSIS_VERSION
from rag_assets.settings import BuildSettings
from rag_assets.stages.search_indexes import index_terms
from rag_assets.stages.upstream import Work, current_chunks, upstream
from rag_assets.stages.vectors import update_vectors
from rag_assets.workers.contract import Workers
from rag_assets.writing.table_edit import TableEdit
from rag_assets.writing.writer import Writer
from rag_runtime.retrieval.analysis import terms
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.schemas import SPARSE, indexed_text

BATCH_CHUNKS = 8192


def update_sparse(writer: Writer, settings: BuildSettings, workers: Workers, chunker: str, rebuild: bool) -> Work:
    """Gives each chunk the stemmed terms that BM25 scores and, with RAG_SPLADE, its learned sparse vector."""
    source, role = upstream(writer, settings, chunker), f"sparse_{chunker}"
    chunks, written = current_chunks(writer, chunker, source), 0
    if rebuild or not writer.current(role, source.expected.sparse):
        table = writer.edit(role, SPARSE, lineage=str(ANALYSIS_VERSION), fresh=rebuild)
        written = _analyse_missing(table, Lookup(writer.store, chunks), f"Keywords ({chunker})")
        table.finish(source.expected.sparse)
    embedded = update_vectors(writer, workers, source, "splade", chunker, rebuild).embedded if source.splade else 0
    return Work(index_terms(writer, chunker, is_large=source.is_large), written, embedded=embedded)


def _analyse_missing(table: TableEdit, chunks: Lookup, task: str) -> int:
    present = table.present_ids()
    missing, done = chunks.ranges.without(present), 0
    for ids in missing.batches(BATCH_CHUNKS):
        rows = chunks.take(ids, ["id", "source_id", "context", "text", "language"]).to_pylist()
        table.append(
            [row | {"terms": terms(indexed_text(row["context"], row["text"]), row["language"])} for row in rows]
        )
        done += len(rows)
        progress.report(task, done, len(missing))
    table.delete(present.without(chunks.ranges).ids())
    return done
