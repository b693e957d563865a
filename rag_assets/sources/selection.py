"""Decides which of a source's files are wanted, by the same rules for every kind of source."""

import re
from collections.abc import Collection
from unicodedata import normalize

from pathspec import GitIgnoreSpec

from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.decoding import decode
from rag_assets.parsing.exclusions import CREDENTIALS, excluded_file, excluded_folder
from rag_assets.parsing.formats import format_of
from rag_assets.sources.contract import Listed, Source, UnreachableError
from rag_runtime.errors import RagError
from rag_runtime.file_names import printable

IGNORE_FILE, ACCESS_FILE = ".ragignore", ".ragaccess"
SIDECAR_SUFFIXES = (".metadata.json", ".metadata.yaml", ".metadata.yml")
_MISNAMED = re.compile(r"\.?rag[-_]?access(\.txt|\.rtf)?", re.IGNORECASE)
_NOT_AT_THE_TOP = (
    f"It has a {ACCESS_FILE}, which is obeyed only at a source's top. Move its rules there, or make it a source."
)
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")


class FileSelection:
    def __init__(self, source: Source, location: str, store: str, *, follow_links: bool) -> None:
        self.follow_links = follow_links
        self._location = location
        self._store = f"{store}/".removeprefix(f"{location.rstrip('/')}/")
        try:
            self._ignored = GitIgnoreSpec.from_lines((rule_file(source, location, IGNORE_FILE) or "").split("\n"))
        except ValueError as error:
            raise RagError(f"{location}/{IGNORE_FILE} cannot be read: {error}") from error

    def admits(self, name: str, neighbours: Collection[str], listed: Listed) -> bool:
        own = name.rstrip("/").rpartition("/")[2]
        folder = name.rstrip("/").removesuffix(own)
        if not folder and ACCESS_FILE not in neighbours and _MISNAMED.fullmatch(own):
            raise RagError(f"{printable(f'{self._location}/{name}')} would not be obeyed. Name it {ACCESS_FILE}.")
        if folder and ACCESS_FILE in neighbours:
            listed.skipped[folder] = _NOT_AT_THE_TOP
            return False
        if own.startswith((".", "~$")) or own.lower() in _CLUTTER or name == self._store:
            return False
        # A Mac stores names with their accents apart from their letters.
        if is_ignored := self._ignored.check_file(normalize("NFC", name)).include:
            return False
        exclusion = excluded_folder(own, neighbours) if name.endswith("/") else excluded_file(name)
        if (shown := name.encode(errors="surrogateescape").decode(errors="backslashreplace")) != name:
            listed.skipped[shown.rstrip("/")] = "Its name is not valid UTF-8. Rename it."
        elif exclusion and (is_ignored is None or exclusion == CREDENTIALS):  # else a ! has asked for it
            listed.skipped[name] = exclusion
        else:
            return True
        return False

    def is_document(self, name: str) -> bool:
        return bool(format_of(name)) or name.lower().endswith(SIDECAR_SUFFIXES)


def rule_file(source: Source, location: str, name: str) -> str | None:
    """Returns None if there is none. Going on without one that cannot be read would let in what it keeps out."""
    try:
        data = source.read(name)
        return normalize("NFC", decode(data, ParseOptions())) if data else ""
    except FileNotFoundError:
        return None
    except UnreachableError:
        raise
    except (OSError, RagError) as error:
        raise RagError(f"{location}/{name} cannot be read: {getattr(error, 'strerror', error)}") from error
