"""States the order of each chunker's stages, from which the asset graph is made."""

from collections.abc import Callable
from typing import NamedTuple

from rag_assets.settings import BuildSettings
from rag_assets.stages.chunks import update_chunks
from rag_assets.stages.keywords import update_sparse
from rag_assets.stages.upstream import Work, upstream
from rag_assets.stages.vectors import update_dense
from rag_assets.workers.contract import Workers
from rag_assets.writing.writer import Writer


class Stage(NamedTuple):
    table: str  # the one that its checks look at
    update: Callable[[Writer, BuildSettings, Workers, str, bool], Work]
    upstream: tuple[str, ...]  # the names of the assets that it builds on


STAGES = {
    "chunks": Stage("chunks", update_chunks, ("parsed_documents", "models")),
    "dense_index": Stage("dense", update_dense, ("chunks", "models")),
    "sparse_index": Stage("sparse", update_sparse, ("chunks",)),
}


def is_built(writer: Writer, settings: BuildSettings, chunker: str) -> bool:
    """Returns whether all the chunker's tables match the documents and the settings."""
    expected = upstream(writer, settings, chunker).expected
    return all(writer.current(f"{stage}_{chunker}", wanted) for stage, wanted in expected.by_stage().items())
