"""A cell's value as its number format shows it."""

from functools import lru_cache

from openpyxl.utils.escape import unescape
from ssf import SSF

# Excel shows these two by the reader's regional settings, so they get the form that is the same everywhere.
_REGIONAL = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}


class CellText:
    def __init__(self, *, dates_from_1904: bool) -> None:
        self._formatter = SSF(date1904=dates_from_1904, locale_support=False, errors="raise")
        self._remembered = lru_cache(2**16)(self._formatted)
        self.unformatted = 0

    def __call__(self, value: object, number_format: str) -> str:
        if isinstance(value, str):
            return str(unescape(value)).encode(errors="replace").decode().strip()
        if isinstance(value, bool):
            return str(value).upper()
        if number_format not in ("General", "@"):
            if (text := self._remembered(value, number_format)) is not None:
                return text
            self.unformatted += 1
        return f"{value:.15g}" if isinstance(value, float) else str(value)

    def _formatted(self, value: object, number_format: str) -> str | None:
        try:
            text: str = self._formatter.format(_REGIONAL.get(number_format, number_format), value).strip()
        except Exception:  # the library fails in many ways on formats that it does not know
            return None
        return None if text.startswith("###") else text
