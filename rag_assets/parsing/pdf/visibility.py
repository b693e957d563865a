"""Finds the characters of a text layer that the page does not show, or shows struck out.

Shapes and colours tell cheaply which lines are in doubt. Only for those is the page drawn, to see what is there.
"""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pymupdf
from numpy.typing import NDArray

from rag_assets.parsing.inline import LEAST_CONTRAST, Look, unseen
from rag_assets.parsing.pdf.page import enclosing
from rag_assets.parsing.pdf.shapes import Boxes, Shapes

Span = dict[str, Any]

_ZOOM, _MOST_PIXELS = 2.0, 8_000_000
_PAINTED = pymupdf.mupdf.FZ_STEXT_FILLED | pymupdf.mupdf.FZ_STEXT_STROKED
_PAIRS_AT_ONCE = 2_000_000
_WORD = re.compile(r"\S+")
_STRIKE_HEIGHTS = (0.17, 0.5)  # above the baseline, in font sizes


class Visibility:
    def __init__(
        self, spans: Sequence[Span], shapes: Shapes, images: Boxes, draw: Callable[[float], Any], area: float
    ) -> None:
        """Each span has its `order` of drawing, and `is_level`.

        `images` are those that are drawn over text. `draw` gives the unturned page's pixels at a zoom.
        """
        self._spans, self._shapes, self._images, self._draw = spans, shapes, images, draw
        self._zoom = min(_ZOOM, (_MOST_PIXELS / max(area, 1)) ** 0.5)
        rows = [
            (*s["bbox"], s["origin"][1], s["size"], s["order"], s["color"], s["alpha"], s["is_level"]) for s in spans
        ]
        table = np.array(rows, np.float64).reshape(-1, 10)
        self._boxes, self._baselines, self._sizes, self._order = table[:, :4], table[:, 4], table[:, 5], table[:, 6]
        self._inks, self._is_clear, self._is_level = _channels(table[:, 7]), table[:, 8] < 20, table[:, 9] > 0
        self._strikes: dict[int, list[tuple[float, float, float]]] = {}
        self._covers: dict[int, list[int]] = {}

    def doubtful(self) -> set[int]:
        """Returns the places of the spans that may be hidden or struck out, in whole or in part."""
        shapes, boxes = self._shapes, self._boxes
        middles = (boxes[:, 1] + boxes[:, 3]) / 2
        is_backed, is_doubtful = np.zeros(len(boxes), bool), self._is_clear.copy()
        step = max(1, _PAIRS_AT_ONCE // max(len(boxes), 1))
        for first in range(0, len(shapes.boxes), step):
            some = shapes.boxes[first : first + step]
            touches = (some[:, 1] < boxes[:, 3:]) & (some[:, 3] > boxes[:, 1:2])
            span, shape = np.nonzero(touches & (some[:, 0] < boxes[:, 2:3] - 1) & (some[:, 2] > boxes[:, :1] + 1))
            if not len(span):
                continue
            shape += first
            top, bottom, size = shapes.boxes[shape, 1], shapes.boxes[shape, 3], self._sizes[span]
            is_area = (
                shapes.is_solid[shape] & (top < middles[span] - 0.2 * size) & (bottom > middles[span] + 0.2 * size)
            )
            is_over = is_area & (shapes.order[shape] > self._order[span])
            is_alike = np.abs(_channels(shapes.colours[shape]) - self._inks[span]).max(1, initial=0) < LEAST_CONTRAST
            is_doubtful[span[is_over | (is_area & is_alike)]] = True
            # A marker pen's stroke looks like a small frame, until the page is drawn.
            is_stroke = shapes.is_outline[shape] & (top < middles[span]) & (middles[span] < bottom)
            is_stroke &= (
                (bottom - top > 0.6 * size) & (bottom - top < 4 * size) & (shapes.order[shape] > self._order[span])
            )
            is_doubtful[span[is_stroke & (shapes.boxes[shape, 2] - shapes.boxes[shape, 0] > size)]] = True
            holds = (shapes.boxes[shape, 0] <= boxes[span, 0] + size) & (
                shapes.boxes[shape, 2] >= boxes[span, 2] - size
            )
            is_backed[span[is_area & holds & shapes.is_rectangle[shape]]] = True
            for at, cover in zip(span[is_over].tolist(), shape[is_over].tolist(), strict=True):
                self._covers.setdefault(at, []).append(cover)
            height = (self._baselines[span] - (top + bottom) / 2) / size
            is_strike = (bottom - top < 0.3 * size) & (height > _STRIKE_HEIGHTS[0]) & (height < _STRIKE_HEIGHTS[1])
            is_strike &= self._is_level[span]
            for at, line in zip(span[is_strike].tolist(), shape[is_strike].tolist(), strict=True):
                self._note_strike(at, *shapes.boxes[line].tolist())
        is_doubtful |= (self._inks.min(1, initial=255) > 255 - LEAST_CONTRAST) & ~is_backed
        for x0, y0, x1, y1 in self._images:
            is_doubtful |= (y0 < middles) & (middles < y1) & (x0 < boxes[:, 2]) & (boxes[:, 0] < x1)
        return {*np.flatnonzero(is_doubtful).tolist(), *self._strikes}

    def looks(self, at: int, characters: Sequence[dict[str, Any]]) -> list[Look]:
        """Returns the look of each character of a doubtful span."""
        span = self._spans[at]
        found: list[Look] = ["plain"] * len(characters)
        middles = [(one["bbox"][0] + one["bbox"][2]) / 2 for one in characters]

        def within(x0: float, x1: float) -> list[int]:
            return [place for place, x in enumerate(middles) if x0 <= x <= x1]

        for x0, x1, y in self._strikes.get(at, ()):
            for place in within(x0, x1):
                # A span's first space may be on another baseline than its letters, as before a fraction.
                found[place] = "struck" if characters[place]["origin"][1] > y else found[place]
        for cover in self._covers.get(at, ()) if span["is_level"] else ():
            places = within(*self._shapes.boxes[cover, [0, 2]])
            # A highlighter's mark lies over text too, so the pixels decide.
            under = characters[places[0] : places[-1] + 1] if places else []
            if under and (look := "hidden" if self._is_overwritten(cover, at) else self._unseen(span, under)):
                found[places[0] : places[-1] + 1] = [look] * len(under)
        for word in _WORD.finditer("".join(one["c"][:1] for one in characters)):
            if found[word.start()] == "plain" and (look := self._unseen(span, characters[word.start() : word.end()])):
                found[word.start() : word.end()] = [look] * len(word[0])
        return _with_spaces_as_neighbours(found, characters)

    def _note_strike(self, at: int, x0: float, y0: float, x1: float, y1: float) -> None:
        """Keeps a line that starts and ends at text. One that runs on is part of a table or a chart."""
        size = self._sizes[at]
        row = self._boxes[np.abs(self._baselines - self._baselines[at]) < 0.3 * size]
        if x1 - x0 > 0.3 * size and all(
            ((row[:, 0] - 0.6 * size < x) & (x < row[:, 2] + 0.6 * size)).any() for x in (x0, x1)
        ):
            self._strikes.setdefault(at, []).append((x0, x1, (y0 + y1) / 2))

    def _is_overwritten(self, cover: int, at: int) -> bool:
        """Returns whether other text was printed on the cover, where the span lies under it."""
        (x0, _, x1, _), boxes, own = self._shapes.boxes[cover], self._boxes, self._boxes[at]
        across = np.minimum(boxes[:, 2], min(x1, own[2])) - np.maximum(boxes[:, 0], max(x0, own[0]))
        is_level = np.abs(self._baselines - self._baselines[at]) < 0.6 * self._sizes[at]
        is_later = (self._order > self._shapes.order[cover]) & ~self._is_clear & (self._sizes < 2 * self._sizes[at])
        return bool(self._shapes.is_rectangle[cover] and (is_later & is_level & (across > 0.4 * self._sizes[at])).any())

    def _unseen(self, span: Span, characters: Sequence[dict[str, Any]]) -> Look | None:
        """Returns the characters' look if nothing is to be seen where they are. A scan's own letters count."""
        x0, y0, x1, y1 = enclosing(*(one["bbox"] for one in characters))
        is_worded = any(one["c"].isalnum() for one in characters)
        if span["is_level"] and is_worded:  # the box reaches into the lines above and below
            y0, y1 = max(y0, span["origin"][1] - 0.62 * span["size"]), min(y1, span["origin"][1] - 0.05 * span["size"])
            x0, x1 = x0 + 0.1 * span["size"], x1 - 0.1 * span["size"]
        left, top, right, bottom = (max(round(value * self._zoom), 0) for value in (x0, y0, x1, y1))
        pixels = self._pixels[top:bottom, left:right].reshape(-1, 3).astype(np.int16)
        if len(pixels) < 4:
            return None
        if np.ptp(pixels, axis=0).max() < LEAST_CONTRAST:
            return unseen(pixels[0].tolist())
        is_painted = span["char_flags"] & _PAINTED and span["alpha"] >= 20
        if not (is_painted and is_worded and len(characters) > 2):
            return None
        # Other text may be printed at the same place. Ink that is the colour of most of its box is the paper's.
        distances = np.abs(pixels - _channels(np.array([span["color"]]))).max(1)
        return "hidden" if (distances < LEAST_CONTRAST).mean() > 0.72 else None

    @cached_property
    def _pixels(self) -> NDArray[np.uint8]:
        picture = self._draw(self._zoom)
        return np.frombuffer(picture.samples, np.uint8).reshape(picture.height, picture.width, 3)


def _with_spaces_as_neighbours(looks: list[Look], characters: Sequence[dict[str, Any]]) -> list[Look]:
    """Returns the looks with that of the words on both sides given to each run of spaces."""
    for is_space, group in groupby(range(len(looks)), lambda place: characters[place]["c"].isspace()):
        first, *rest = group
        end = first + 1 + len(rest)
        if is_space and len(around := {*looks[max(first - 1, 0) : first], *looks[end : end + 1]}) == 1:
            looks[first:end] = [*around] * (end - first)
    return looks


def _channels(colours: NDArray[Any]) -> NDArray[np.int64]:
    return np.asarray(colours.astype(np.int64)[:, None] >> np.array([16, 8, 0]) & 255)
