"""Gives a cell's value as its number format and its font show it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.escape import unescape
from ssf import SSF

from rag_assets.parsing.inline import LEFT_OUT, Look, Run, as_shown, looks_in, omissions

# Excel shows these by the reader's regional settings, so they get the form that is the same everywhere.
_DATE, _DATE_AND_TIME, _TIME = "yyyy-mm-dd", "yyyy-mm-dd hh:mm", "hh:mm:ss"
_REGIONAL = {"mm-dd-yy": _DATE, "m/d/yy": _DATE, "m/d/yy h:mm": _DATE_AND_TIME}
# The built-in formats of East Asia and Thailand, whose codes no file holds. Some are dates there and times here.
_REGIONAL_IDS = (*range(27, 37), *range(50, 59), *range(71, 82))
_ANY_MOMENT = "a date or a time"


class CellStyle(NamedTuple):
    number_format: str = "General"
    look: Look = "plain"


class RichText(NamedTuple):
    runs: Sequence[tuple[str, Look | None]]  # with no look of its own, a run has the cell's


def number_format(number: int, code: str | None) -> str:
    """Returns the format to apply for one that has that number in the workbook, and that code if it is stated."""
    return _ANY_MOMENT if number in _REGIONAL_IDS and code in (None, "", "General") else code or "General"


class CellText:
    def __init__(self, *, dates_from_1904: bool) -> None:
        self._formatter = SSF(date1904=dates_from_1904, locale_support=False, errors="raise")
        self._remembered = lru_cache(2**16)(self._formatted)
        self._unformatted = 0
        self._looks: set[str] = set()

    def __call__(self, value: object, style: CellStyle) -> str:
        code, look = style
        if isinstance(value, RichText):
            runs = [Run(text, own or look) for text, own in value.runs]
            self._looks |= looks_in(runs)
            value = "".join(as_shown(runs))
        elif look in LEFT_OUT or code == ";;;":
            self._looks |= {look if look in LEFT_OUT else "hidden"} if str(value).strip() else set()
            return ""
        if isinstance(value, str):
            return str(unescape(value)).encode(errors="replace").decode().strip()
        if isinstance(value, bool):
            return str(value).upper()
        if code not in ("General", "@"):
            if (text := self._remembered(value, code)) is not None:
                return text
            self._unformatted += 1
        return f"{value:.15g}" if isinstance(value, float) else str(value)

    def warnings(self) -> list[str]:
        stored = f"Cells whose number format could not be applied ({self._unformatted:,}) are given as stored."
        return [stored] * bool(self._unformatted) + omissions(self._looks)

    def _formatted(self, value: float, code: str) -> str | None:
        if code == _ANY_MOMENT:
            code = _TIME if value < 1 else _DATE_AND_TIME if value % 1 else _DATE
        try:
            text: str = self._formatter.format(_REGIONAL.get(code, code), value).strip()
        except Exception:  # the library fails in many ways on formats that it does not know, such as Japanese eras
            is_own = code not in (_TIME, _DATE, _DATE_AND_TIME)
            return self._formatted(value, _ANY_MOMENT) if is_own and is_date_format(code) else None
        return None if text.startswith("###") else text
