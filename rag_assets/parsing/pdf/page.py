"""Positioned lines: all that layout knows of a page, whether they come from a text layer or from OCR."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from rag_assets.parsing.builder import Rectangle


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


class Description(NamedTuple):
    """What a model wrote about part of a page."""

    text: str
    box: Rectangle  # on the page as it is displayed


@dataclass(slots=True)
class Page:
    number: int
    height: float
    lines: list[Line]  # in the order they were drawn
    turned: list[Line] = field(default_factory=list)  # at an angle to the rest: axis labels, stamps
    garbled: int = 0  # characters left out because their font does not say what they are
    turn: int = 0  # degrees clockwise that set the displayed page's text upright
    descriptions: list[Description] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.lines or self.turned or self.descriptions)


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


def enclosing(first: Rectangle, second: Rectangle) -> Rectangle:
    return min(first[0], second[0]), min(first[1], second[1]), max(first[2], second[2]), max(first[3], second[3])
