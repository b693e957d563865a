"""The `dense_index` stage: a unit vector for every chunk."""

from functools import cache

import pyarrow as pa

from rag_assets.indexing.build import Build
from rag_assets.indexing.encoding import update_encodings
from rag_assets.indexing.upstream import upstream
from rag_assets.indexing.work import Work
from rag_assets.indexing.writer import Writer
from rag_runtime.inference.embedder import Embedder
from rag_runtime.store.schemas import dense_schema


def update_dense(build: Build, writer: Writer, chunker: str) -> Work:
    source = upstream(build, writer, chunker)
    card = source.embedder
    embedder = cache(lambda: Embedder(card, build.store.model_file, build.run.device))

    def encode(texts: list[str]) -> list[pa.Array]:
        return [pa.FixedSizeListArray.from_arrays(embedder().documents(texts).ravel(), card.dimension)]

    return update_encodings(build, writer, source, "dense", chunker, card, dense_schema(card.dimension), encode)
