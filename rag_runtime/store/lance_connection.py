"""Connects to LanceDB."""

from pathlib import Path
from typing import Any

# Every commit caches its list of fragments, so a long build would fill the default gigabyte with old ones.
METADATA_CACHE_BYTES = 64 * 2**20


def connect_lance(address: str | Path, storage_options: dict[str, str] | None = None) -> Any:
    import lancedb  # over a second, which a run with nothing to do never pays

    session = lancedb.Session(metadata_cache_size_bytes=METADATA_CACHE_BYTES)
    return lancedb.connect(address, storage_options=storage_options, session=session)
