"""Keeps what was slow or cost money to read from a picture, one JSON file a result."""

import hashlib
import json
from contextlib import suppress
from typing import Any

from PIL.Image import Image

from rag_runtime.errors import RagError
from rag_runtime.store.files import StoreFiles

CACHE = "cache"


def pixel_digest(image: Image) -> str:
    return hashlib.sha256(f"{image.mode}{image.size}".encode() + image.tobytes()).hexdigest()


class ResultCache:
    def __init__(self, files: StoreFiles | None, kind: str, *settings: object) -> None:
        """`settings` are all that a result depends on, besides the pixels."""
        self._files = files
        self._kind = kind
        self._settings = settings

    def get(self, pixels: str) -> Any:
        """None for an entry that is absent, damaged or out of reach."""
        if self._files:
            with suppress(RagError):
                return cached_result(self._files, self._name(pixels))
        return None

    def put(self, pixels: str, value: object) -> None:
        if self._files:
            with suppress(OSError, RagError):  # the result is still good, and only a later run pays
                self._files.write(self._name(pixels), json.dumps([_digest(value), value]).encode())

    def _name(self, pixels: str) -> str:
        return f"{CACHE}/{self._kind}/{_digest([pixels, *self._settings])}.json"


def cached_result(files: StoreFiles, name: str) -> Any:
    """Returns the result in that file, or None if it is absent or damaged."""
    with suppress(ValueError, TypeError):
        checksum, value = json.loads(files.read(name) or b"")
        if checksum == _digest(value):
            return value
    return None


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
