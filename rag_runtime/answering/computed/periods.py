"""Reads the dates and periods in a question: "before 3 March 2025", "in Q2 2024", "between May and July"."""

import calendar
import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from rag_runtime.answering.computed.plan import Test
from rag_runtime.english.lexicon import MONTHS

_MONTHS = [name.lower() for name in MONTHS]
_MONTH = rf"(?:{'|'.join(_MONTHS)}|{'|'.join(name[:3] for name in _MONTHS)}|sept)\b"
_YEAR = r"(?:19|20)\d\d\b"
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_IN_A_YEAR = rf"(?:{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY}|(?:(?<=in )|(?!may [a-z])){_MONTH}|q[1-4]\b)"
_PERIOD = rf"(?:{_YEAR}-\d\d(?:-\d\d)?|{_IN_A_YEAR}(?:,? (?:of )?{_YEAR})?|{_YEAR})"
_PHRASE = re.compile(
    rf"(?<![\w£$€-])(?:(?:(?P<opening>between|from|in) )?(?P<first>{_PERIOD}|may) (?P<joint>and|to|until|through|-) "
    rf"(?P<last>{_PERIOD})"
    r"|(?:(?P<word>on or (?:before|after)|before|after|since|from|until|till|through|up to|to|as of|as at|by|in|on) )?"
    rf"(?P<period>{_PERIOD})(?P<onwards> on$| onwards?| (?:and|or) later)?)(?![\w-])"
)


class Period(NamedTuple):
    span: tuple[int, int]  # in the question
    limits: list[tuple[Test, date]]
    has_year: bool


def periods_in(question: str, usual_year: int) -> Iterator[Period]:
    """Yields each period of a question in lower case. One that gives no year is taken to be in the usual one."""
    for found in _PHRASE.finditer(question):
        year = re.findall(_YEAR, found[0])
        default = int(year[-1]) if year else usual_year
        try:
            first, first_end = _days(found["first"] or found["period"], default)
            last_start, last = _days(found["last"] or found["period"], default)
            if first > last and len(year) < 2:  # November to February
                first, first_end = _days(found["first"], default - 1)
        except ValueError:  # no such day
            continue
        if first > last or (
            found["joint"] == "and" and found["opening"] != "between" and (last_start - first_end).days != 1
        ):
            continue  # "2021 and 2024" leaves out the years between
        word = "since" if found["onwards"] else found["word"]
        by_word: dict[str, list[tuple[Test, date]]] = {
            "before": [("below", first)],
            "after": [("above", last)],
            **{word: [("at_least", first)] for word in ("since", "on or after")},
            **{
                word: [("at_most", last)]
                for word in ("until", "till", "through", "up to", "to", "as of", "as at", "by", "on or before")
            },
        }
        yield Period(found.span(), by_word.get(word, [("at_least", first), ("at_most", last)]), bool(year))


def _days(period: str, year: int) -> tuple[date, date]:
    """Returns a period's first and last day."""
    if written := re.search(_YEAR, period):
        year, period = int(written[0]), period.replace(written[0], "")
    numbers = list(map(int, re.findall(r"\d+", period)))
    if name := re.search(_MONTH, period):
        numbers.insert(0, 1 + [month[:3] for month in _MONTHS].index(name[0][:3]))
    if period.startswith("q"):
        first, last = 3 * numbers[0] - 2, 3 * numbers[0]
    elif len(numbers) == 2:
        return date(year, *numbers), date(year, *numbers)
    else:
        first, last = (numbers[0], numbers[0]) if numbers else (1, 12)
    return date(year, first, 1), date(year, last, calendar.monthrange(year, last)[1])
