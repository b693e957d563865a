"""Reads documents from a folder of this machine."""

import errno
import os
import shutil
import stat
from pathlib import Path

from rag_assets.parsing.contract import access_problem
from rag_assets.sources.contract import Listed, Selection, UnreachableError
from rag_assets.sources.permissions import READ, barriers_above, barriers_of

_BROKEN_LINK = "It is a link to something that does not exist. Mend or remove it."


class FolderSource:
    def __init__(self, location: str) -> None:
        self._root = Path(location)

    def read(self, name: str) -> bytes:
        self._require_folder()
        path = self._root / name
        if path.is_symlink() and not path.exists():  # a rule file must not pass for absent
            raise OSError(errno.EIO, "it is a link to something that does not exist")
        return path.read_bytes()

    def local_path(self, name: str) -> Path:
        return self._root / name

    def download(self, name: str, target: Path) -> None:
        shutil.copyfile(self._root / name, target)

    def listed(self, selection: Selection) -> Listed:
        self._require_folder()
        root, listed, follow_links = self._root, Listed(), selection.follow_links
        visited = {root}
        holders: set[Path] = set()  # the folders that documents lie in
        pending = [""]
        while pending:
            parent = pending.pop()
            directory = (root / parent).resolve()
            try:
                entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
            except OSError as error:
                if not parent:
                    raise UnreachableError(f"The documents folder {root} cannot be read: {error.strerror}.") from error
                listed.inaccessible[parent] = access_problem(error)
                continue
            neighbours, is_linked = {entry.name for entry in entries}, directory != root / parent
            for entry in entries:
                name = parent + entry.name
                try:
                    is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112
                    if not selection.admits(name + "/" * is_folder, neighbours, listed):
                        continue
                    if entry.is_symlink() and (problem := _link_problem(Path(entry), root, follow_links, visited)):
                        # The far end of a link may be a drive that is not mounted.
                        is_away = (
                            problem == _BROKEN_LINK and follow_links and not Path(entry).resolve().is_relative_to(root)
                        )
                        (listed.inaccessible if is_away else listed.skipped)[name] = problem
                    elif is_folder:
                        pending.append(f"{name}/")
                    elif stat.S_ISREG((status := entry.stat()).st_mode):
                        # The change time and inode give away new bytes under an old size and modification time.
                        listed.files[name] = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
                        if is_linked or entry.is_symlink():
                            listed.links[name] = Path(entry).resolve()
                        if selection.is_document(name):
                            listed.barriers |= barriers_of(status, READ)
                            holders.add(listed.links[name].parent if name in listed.links else directory)
                    else:
                        listed.skipped[name] = "It is a pipe, socket or device, not a file. Remove it from the folder."
                except FileNotFoundError:
                    continue
                except OSError as error:
                    listed.inaccessible[name] = access_problem(error)
        listed.barriers |= barriers_above(holders)
        return listed

    def _require_folder(self) -> None:
        try:
            os.scandir(self._root).close()
        except OSError as error:
            faults = {errno.ENOENT: "does not exist", errno.ENOTDIR: "is a file, not a folder"}
            fault = faults.get(error.errno or 0, f"cannot be read: {error.strerror}")
            raise UnreachableError(
                f"The documents folder {self._root} {fault}. Check the path, and that its drive is mounted."
            ) from None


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
