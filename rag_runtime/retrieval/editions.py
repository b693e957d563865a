"""What a document's name, fields and opening say about which version of it this is."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache

from dateutil.parser import parse as parse_date

from rag_runtime.results import Document

OPENING = 800  # characters
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR = r"(?:19|20)\d\d"
_DATE = (
    rf"(?:\d\d?(?:st|nd|rd|th)? {_MONTH},? |{_MONTH} (?:\d\d?(?:st|nd|rd|th)?,? )?|\d\d?[./]\d\d?[./])?"
    rf"{_YEAR}(?:-\d\d(?:-\d\d)?)?"
)
_NUMBER = re.compile(r"\b(?:v|ver|version|rev|revision|edition|issue)[.:]? ?(\d{1,3}(?:\.\d+)*)\b", re.IGNORECASE)
_DATED = re.compile(
    rf"\b(?:effective|in force|valid|applies|updated|revised|adopted)\b[a-z :*_]{{1,16}}?({_DATE})", re.IGNORECASE
)
_RETIRED = r"old|archived?|superseded|obsolete|withdrawn|deprecated|previous|draft"
_RETIRED_NAME = re.compile(rf"\b(?:{_RETIRED})\b", re.IGNORECASE)
_RETIRED_TEXT = re.compile(
    rf"\b(?:superseded|replaced) by (?:the \w+ )?(?:v|{_YEAR})|\bno longer in force\b|\bstatus\W+(?:{_RETIRED})\b"
    r"|^\W*(?:draft|superseded|obsolete|withdrawn)\W*$",
    re.IGNORECASE | re.MULTILINE,
)
_REPLACES = re.compile(
    rf"\b(?:replaces|supersedes)\b[^.]{{0,60}}\b(?:version|edition|revision|policy|v\d|{_YEAR})", re.IGNORECASE
)
_VERSION_MARK = re.compile(
    rf"{_NUMBER.pattern}|\b(?:{_MONTH} )?{_YEAR}(?: \d\d){{0,2}}\b"
    rf"|\b(?:{_RETIRED}|final|current|latest|new|updated|revised)\b",
    re.IGNORECASE,
)
# One year's record does not replace another's.
_RECORD = re.compile(r"\b(?:report|minutes|statements?|accounts|results|invoices?|log|notes|10 ?[kq])\b", re.IGNORECASE)


@dataclass(frozen=True)
class Edition:
    number: tuple[int, ...]
    dated: date | None  # when it takes effect, or was last revised
    named_year: int | None  # in its path or title
    is_retired: bool  # a draft, or marked as old
    replaces_another: bool

    @classmethod
    def of(cls, document: Document, text: str) -> "Edition":
        name = f"{_spaced(document.document.rpartition('.')[0])} {document.title}"
        fields = "\n".join(f"{_spaced(key)}: {value}" for key, value in document.metadata.items() if key != "path")
        stated = f"{fields}\n{text[:OPENING]}"
        number, dated = _NUMBER.search(f"{name}\n{stated}"), _DATED.search(stated)
        year = None if _RECORD.search(name) else re.search(rf"\b{_YEAR}\b(?! \d\d\b)", name)
        return cls(
            number=tuple(map(int, number[1].split("."))) if number else (),
            dated=_date(dated[1]) if dated else None,
            named_year=int(year[0]) if year else None,
            is_retired=bool(_RETIRED_NAME.search(name) or _RETIRED_TEXT.search(stated)),
            replaces_another=bool(_REPLACES.search(stated)),
        )

    def supersedes(self, other: "Edition") -> bool:
        """Goes by the first kind of mark that both have and that differs. A file's own date says nothing."""
        if self._applies != other._applies:
            return self._applies
        for ours, theirs in (
            (self.dated and self.dated.timetuple()[:3], other.dated and other.dated.timetuple()[:3]),
            (self.number, other.number),
            (self.named_year and (self.named_year,), other.named_year and (other.named_year,)),
        ):
            if ours and theirs and ours != theirs:
                return ours > theirs
        # The first version is seldom numbered.
        return (self.replaces_another, self.number > (1,)) > (other.replaces_another, other.number > (1,))

    def is_named_in(self, question: str) -> bool:
        """Returns whether the question gives this edition's year or number."""
        years = {self.named_year, self.dated and self.dated.year} & set(map(int, re.findall(_YEAR, question)))
        return bool(years) or ".".join(map(str, self.number)) in _NUMBER.findall(question)

    @property
    def _applies(self) -> bool:
        return not self.is_retired and not (self.dated and self.dated > date.today())


@lru_cache(20_000)
def without_version(name: str) -> str:
    """Returns what the versions of a document have in common in their paths or titles."""
    return " ".join(re.findall(r"\w+", _VERSION_MARK.sub(" ", _spaced(name)).casefold()))


def _spaced(name: str) -> str:
    return re.sub(r"[_/-]+", " ", name)


def _date(text: str) -> date | None:
    with suppress(ValueError, OverflowError):
        return parse_date(text, default=datetime(2000, 1, 1)).date()
    return None
