"""Lists the documents folder, without opening the documents."""

import errno
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from pathspec import GitIgnoreSpec

from rag_assets.fingerprints import fingerprint
from rag_assets.parsing.contract import ParseOptions, access_problem
from rag_assets.parsing.decoding import decode
from rag_assets.parsing.exclusions import CREDENTIALS, excluded_file, excluded_folder
from rag_assets.parsing.formats import format_of
from rag_assets.sources.permissions import READ, Barrier, barriers_above, barriers_of
from rag_runtime.errors import RagError

IGNORE_FILE = ".ragignore"
SIDECAR_SUFFIXES = (".metadata.json", ".metadata.yaml", ".metadata.yml")
_BROKEN_LINK = "It is a link to something that does not exist. Mend or remove it."
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")

Stamp = tuple[int, int, int, int]


@dataclass
class Folder:
    root: Path
    files: dict[str, Stamp] = field(default_factory=dict)
    sidecars: dict[str, str] = field(default_factory=dict)  # a document's path, to its sidecar's
    skipped: dict[str, str] = field(default_factory=dict)  # why each will never be read as it is
    inaccessible: dict[str, str] = field(default_factory=dict)  # files and subfolders that may well be intact
    barriers: set[Barrier] = field(default_factory=set)  # to other users' reading the documents

    def is_empty(self) -> bool:
        """Returns whether it has no document. An unmounted drive's folder may still hold a stray file."""
        return not (self.inaccessible or any(map(format_of, [*self.files, *self.skipped])))

    def signature(self) -> str:
        """Returns a fingerprint that changes when any file does."""
        return fingerprint(str(self.root), self.files, self.skipped, self.inaccessible, sorted(self.barriers))


def stamp(status: os.stat_result) -> Stamp:
    """The change time and inode give away new bytes under an old size and modification time."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def list_folder(root: Path, *, store: Path | None, follow_links: bool) -> Folder:
    if not root.is_dir():
        fault = "is a file, not a folder" if root.exists() else "does not exist"
        raise RagError(f"The documents folder {root} {fault}. Check the path, and that its drive is mounted.")
    folder = Folder(root)
    ignored = _ignored(root)
    visited = {root}
    holders: set[Path] = set()  # the folders that documents lie in
    pending = [""]
    while pending:
        parent = pending.pop()
        directory = root / parent
        try:
            entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
        except OSError as error:
            if not parent:
                raise RagError(f"The documents folder {root} cannot be read: {error.strerror}.") from error
            folder.inaccessible[parent] = access_problem(error)
            continue
        neighbours = {entry.name for entry in entries}
        for entry in entries:
            name = parent + entry.name
            if entry.name.startswith((".", "~$")) or entry.name.lower() in _CLUTTER:
                continue
            try:
                is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112
                # A Mac stores names with their accents apart from their letters.
                is_ignored = ignored.check_file(normalize("NFC", name) + "/" * is_folder).include
                if is_ignored or (is_folder and Path(entry.path) == store):
                    continue
                exclusion = excluded_folder(entry.name, neighbours) if is_folder else excluded_file(name)
                printable = name.encode(errors="surrogateescape").decode(errors="backslashreplace")
                if printable != name:
                    folder.skipped[printable] = "Its name is not valid UTF-8. Rename it."
                elif exclusion and (is_ignored is None or exclusion == CREDENTIALS):  # else a ! has asked for it
                    folder.skipped[name + "/" * is_folder] = exclusion
                elif entry.is_symlink() and (problem := _link_problem(Path(entry.path), root, follow_links, visited)):
                    # The far end of a link may be a drive that is not mounted.
                    is_away = (
                        problem == _BROKEN_LINK and follow_links and not Path(entry.path).resolve().is_relative_to(root)
                    )
                    (folder.inaccessible if is_away else folder.skipped)[name] = problem
                elif is_folder:
                    pending.append(f"{name}/")
                elif stat.S_ISREG((status := entry.stat()).st_mode):
                    folder.files[name] = stamp(status)
                    if format_of(name) or name.lower().endswith(SIDECAR_SUFFIXES):
                        folder.barriers |= barriers_of(status, READ)
                        holders.add(Path(entry.path).resolve().parent if entry.is_symlink() else directory)
                else:
                    folder.skipped[name] = "It is a pipe, socket or device, not a file. Remove it from the folder."
            except FileNotFoundError:
                continue
            except OSError as error:
                folder.inaccessible[name] = access_problem(error)
    folder.barriers |= barriers_above(holders)
    for name in folder.files:
        for suffix in SIDECAR_SUFFIXES:
            if name.lower().endswith(suffix) and name[: -len(suffix)] in folder.files:
                folder.sidecars.setdefault(name[: -len(suffix)], name)
    return folder


def _ignored(root: Path) -> GitIgnoreSpec:
    path = root / IGNORE_FILE
    try:
        patterns = decode(path.read_bytes(), ParseOptions()) if path.exists() else ""
        return GitIgnoreSpec.from_lines(normalize("NFC", patterns).split("\n"))
    except (OSError, ValueError, RagError) as error:
        # Going on without it would index what the user meant to keep out.
        raise RagError(f"{path} cannot be read: {error}") from error


def _link_problem(link: Path, root: Path, follow_links: bool, visited: set[Path]) -> str | None:
    try:
        link.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            return "It is a loop of links. Remove it."
        if error.errno in (errno.ENOENT, errno.ENOTDIR):
            return _BROKEN_LINK
        raise
    target = link.resolve()
    if not target.is_relative_to(root) and not follow_links:
        return "It is a link that leaves the documents folder. Set RAG_FOLLOW_LINKS=true to follow such links."
    if target.is_dir():
        if any(target.is_relative_to(seen) or seen.is_relative_to(target) for seen in visited):
            return "It is a link that loops back to a folder which is indexed under its own name. Remove it."
        visited.add(target)
    return None
