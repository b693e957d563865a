"""Finds what a page's text layer cannot convey: figures, and dense mathematics."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pymupdf
from scipy import ndimage

from rag_assets.parsing.builder import Rectangle
from rag_assets.parsing.pdf.page import Page, holds_middle

_CELLS = 80  # along the page's longer side; marks in neighbouring cells belong to one figure
_SMALLEST_SIDE, _SMALLEST_SHARE = 40, 0.02  # in points, and of the page's area; logos and icons are smaller
_MARGIN = 0.15  # of the page's height, where letterheads are
_MOST_TEXT = 0.25  # of a figure's area; with more, it is a table, a frame or a background
_MATH_FONT = re.compile(r"math|cm(?:mi|sy|ex)|ms[ab]m|mt(?:mi|sy|ex)|[tp]x(?:mi|sy|ex)|symbol", re.IGNORECASE)
_MATH_SIGN = re.compile("[\u2200-\u2211\u2213-\u22ff\U0001d400-\U0001d7ff]")


class Figure(NamedTuple):
    box: Rectangle  # on the page as it is displayed
    pixels: str  # the digest of a lone embedded image, which is the same at any size; else empty


class _Mark(NamedTuple):
    box: pymupdf.Rect
    image: str = ""
    bends: int = 0  # curves and slanted lines, which tables and rules lack
    filled: bool = False


def find_figures(source: pymupdf.Page, page: Page) -> Iterator[Figure]:
    area, height = abs(source.rect), source.rect.height
    for marks in _clusters(list(_marks(source, page)), source.rect):
        corners = np.array([tuple(mark.box) for mark in marks])
        box = pymupdf.Rect(*corners[:, :2].min(0), *corners[:, 2:].max(0)) & source.rect
        if min(box.width, box.height) < _SMALLEST_SIDE or abs(box) < _SMALLEST_SHARE * area:
            continue
        if box.y1 < _MARGIN * height or box.y0 > (1 - _MARGIN) * height:
            continue
        text_share = _text_area(page, box) / abs(box)
        if sum(abs(mark.box) for mark in marks if mark.image) > 0.3 * abs(box):
            is_figure = text_share < _MOST_TEXT
        else:
            bends = sum(mark.bends for mark in marks)
            is_frame = sum(bool(mark.bends) for mark in marks) < 3 and bends in (4, 8) and text_share > 0.05
            is_figure = text_share < _MOST_TEXT and ((bends > 1 and not is_frame) or _has_bars(marks))
        if is_figure:
            lone = marks[0].image if len(marks) == 1 and not text_share else ""
            yield Figure(tuple(box if lone else _with_labels(box, page) & source.rect), lone)


def is_mathematical(source: pymupdf.Page) -> bool:
    blocks = source.get_text("dict", flags=pymupdf.TEXT_MEDIABOX_CLIP)["blocks"]
    spans = [span for block in blocks for line in block["lines"] for span in line["spans"]]
    texts = [(span["font"], re.sub("[\\s.·•\uf0b7]", "", span["text"])) for span in spans]
    signs = sum(len(text if _MATH_FONT.search(font) else _MATH_SIGN.findall(text)) for font, text in texts)
    return signs > max(20, 0.1 * sum(len(text) for _, text in texts))


def _marks(source: pymupdf.Page, page: Page) -> Iterator[_Mark]:
    turn, area = source.rotation_matrix, abs(source.rect)
    for image in source.get_image_info(hashes=True):
        box = pymupdf.Rect(image["bbox"]) * turn & source.rect
        if not (abs(box) > 0.8 * area and len(page.lines) > 3):  # a background, or a scan under its own text
            yield _Mark(box, image["digest"].hex())
    for path in source.get_drawings():
        box = path["rect"] * turn
        bends = sum(map(_is_bent, path["items"]))
        if path["type"] == "f" and path["fill"] == (1, 1, 1):
            continue
        if bends or abs(box) < 0.6 * area:  # else a border or a background
            yield _Mark(box, bends=bends, filled=path["fill"] is not None)


def _is_bent(item: tuple[Any, ...]) -> bool:
    kind, *points = item
    return bool(kind == "c" or (kind == "l" and min(map(abs, points[0] - points[1])) > 0.2))


def _clusters(marks: list[_Mark], frame: pymupdf.Rect) -> list[list[_Mark]]:
    """Through a coarse grid, since a plot may have a hundred thousand marks."""
    cell = max(frame.width, frame.height) / _CELLS
    corners = [[min(max(int(value / cell), 0), _CELLS) for value in mark.box] for mark in marks]
    grid = np.zeros((_CELLS + 3, _CELLS + 3), bool)
    for mark, (x0, y0, x1, y1) in zip(marks, corners, strict=True):
        reach = 1 if mark.image else 2  # the parts of a drawing stand further apart than the tiles of an image
        grid[y0 : max(y0, y1) + reach, x0 : max(x0, x1) + reach] = True
    labels, _ = ndimage.label(grid)
    clusters = defaultdict(list)
    for mark, (x0, y0, _, _) in zip(marks, corners, strict=True):
        clusters[labels[y0, x0]].append(mark)
    return [clusters[label] for label in sorted(clusters)]


def _has_bars(marks: list[_Mark]) -> bool:
    """Bars are equally thick and start level, but differ in length."""
    lengths = defaultdict(set)
    for box in (mark.box for mark in marks if mark.filled and min(mark.box.width, mark.box.height) > 3):
        lengths["up", round(box.y1), round(box.width)].add(round(box.height))
        lengths["right", round(box.x0), round(box.height)].add(round(box.width))
    return any(len(found) > 2 for found in lengths.values())


def _text_area(page: Page, box: pymupdf.Rect) -> float:
    inside = (line.box for line in (*page.lines, *page.turned) if holds_middle(tuple(box), line.box))
    return sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in inside)


def _with_labels(box: pymupdf.Rect, page: Page) -> pymupdf.Rect:
    """The names of axes and the figures along them lie just outside the drawing."""
    near = tuple(box + pymupdf.Rect(-35, -20, 35, 30))
    for line in (*page.lines, *page.turned):
        if len(line.text) < 40 and holds_middle(near, line.box):
            box = box | line.box
    return box
