"""One chunker's stages in order, for callers that run them without Dagster."""

from rag_assets.indexing.build import Build
from rag_assets.indexing.chunks import update_chunks
from rag_assets.indexing.dense import update_dense
from rag_assets.indexing.sparse import update_sparse
from rag_assets.indexing.splade import update_splade
from rag_assets.indexing.writer import Writer


def update_chunker(build: Build, writer: Writer, chunker: str) -> int:
    """Returns how many texts it embedded."""
    done = [stage(build, writer, chunker) for stage in (update_chunks, update_dense, update_sparse, update_splade)]
    return sum(work.embedded for work in done if work)
