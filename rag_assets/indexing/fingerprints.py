"""Names for content and settings. Equal fingerprints mean that work need not be done again."""

import hashlib
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rag_runtime.store.manifest import ModelCard

if TYPE_CHECKING:  # `rag status --check` runs without the pipeline's libraries
    from rag_assets.settings import BuildSettings

# Raise one when its stage's output changes. Parsers have theirs in parsing/formats.py.
LISTING_VERSION = 1
CHUNKING_VERSION = 1
ANALYSIS_VERSION = 1

_JSON = json.JSONEncoder(sort_keys=True)


def fingerprint(*parts: Any) -> str:
    return _digest(parts).hex()[:24]


def row_id(*parts: Any) -> int:
    return int.from_bytes(_digest(parts)[:8], "big") >> 1


def model_fingerprint(card: ModelCard, digests: list[str | None]) -> str:
    """Names a stored model by the SHA-256 of each of its files, and by what its card says of how to run it."""
    fields = card.model_dump(exclude={"name", "source", "has_data_file"})
    return fingerprint(fields | {"fingerprint": fingerprint(digests)})


def _digest(parts: Any) -> bytes:
    return hashlib.sha256(_JSON.encode(parts).encode()).digest()


@dataclass(frozen=True)
class Expected:
    """The fingerprints that one chunker's tables must have."""

    chunking: str  # of the settings alone
    chunks: str
    dense: str
    sparse: str
    splade: str | None
    vocabulary: str | None = None  # only a large store has one

    def by_stage(self) -> dict[str, str]:
        return {stage: value for stage, value in vars(self).items() if value and stage != "chunking"}


def expected(chunker: str, settings: "BuildSettings", snapshot: str, embedder: str, splade: str | None) -> Expected:
    depends_on = {
        "structured": (),
        "semantic": (settings.semantic_percentile, embedder),
    }.get(chunker, (settings.chunk_overlap,))
    chunking = fingerprint(CHUNKING_VERSION, chunker, settings.chunk_size, depends_on)
    chunks = fingerprint(chunking, snapshot)
    return Expected(
        chunking,
        chunks,
        fingerprint(chunks, embedder),
        fingerprint(chunks, ANALYSIS_VERSION),
        splade and fingerprint(chunks, splade),
    )
