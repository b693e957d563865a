"""LanceDB on S3. It keeps the credentials that it was opened with, so it is opened again when they are renewed."""

from collections.abc import Callable
from typing import Any

Options = dict[str, str]


class Reopening:
    """Stands in for a connection or a table."""

    def __init__(self, current_options: Callable[[], Options], open_with: Callable[[Options], Any]) -> None:
        self._current_options = current_options
        self._open_with = open_with
        options = current_options()
        self._opened = options, open_with(options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._current(), name)

    def _current(self) -> Any:
        if (options := self._current_options()) != self._opened[0]:
            self._opened = options, self._open_with(options)
        return self._opened[1]


class ReopeningDatabase(Reopening):
    def open_table(self, name: str, **options: Any) -> Any:
        return Reopening(self._current_options, lambda _: self._current().open_table(name, **options))
