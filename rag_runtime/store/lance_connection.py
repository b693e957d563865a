"""Connects to LanceDB."""

import sys
import threading
from functools import cache
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

# Every commit caches its list of fragments, so a long build would fill the default gigabyte with old ones.
METADATA_CACHE_BYTES = 64 * 2**20
# LanceDB takes a few types from this package, whose own code builds a REST client that a store never calls.
CATALOGUE_CLIENT = "lance_namespace_urllib3_client"


def connect_lance(address: str | Path, storage_options: dict[str, str] | None = None) -> Any:
    _defer_package(CATALOGUE_CLIENT)  # more than half of LanceDB's start-up
    import lancedb  # a run with nothing to do never needs it

    session = lancedb.Session(metadata_cache_size_bytes=METADATA_CACHE_BYTES)
    return lancedb.connect(address, storage_options=storage_options, session=session)


@cache
def _defer_package(name: str) -> None:
    """Lets a package's modules be imported, and runs its `__init__.py` only when one of its own names is asked for.

    importlib's LazyLoader would run it as soon as one of the modules is imported.
    """
    if name in sys.modules or not (spec := find_spec(name)) or not (loader := spec.loader):
        return
    package, loading, pending = module_from_spec(spec), threading.RLock(), [loader]

    def load(attribute: str) -> Any:
        with loading:
            if pending:
                pending.pop().exec_module(package)
        if attribute not in vars(package):
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
        return vars(package)[attribute]

    vars(package)["__getattr__"] = load
    sys.modules.setdefault(name, package)
