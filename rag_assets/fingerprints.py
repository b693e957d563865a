"""Names contents and settings by their hashes. Equal fingerprints mean that work need not be done again."""

import hashlib
import json
from typing import Any

from rag_runtime.store.manifest import ModelCard

# Raise one when its stage's output changes. Parsers have theirs in parsing/formats.py.
LISTING_VERSION = 1
CHUNKING_VERSION = 2
ANALYSIS_VERSION = 1

_JSON = json.JSONEncoder(sort_keys=True)


def fingerprint(*parts: Any) -> str:
    return _digest(parts).hex()[:24]


def row_id(*parts: Any) -> int:
    return int.from_bytes(_digest(parts)[:8], "big") >> 1


def model_fingerprint(card: ModelCard, digests: list[str | None]) -> str:
    """Names a stored model by the SHA-256 of each of its files, and by what its card says of how to run it."""
    fields = card.model_dump(exclude={"name", "source", "has_data_file", "api"})
    return fingerprint(fields | {"fingerprint": fingerprint([card.name, card.api.probe] if card.api else digests)})


def _digest(parts: Any) -> bytes:
    return hashlib.sha256(_JSON.encode(parts).encode()).digest()
