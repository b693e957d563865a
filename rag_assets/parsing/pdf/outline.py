"""Marks as headings the rows that the PDF's outline (its bookmarks) names."""

import re
from collections import defaultdict
from collections.abc import Sequence

from rag_assets.parsing.pdf.characters import clean
from rag_assets.parsing.pdf.page import OutlineEntry
from rag_assets.parsing.pdf.rows import Row

_MAX_ROWS = 3  # in one heading
_MAX_PAGES_PER_HEADING = 12
_NUMBERING = re.compile(r"^(?:(?:chapter|appendix|part|section) \w{1,4}\b|(?:\d+|[a-z](?=[. ]))(?:\.\d+)*)[.:]? ")
_NOT_WORD = re.compile(r"[\W_]+")


def mark_outline(outline: Sequence[OutlineEntry], pages: dict[int, list[Row]]) -> bool:
    """False, with nothing marked, if the outline is too sparse or does not match what is printed."""
    by_page = defaultdict(list)
    for entry in outline:
        by_page[entry.page].append(entry)
    found: list[tuple[int, list[Row]]] = []
    for page, entries in by_page.items():
        runs = _runs_by_text(pages.get(page, []))
        taken: set[int] = set()
        for entry in entries:
            named = (run for key in _keys(clean(entry.title)) for run in runs.get(key, ()))
            if free := [run for run in named if taken.isdisjoint(map(id, run))]:
                best = max(free, key=lambda run: (run[0].line.size, run[0].line.bold))
                taken.update(map(id, best))
                found.append((entry.level, best))
    if len(found) < max(2, 0.6 * len(outline), len(pages) / _MAX_PAGES_PER_HEADING):
        return False
    for level, run in found:
        for row in run:
            row.level, row.continues_heading = level, row is not run[0]
    return True


def _runs_by_text(rows: list[Row]) -> dict[str, list[list[Row]]]:
    runs = defaultdict(list)
    for start in range(len(rows)):
        for end in range(start + 1, min(start + _MAX_ROWS, len(rows)) + 1):
            text = " ".join(row.line.text for row in rows[start:end])
            if len(text) > 200 or rows[end - 1].has_leader:
                break
            for key in _keys(text):
                runs[key].append(rows[start:end])
    return runs


def _keys(text: str) -> list[str]:
    """The letters and digits, with and without the section number, which either side may lack."""
    text = text.lower().strip()
    return [key for key in dict.fromkeys(_NOT_WORD.sub("", form) for form in (text, _NUMBERING.sub("", text))) if key]
