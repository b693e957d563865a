"""Reads a page's text layer into positioned lines."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import pymupdf

from rag_assets.parsing.builder import Rectangle
from rag_assets.parsing.pdf.characters import SOFT_HYPHEN, clean
from rag_assets.parsing.pdf.page import Line, Page

_Span = dict[str, Any]
_Matrix = tuple[float, ...]

_SUPERSCRIPT, _MONOSPACED, _BOLD = 1, 8, 16
_BOLD_NAME = re.compile(r"bold|black|heavy|demi|-medi$|^(?:cm|sf)bx", re.IGNORECASE)
_MONOSPACED_NAME = re.compile(r"mono(?!type)|courier|consol|menlo|nimbusmon|^(?:cm|sf)tt", re.IGNORECASE)
_IDENTITY = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0)
_UPRIGHTING = {(1, 0): 0, (0, -1): 90, (-1, 0): 180, (0, 1): 270}
_SPACED_CELL = re.compile(r"\S+(?: {1,3}\S+)*")


def read_page(source: pymupdf.Page) -> Page:
    blocks = source.get_text("dict", flags=pymupdf.TEXT_MEDIABOX_CLIP)["blocks"]
    drawn = []
    angles: Counter[int] = Counter()
    for block in blocks:
        for line in block["lines"]:
            if (text := _text(line["spans"])).strip():
                x, y = line["dir"]
                angle = _UPRIGHTING.get((round(x), round(y)), -1) if abs(x * y) < 0.1 else -1
                angles[angle] += len(text) if angle >= 0 else 0
                drawn.append((text, line["spans"], angle))
    main_angle = max(angles, key=angles.__getitem__, default=0)
    upright = pymupdf.Matrix(max(main_angle, 0))
    frame = source.rect * source.derotation_matrix * upright
    to_upright = tuple(upright * pymupdf.Matrix(1, 0, 0, 1, -frame.x0, -frame.y0))
    to_display = tuple(source.rotation_matrix)
    page = Page(source.number + 1, frame.height, [], turn=(max(main_angle, 0) - source.rotation) % 360)
    for text, spans, angle in drawn:
        unknown = text.count("\ufffd")
        if unknown and 2 * unknown > len(text) - text.count(" "):
            page.garbled += unknown
            text = text.replace("\ufffd", " ")
            if not any(map(str.isalnum, text)):
                continue
        line = _line(text, spans, page.number, to_upright, to_display)
        if angle != main_angle:
            page.turned.append(line)
        elif "    " in line.text and not line.monospaced and not angle and not source.rotation:
            page.lines += _split_at_padding(line)
        else:
            page.lines.append(line)
    page.lines = [line for line in page.lines if line.text != SOFT_HYPHEN]
    return page


def _text(spans: list[_Span]) -> str:
    text = ""
    for span in spans:
        if span["flags"] & _SUPERSCRIPT and text[-1:].isdigit() and span["text"][:1].isdigit():
            text += "^"  # or 10 to the 3rd would read as 103
        text += span["text"]
    return clean(text)


def _line(text: str, spans: list[_Span], page: int, to_upright: _Matrix, to_display: _Matrix) -> Line:
    inked = [span for span in spans if not span["text"].isspace()] or spans
    main = inked[0]
    if len(inked) == 1:  # most cells of most tables
        box = main["bbox"]
        bold, monospaced = _style(main["font"], main["flags"])
    else:
        main = max(inked, key=lambda span: len(span["text"]))
        lefts, tops, rights, bottoms = zip(*(span["bbox"] for span in inked), strict=True)
        box = (min(lefts), min(tops), max(rights), max(bottoms))
        worded = [span for span in inked if len(span["text"]) > 1 and not span["flags"] & _SUPERSCRIPT] or inked
        bold, monospaced = map(all, zip(*{_style(span["font"], span["flags"]) for span in worded}, strict=True))
    size = max(round(main["size"], 1), 1.0)
    x0, _, x1, _ = _transformed(box, to_upright)
    baseline = _transformed(main["origin"] * 2, to_upright)[1]
    # Spaces that pad a span are inside its box.
    first, last = inked[0]["text"], inked[-1]["text"]
    before, after = len(first) - len(first.lstrip()), len(last) - len(last.rstrip())
    space = min(size * (0.6 if monospaced else 0.26), (x1 - x0) / (before + after + 1))
    x0, x1 = x0 + before * space, x1 - after * space
    return Line(text.strip(), x0, x1, baseline, size, page, _transformed(box, to_display), bold, monospaced)


@lru_cache(maxsize=256)
def _style(font: str, flags: int) -> tuple[bool, bool]:
    """Bold and monospaced. Many fonts say so only in their names."""
    return bool(flags & _BOLD or _BOLD_NAME.search(font)), bool(flags & _MONOSPACED or _MONOSPACED_NAME.search(font))


def _split_at_padding(line: Line) -> Iterator[Line]:
    """Cells that were lined up with spaces. Their positions are estimates: a space is half as wide as a letter."""
    unit = (line.x1 - line.x0) / (2 * len(line.text) - line.text.count(" "))
    x, done = line.x0, 0
    for cell in _SPACED_CELL.finditer(line.text):
        x0 = x + unit * (cell.start() - done)
        x, done = x0 + unit * (2 * len(cell[0]) - cell[0].count(" ")), cell.end()
        yield Line(cell[0], x0, x, line.baseline, line.size, line.page, (x0, line.box[1], x, line.box[3]), line.bold)


def _transformed(box: Rectangle, matrix: _Matrix) -> Rectangle:
    """For quarter turns only, and many times faster than pymupdf.Rect."""
    if matrix == _IDENTITY:
        return box
    a, b, c, d, e, f = matrix
    x0, y0 = box[0] * a + box[1] * c + e, box[0] * b + box[1] * d + f
    x1, y1 = box[2] * a + box[3] * c + e, box[2] * b + box[3] * d + f
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
