"""The `sparse_index` stage: the keyword terms of every chunk."""

import numpy as np

from rag_assets import progress
from rag_assets.indexing.build import Build
from rag_assets.indexing.fingerprints import ANALYSIS_VERSION
from rag_assets.indexing.lookup import Lookup
from rag_assets.indexing.upstream import current_chunks, upstream
from rag_assets.indexing.work import Work
from rag_assets.indexing.writer import Writer
from rag_runtime.retrieval.analysis import terms
from rag_runtime.store.schemas import SPARSE, indexed_text

BATCH_CHUNKS = 8192


def update_sparse(build: Build, writer: Writer, chunker: str) -> Work:
    source, role = upstream(build, writer, chunker), f"sparse_{chunker}"
    chunks = current_chunks(writer, chunker, source)
    if not build.request.rebuild and (ref := writer.current(role, source.expected.sparse)):
        return Work(ref)
    table = writer.edit(role, SPARSE, lineage=str(ANALYSIS_VERSION), fresh=build.request.rebuild)
    wanted = build.store.read(chunks, ["id"])["id"].to_numpy()
    missing = wanted[~np.isin(wanted, table.ids())]
    texts = Lookup(build.store, chunks)
    for first in range(0, len(missing), BATCH_CHUNKS):
        rows = texts.take(missing[first : first + BATCH_CHUNKS], ["id", "context", "text", "language"]).to_pylist()
        table.append(
            [
                {"id": row["id"], "terms": terms(indexed_text(row["context"], row["text"]), row["language"])}
                for row in rows
            ]
        )
        progress.report(f"Keywords ({chunker})", first + len(rows), len(missing))
    table.keep_only(wanted)
    return Work(table.finish(source.expected.sparse), len(missing))
