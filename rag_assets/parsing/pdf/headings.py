"""Tells headings, and their levels, from the type they are set in."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from rag_assets.parsing.pdf.characters import BULLETS, UNSPACED_SCRIPT
from rag_assets.parsing.pdf.paragraphs import CAPTION, Section

_MAX_LENGTH = 160
_LARGE = 1.17  # times the size of the body
_MAX_IN_A_ROW = 4  # more are a cover, a list of names or the labels of a figure
_LONG_DOCUMENT = 10  # pages; such a document's first page is a cover
_DIVISION = re.compile(r"(part|chapter|appendix|annex)\b|(item|article|section)\b|(note)\b", re.IGNORECASE)
_DIVISION_NUMBER = re.compile(r"\w+ (?:\d+[A-Z]?|[IVX]+|[A-Z])\b")
_NUMBERED = re.compile(r"(\d{1,2}(?:\.\d{1,2})*)\.? ")
_WORD = re.compile(r"[^\W\d_]{3}")
_NOT_IN_HEADINGS = re.compile(r"[=@☐☒{}]|__|/s/|https?:|www\.")


class _Rank(NamedTuple):
    """Greater is further out."""

    size: int
    bold: bool
    numbering: int
    capitals: bool


@dataclass(slots=True)
class _Candidate:
    section: Section
    rank: _Rank
    titles_page: bool  # it heads a table that starts its page, as a financial statement does


def mark_headings(sections: list[Section], body_size: float, page_count: int) -> list[Section]:
    runs = _runs(sections, body_size)
    inside = {heading.rank[:2] for run in runs for heading in run if heading.section.rows[0].line.page > 1}
    open_ranks: list[_Rank] = []
    for run in runs:
        if page_count >= _LONG_DOCUMENT:  # a cover's large type would stay in the context of the whole document
            run = [heading for heading in run if heading.rank[:2] in inside]
        run = _with_numbers_attached(_without_bylines(run, inside))
        if len(run) > _MAX_IN_A_ROW:
            run = [heading for heading in run[:-2] if heading.rank.numbering > 10][-2:] + run[-2:]
        for index, heading in enumerate(run):
            while open_ranks and _closes(heading, open_ranks[-1], body_size, adjacent=index > 0):
                open_ranks.pop()
            open_ranks.append(heading.rank)
            heading.section.kind, heading.section.level = "heading", len(open_ranks)
    return [section for section in sections if section.rows]


def _runs(sections: list[Section], body_size: float) -> list[list[_Candidate]]:
    """Runs of neighbouring sections that look like headings and have text under them."""
    bold = Counter(row.line.bold for section in sections for row in section.rows)
    runs: list[list[_Candidate]] = [[]]
    for index, section in enumerate(sections):
        over_table = any(after.kind == "table" for after in sections[index + 1 : index + 4])
        starts_page = not index or sections[index - 1].rows[-1].line.page != section.rows[0].line.page
        titles_page = over_table and starts_page
        continues_title = over_table and bool(runs[-1]) and runs[-1][-1].titles_page
        if _looks_like_heading(section, body_size, bold[True] < 2 * bold[False], titles_page or continues_title):
            runs[-1].append(_Candidate(section, _rank(section), titles_page))
        elif runs[-1]:
            runs.append([])
    return runs[:-1]


def _without_bylines(run: list[_Candidate], inside: set[tuple[int, bool]]) -> list[_Candidate]:
    """Authors and dates follow the title, in plain type that no later page uses."""
    return run[:1] + [
        heading for heading in run[1:] if heading.rank.bold or heading.rank[:2] in inside or heading is run[-1]
    ]


def _with_numbers_attached(run: list[_Candidate]) -> list[_Candidate]:
    """Joins "Chapter 2" to the name under it."""
    for number, name in pairwise(run):
        if number.rank.numbering > 10 and _DIVISION_NUMBER.fullmatch(number.section.text) and not name.rank.numbering:
            name.section.rows, number.section.rows = number.section.rows + name.section.rows, []
            name.rank = number.rank._replace(size=max(name.rank.size, number.rank.size))
    return [heading for heading in run if heading.section.rows]


def _closes(heading: _Candidate, earlier: _Rank, body_size: float, adjacent: bool) -> bool:
    if adjacent and earlier == heading.rank and not earlier.numbering:
        return False  # straight after a heading of the same rank comes its subheading, not its successor
    return earlier <= heading.rank or (
        heading.titles_page and not earlier.numbering and earlier.size < _LARGE * body_size
    )


def _looks_like_heading(section: Section, body_size: float, bold_stands_out: bool, titles_page: bool) -> bool:
    if section.kind != "paragraph" or len(section.rows) > (5 if titles_page else 4):
        return False
    lines, text = [row.line for row in section.rows], section.text
    size = min(line.size for line in lines)
    is_bold = bold_stands_out and (size > 0.88 * body_size or titles_page) and all(line.bold for line in lines)
    stands_out = is_bold or size > _LARGE * body_size or (titles_page and text.isupper() and text.count(" ") > 1)
    if not stands_out or len(text) > _MAX_LENGTH or any(row.has_leader for row in section.rows):
        return False
    if text[0].islower() or text[0] in BULLETS + '($*“"' or CAPTION.match(text) or _NOT_IN_HEADINGS.search(text):
        return False
    if not (_WORD.search(text) or UNSPACED_SCRIPT.search(text)) or any(len(row.cells) > 2 for row in section.rows):
        return False
    if text.endswith((".", "。")):  # an emphasised sentence, unless it is as in "Item 2. Properties."
        return bool(_DIVISION.match(text) and _DIVISION_NUMBER.match(text)) or (text.isupper() and len(text) < 50)
    if not (is_bold or text.isupper()) and size < 1.4 * body_size and (len(text) > 80 or len(lines) > 2):
        return False
    return not text.endswith((",", ";")) and not (text.endswith(":") and text.count(" ") > 8)


def _rank(section: Section) -> _Rank:
    line, text = section.rows[0].line, section.text
    numbering = 0
    if (division := _DIVISION.match(text)) and _DIVISION_NUMBER.match(text):
        numbering = 20 - (division.lastindex or 0)
    elif numbered := _NUMBERED.match(text):
        numbering = 10 - numbered[1].count(".")
    return _Rank(round(line.size), line.bold, numbering, not numbering and line.text.isupper())
