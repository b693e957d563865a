"""The `dense_index` stage: a unit vector for every chunk and, in a large store, an ANN index over them."""

from dataclasses import replace

from rag_assets.indexing.build import Build
from rag_assets.indexing.encoding import update_encodings
from rag_assets.indexing.search_indexes import index_vectors
from rag_assets.indexing.upstream import upstream
from rag_assets.indexing.work import Work
from rag_assets.indexing.writer import Writer
from rag_runtime.store.schemas import dense_schema


def update_dense(build: Build, writer: Writer, chunker: str) -> Work:
    source = upstream(build, writer, chunker)
    card = source.embedder
    work = update_encodings(build, writer, source, "dense", chunker, card, dense_schema(card.dimension))
    return replace(work, table=index_vectors(writer, chunker, is_large=source.is_large))
