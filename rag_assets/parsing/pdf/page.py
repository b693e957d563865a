"""Positioned lines: all that layout knows of a page, whether they come from a text layer or from OCR."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rag_assets.parsing.builder import Rectangle
from rag_runtime.document import BlockKind


@dataclass(slots=True)
class Line:
    """Text on one baseline with no wide gap in it. Positions are on the page turned so that its text is upright."""

    text: str
    x0: float
    x1: float
    baseline: float
    size: float
    page: int
    box: Rectangle  # on the page as it is displayed
    bold: bool = False  # throughout
    monospaced: bool = False  # throughout
    faint: bool = False  # pale, or seen through


class Inset(NamedTuple):
    """Holds a block that has a place on a page and is not laid out with it: a comment, or what a picture says."""

    text: str
    box: Rectangle  # on the page as it is displayed
    kind: BlockKind = "generated"


@dataclass(slots=True)
class Page:
    number: int
    height: float
    lines: list[Line]  # in the order they were drawn
    turned: list[Line] = field(default_factory=list)  # apart from the rest: axis labels, stamps, watermarks
    running: list[Line] = field(default_factory=list)  # the headers and footers that first appear here
    garbled: int = 0  # characters left out because their font does not say what they are
    turn: int = 0  # degrees clockwise that set the displayed page's text upright
    insets: list[Inset] = field(default_factory=list)
    rules: Sequence[Rectangle] = ()  # drawn lines, if they run both ways; positioned as the lines of text are
    unmapped: list[Rectangle] = field(default_factory=list)  # where the garbled lines are, as displayed
    pictures: list[Rectangle] = field(default_factory=list)  # as displayed
    left_out: set[str] = field(default_factory=set)  # the looks of its text that is not among the lines

    @property
    def is_empty(self) -> bool:
        return not (self.lines or self.turned or self.insets)


class OutlineEntry(NamedTuple):
    level: int
    title: str
    page: int


def body_size(lines: Iterable[Line]) -> float:
    """The font size that most of the text is set in."""
    characters: Counter[float] = Counter()
    for line in lines:
        characters[line.size] += len(line.text)
    return max(characters, key=characters.__getitem__, default=10.0)


def holds_middle(outer: Rectangle, inner: Rectangle) -> bool:
    return outer[0] <= (inner[0] + inner[2]) / 2 <= outer[2] and outer[1] <= (inner[1] + inner[3]) / 2 <= outer[3]


def enclosing(*boxes: Rectangle) -> Rectangle:
    x0s, y0s, x1s, y1s = zip(*boxes, strict=True)
    return min(x0s), min(y0s), max(x1s), max(y1s)
