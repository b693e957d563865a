"""A parsed document: one string, and spans that say what each part of it is and where it came from."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal, NamedTuple, TypeVar

BlockKind = Literal["sheet", "heading", "paragraph", "code", "table_header", "table_rows", "generated", "navigation"]
FieldValue = str | int | float | bool | list[str]

CELL_SEPARATOR = " | "


class Block(NamedTuple):
    """Blocks follow one another, and only white space lies between them.

    A table is an optional `table_header` followed by `table_rows`, one row a line. A `sheet` is a
    sheet's name, which acts as the topmost heading. `generated` text was written by a model. `navigation` is a web
    page's menus, which come last and are in no chunk.
    """

    start: int
    end: int
    kind: BlockKind
    level: int = 0  # of a heading, 1 being the outermost; of code, that of the outermost heading which it ends


class PageSpan(NamedTuple):
    start: int
    end: int
    page: int  # a page or slide, from 1


class Box(NamedTuple):
    """Where one line is printed: points from the top left of the page as it is displayed."""

    start: int
    end: int
    page: int
    x0: float
    y0: float
    x1: float
    y1: float


Located = TypeVar("Located", Block, PageSpan, Box)


@dataclass(frozen=True)
class ParsedDocument:
    text: str
    title: str = ""  # empty when the file states none
    blocks: Sequence[Block] = ()
    pages: Sequence[PageSpan] = ()
    boxes: Sequence[Box] = ()
    page_count: int = 0
    fields: dict[str, FieldValue] = field(default_factory=dict)  # the user's own, from front matter
    warnings: Sequence[str] = ()  # what could not be read, and why
    awaits: Sequence[str] = ()  # tools whose absence left something unread; it is parsed again once one is there
    incomplete: bool = False  # a passing fault left something unread; it is parsed again later

    def pages_of(self, start: int, end: int) -> list[int]:
        return sorted({span.page for span in overlapping(self.pages, start, end)})


def overlapping(spans: Sequence[Located], start: int, end: int) -> Sequence[Located]:
    """Those of the ordered, disjoint spans that share a character with [start, end)."""
    first = bisect_right(spans, start, key=attrgetter("end"))
    return spans[first : bisect_right(spans, end - 1, key=attrgetter("start"))]


def pages_named(pages: list[int], file_format: object) -> str:
    """Returns "page 3", "slides 4–5" or the like, and "" for no pages."""
    unit = "slide" if file_format in ("pptx", "ppt", "odp") else "page"
    return "" if not pages else f"{unit} {pages[0]}" if len(pages) == 1 else f"{unit}s {pages[0]}–{pages[-1]}"
