"""Chooses the document's title."""

import re
from collections.abc import Sequence
from itertools import takewhile

from rag_assets.parsing.pdf.characters import SOFT_HYPHEN, clean
from rag_assets.parsing.pdf.page import Page, body_size
from rag_assets.parsing.pdf.rows import group_by_baseline, joined

_MAX_LENGTH = 250
_WORD = re.compile(r"[^\W\d_]{2}")
_LEFT_BY_SOFTWARE = re.compile(
    r"^microsoft \w+ - |\.(?:docx?|pdf|xlsx?|pptx?|od[tps]|rtf|txt|tex|dvi|e?ps|indd|qx[dp]|html?|md|png|jpe?g|tiff?)$"
    r"|^(?:untitled|unknown|no title|title|none|(?:new |untitled )?document|(?:powerpoint )?presentation|slide|book"
    r"|sheet|layout|scan|print)[- ]?\d*$|^[a-z]:\\|^/|://|\ufffd"
    r"|^\S*(?:_|\d{3})\S*$|^[\da-f-]{16,}$",  # a file name or an id
    re.IGNORECASE,
)


def choose_title(stated: str, pages: Sequence[Page]) -> str:
    stated = clean(stated.rstrip("\0")).replace(SOFT_HYPHEN, "").strip()
    if _is_plausible(stated):
        return stated
    printed = _printed_title(pages) if pages and pages[0].number == 1 else ""
    return printed if _is_plausible(printed) else ""


def _is_plausible(title: str) -> bool:
    return len(title) <= _MAX_LENGTH and bool(_WORD.search(title)) and not _LEFT_BY_SOFTWARE.search(title)


def _printed_title(pages: Sequence[Page]) -> str:
    """The first page's largest text, if it is high on the page, all in one place, and clearly larger than the body."""
    lines = [line for line in pages[0].lines if _WORD.search(line.text)]
    size = max((line.size for line in lines), default=0)
    if size < 1.25 * body_size(line for page in pages[:10] for line in page.lines):
        return ""
    rows = [joined(row) for row in group_by_baseline(line for line in pages[0].lines if line.size > 0.95 * size)]
    top = rows[0].baseline
    together = list(takewhile(lambda pair: pair[1].baseline - top <= 1.8 * size * pair[0], enumerate(rows)))
    recurs = any(line.size == size and line.text != rows[0].text for page in pages[1:3] for line in page.lines)
    if len(together) < len(rows) or len(rows) > 4 or top > 0.6 * pages[0].height or recurs:
        return ""  # that is the type of the section headings
    return " ".join(row.text for row in rows).replace(SOFT_HYPHEN + " ", "").replace(SOFT_HYPHEN, "")
