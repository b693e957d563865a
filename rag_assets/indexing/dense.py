"""The `dense_index` stage: a unit vector for every chunk."""

from rag_assets.indexing.build import Build
from rag_assets.indexing.encoding import update_encodings
from rag_assets.indexing.upstream import upstream
from rag_assets.indexing.work import Work
from rag_assets.indexing.writer import Writer
from rag_runtime.store.schemas import dense_schema


def update_dense(build: Build, writer: Writer, chunker: str) -> Work:
    source = upstream(build, writer, chunker)
    card = source.embedder
    return update_encodings(build, writer, source, "dense", chunker, card, dense_schema(card.dimension))
