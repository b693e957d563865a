"""What every chunker takes and yields.

Chunks are in order, have no outer white space, and together hold every other character of the document.
"""

from dataclasses import dataclass
from typing import NamedTuple


class Chunk(NamedTuple):
    start: int
    end: int
    context: str = ""  # embedded and keyword-indexed with the span, but not part of it


@dataclass(frozen=True)
class ChunkOptions:
    size: int = 512
    overlap: int = 64
    percentile: float = 95
