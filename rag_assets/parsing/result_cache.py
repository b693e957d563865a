"""Keeps what was slow or cost money to read from a picture, one JSON file a result."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL.Image import Image

from rag_runtime.store.files import StoreFiles


def pixel_digest(image: Image) -> str:
    return hashlib.sha256(f"{image.mode}{image.size}".encode() + image.tobytes()).hexdigest()


class ResultCache:
    def __init__(self, folder: Path | None, kind: str, *settings: object) -> None:
        """`settings` are all that a result depends on, besides the pixels."""
        self._folder = folder / kind if folder else None
        self._settings = settings

    def get(self, pixels: str) -> Any:
        """None for an entry that is absent or damaged."""
        if self._folder:
            with suppress(OSError, ValueError, TypeError):
                checksum, value = json.loads((self._folder / self._name(pixels)).read_bytes())
                if checksum == _digest(value):
                    return value
        return None

    def put(self, pixels: str, value: object) -> None:
        if self._folder:
            with suppress(OSError):  # the result is still good, and only a later run pays
                StoreFiles(self._folder).write(self._name(pixels), json.dumps([_digest(value), value]).encode())

    def _name(self, pixels: str) -> str:
        return f"{_digest([pixels, *self._settings])}.json"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
