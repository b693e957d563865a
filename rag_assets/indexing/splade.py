"""The part of the `sparse_index` stage that RAG_SPLADE asks for: a learned sparse vector for every chunk."""

from rag_assets.indexing.build import Build
from rag_assets.indexing.encoding import update_encodings
from rag_assets.indexing.upstream import upstream
from rag_assets.indexing.work import Work
from rag_assets.indexing.writer import Writer
from rag_runtime.store.schemas import SPLADE


def update_splade(build: Build, writer: Writer, chunker: str) -> Work | None:
    source = upstream(build, writer, chunker)
    if (card := source.splade) is None:
        return None
    return update_encodings(build, writer, source, "splade", chunker, card, SPLADE)
