"""Brings the sources' files to this machine when they are to be read."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from rag_assets import progress
from rag_assets.fingerprints import fingerprint
from rag_assets.parsing.contract import access_problem
from rag_assets.parsing.scratch import erase_abandoned_scratch, scratch_folder
from rag_assets.sources.contract import Source, UnreachableError, open_source
from rag_assets.sources.naming import Locations

DOWNLOADS_AT_ONCE = 8


class Files:
    """Gives each listed file a path on this machine. Downloads last until it is closed."""

    def __init__(self, locations: Locations, cleanup: ExitStack) -> None:
        self._sources = {name: open_source(location) for name, location in locations.items()}
        self._cleanup = cleanup
        self._downloaded: set[str] = set()

    def is_remote(self, name: str) -> bool:
        source, path = self._split(name)
        return source.local_path(path) is None

    def path(self, name: str) -> Path:
        source, path = self._split(name)
        return source.local_path(path) or self._scratch / fingerprint(name)

    def fetch(self, names: Collection[str]) -> dict[str, str]:
        """Downloads those that are not here yet, and returns the ones that failed, with the reasons."""
        away: dict[Source, str] = {}  # so that a server which is down is not waited for once a file

        def download(name: str, target: Path) -> str:
            source, path = self._split(name)
            try:
                if source not in away:
                    source.download(path, target)
                    self._downloaded.add(name)
                    return ""
            except UnreachableError as error:
                away[source] = str(error)
            except OSError as error:
                return access_problem(error)
            return away[source]

        wanted = [name for name in names if name not in self._downloaded and self.is_remote(name)]
        problems: dict[str, str] = {}
        pool = ThreadPoolExecutor(DOWNLOADS_AT_ONCE)
        try:
            for done, problem in enumerate(pool.map(download, wanted, list(map(self.path, wanted)))):
                problems |= {wanted[done]: problem} if problem else {}
                progress.report("Downloading", done + 1, len(wanted))
        finally:
            pool.shutdown(cancel_futures=True)
        return problems

    @cached_property
    def _scratch(self) -> Path:
        erase_abandoned_scratch()
        return self._cleanup.enter_context(scratch_folder())

    def _split(self, name: str) -> tuple[Source, str]:
        source, _, path = ("", "", name) if "" in self._sources else name.partition("/")
        return self._sources[source], path


@contextmanager
def files_of(locations: Locations) -> Iterator[Files]:
    with ExitStack() as cleanup:
        yield Files(locations, cleanup)
