"""Defines what a chunker takes and returns: it is `chunk(source: ChunkSource, options: ChunkOptions) -> list[Chunk]`.

Chunks are in order, have no outer white space, and together hold every other character of the document.
"""

from dataclasses import dataclass
from typing import NamedTuple

from rag_runtime.document import ParsedDocument
from rag_runtime.inference.session import Floats


class Chunk(NamedTuple):
    start: int
    end: int
    context: str = ""  # embedded and keyword-indexed with the span, but not part of it


@dataclass(frozen=True)
class ChunkSource:
    document: ParsedDocument
    title: str = ""
    distances: Floats | None = None  # from each sentence to the next, for a chunker that asks for them


@dataclass(frozen=True)
class ChunkOptions:
    size: int = 512
    overlap: int = 64
    percentile: float = 95
