"""Lists the chunkers. A new one is a function and a line in `CHUNKERS`."""

from dataclasses import dataclass

from rag_runtime.errors import RagError


@dataclass(frozen=True)
class Chunker:
    function: str  # as MODULE:NAME, loaded when it is first used, since some libraries take seconds
    options: tuple[str, ...] = ()  # the settings that its chunks depend on, besides the chunk size
    needs_distances: bool = False  # between neighbouring sentences, by the embedder


CHUNKERS = {
    "fixed": Chunker("rag_assets.chunking.splitters:fixed", ("chunk_overlap",)),
    "recursive": Chunker("rag_assets.chunking.splitters:recursive", ("chunk_overlap",)),
    "semantic": Chunker("rag_assets.chunking.semantic:semantic", ("semantic_percentile",), needs_distances=True),
    "structured": Chunker("rag_assets.chunking.structured:structured"),
}
DEFAULT_CHUNKER = "structured"


def known_chunker(name: str) -> str:
    if name not in CHUNKERS:
        raise RagError(f"There is no chunker {name!r}. Choose from {', '.join(CHUNKERS)}.")
    return name
