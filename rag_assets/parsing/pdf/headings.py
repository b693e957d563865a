"""Tells headings, and their levels, from the type they are set in."""

import re
from collections import Counter
from typing import NamedTuple

from rag_assets.parsing.pdf.characters import BULLETS, UNSPACED_SCRIPT
from rag_assets.parsing.pdf.paragraphs import CAPTION, Section

_MAX_LENGTH = 160
_MAX_IN_A_ROW = 4  # more are a cover, a list of names or the labels of a figure
_LONG_DOCUMENT = 10  # pages; such a document's first page is a cover
_DIVISION = re.compile(r"(part|chapter|appendix|annex)\b|(item|article|section)\b|(note)\b", re.IGNORECASE)
_DIVISION_NUMBER = re.compile(r"\w+ (?:\d+[A-Z]?|[IVX]+|[A-Z])\b")
_NUMBERED = re.compile(r"(\d{1,2}(?:\.\d{1,2})*)\.? ")
_WORD = re.compile(r"[^\W\d_]{3}")
_NOT_IN_HEADINGS = re.compile(r"[=@☐☒_{}]|/s/|https?:|www\.")


class _Rank(NamedTuple):
    """Greater is further out."""

    size: int
    bold: bool
    numbering: int
    capitals: bool


def mark_headings(sections: list[Section], body_size: float, page_count: int) -> None:
    bold: Counter[bool] = Counter()
    for section in sections:
        bold[section.rows[0].line.bold] += len(section.rows)
    bold_stands_out = bold[True] < 2 * bold[False]
    runs: list[list[tuple[Section, _Rank]]] = [[]]
    for section in sections:
        if _looks_like_heading(section, body_size, bold_stands_out):
            runs[-1].append((section, _rank(section)))
        elif runs[-1]:
            runs.append([])
    inside = {rank[:2] for run in runs for section, rank in run if section.rows[0].line.page > 1}
    open_ranks: list[_Rank] = []
    for run in runs[:-1]:  # the last run has no text under it
        if page_count >= _LONG_DOCUMENT:  # a cover's large type would stay in the context of the whole document
            run = [(section, rank) for section, rank in run if rank[:2] in inside]
        floor = 0
        for section, rank in run if len(run) <= _MAX_IN_A_ROW else run[-1:]:
            # Straight after a heading of the same rank comes its subheading, not its successor.
            while open_ranks and open_ranks[-1] <= rank and not (len(open_ranks) == floor and open_ranks[-1] == rank):
                open_ranks.pop()
            open_ranks.append(rank)
            floor = len(open_ranks)
            section.kind, section.level = "heading", floor


def _looks_like_heading(section: Section, body_size: float, bold_stands_out: bool) -> bool:
    if section.kind != "paragraph" or len(section.rows) > 4:
        return False
    lines, text = [row.line for row in section.rows], section.text
    size = min(line.size for line in lines)
    is_large = size > 1.17 * body_size
    is_bold = bold_stands_out and size > 0.88 * body_size and all(line.bold for line in lines)
    if not (is_large or is_bold) or len(text) > _MAX_LENGTH or any(row.has_leader for row in section.rows):
        return False
    if text[0].islower() or text[0] in BULLETS + '($*“"' or CAPTION.match(text) or _NOT_IN_HEADINGS.search(text):
        return False
    if not (_WORD.search(text) or UNSPACED_SCRIPT.search(text)) or any(len(row.cells) > 2 for row in section.rows):
        return False
    if text.endswith((".", "。")):  # an emphasised sentence, unless it is as in "Item 2. Properties."
        return bool(_DIVISION.match(text) and _DIVISION_NUMBER.match(text)) or (text.isupper() and len(text) < 50)
    if not is_bold and size < 1.4 * body_size and (len(text) > 80 or len(lines) > 2):
        return False
    return not text.endswith((",", ";")) and not (text.endswith(":") and len(text) > 50)


def _rank(section: Section) -> _Rank:
    line, text = section.rows[0].line, section.text
    numbering = 0
    if (division := _DIVISION.match(text)) and _DIVISION_NUMBER.match(text):
        numbering = 20 - (division.lastindex or 0)
    elif numbered := _NUMBERED.match(text):
        numbering = 10 - numbered[1].count(".")
    return _Rank(round(line.size), line.bold, numbering, not numbering and line.text.isupper())
