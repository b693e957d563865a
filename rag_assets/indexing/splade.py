"""The part of the `sparse_index` stage that RAG_SPLADE asks for: a learned sparse vector for every chunk."""

from functools import cache

import pyarrow as pa

from rag_assets.indexing.build import Build
from rag_assets.indexing.encoding import update_encodings
from rag_assets.indexing.upstream import upstream
from rag_assets.indexing.work import Work
from rag_assets.indexing.writer import Writer
from rag_runtime.inference.session import on_all_cores
from rag_runtime.inference.splade import Splade
from rag_runtime.store.schemas import SPLADE


def update_splade(build: Build, writer: Writer, chunker: str) -> Work | None:
    source = upstream(build, writer, chunker)
    if (card := source.splade) is None:
        return None
    model = cache(lambda: Splade(card, build.store.model_file, build.run.device))

    def encode(texts: list[str]) -> list[pa.Array]:
        return [pa.array(column) for column in zip(*on_all_cores(model().weights, texts), strict=True)]

    return update_encodings(build, writer, source, "splade", chunker, card, SPLADE, encode)
