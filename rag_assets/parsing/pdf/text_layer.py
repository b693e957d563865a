"""Reads a page's text layer into positioned lines."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import pymupdf

from rag_assets.parsing.builder import Rectangle
from rag_assets.parsing.inline import Run, as_shown, symbol_tick
from rag_assets.parsing.pdf.annotations import comments, with_form_states
from rag_assets.parsing.pdf.characters import SOFT_HYPHEN, clean
from rag_assets.parsing.pdf.page import Line, Page
from rag_assets.parsing.pdf.shapes import SHORTEST_RULE
from rag_assets.parsing.pdf.spans import shown_on

_Span = dict[str, Any]
_Matrix = tuple[float, ...] | None  # None leaves a page as it is

_SUPERSCRIPT, _MONOSPACED, _BOLD = 1, 8, 16
_BOLD_NAME = re.compile(r"bold|black|heavy|demi|-medi$|^(?:cm|sf)bx", re.IGNORECASE)
_MONOSPACED_NAME = re.compile(r"mono(?!type)|courier|consol|menlo|nimbusmon|^(?:cm|sf)tt", re.IGNORECASE)
_FAINT_ALPHA, _FAINT_INK = 180, 130  # of 255
_SHORTEST_UNMAPPED = 3  # characters; fewer are bullets or signs
_IDENTITY = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0)
_UPRIGHTING = {(1, 0): 0, (0, -1): 90, (-1, 0): 180, (0, 1): 270}
_SPACED_CELL = re.compile(r"\S+(?: {1,3}\S+)*")


def read_page(source: pymupdf.Page) -> Page:
    shown = shown_on(source)
    drawn = []
    angles: Counter[int] = Counter()
    for found in with_form_states(source, shown.lines):
        if (text := _text(found["spans"])).strip():
            angle = _angle(found["dir"])
            angles[angle] += len(text) if angle >= 0 else 0
            drawn.append((text, found["spans"], angle))
    main_angle = max(angles, key=angles.__getitem__, default=0)
    upright = pymupdf.Matrix(max(main_angle, 0))
    frame = source.rect * source.derotation_matrix * upright
    upright_at_origin = tuple(upright * pymupdf.Matrix(1, 0, 0, 1, -frame.x0, -frame.y0))
    to_upright, to_display = (
        None if one == _IDENTITY else one for one in (upright_at_origin, tuple(source.rotation_matrix))
    )
    page = Page(source.number + 1, frame.height, [], turn=(max(main_angle, 0) - source.rotation) % 360)
    page.left_out, page.insets = shown.left_out, list(comments(source))
    page.pictures = [_transformed(box, to_display) for box in shown.images]
    rules = shown.rules
    if (rules[:, 3] - rules[:, 1] > SHORTEST_RULE).any() and (rules[:, 2] - rules[:, 0] > SHORTEST_RULE).any():
        page.rules = [_transformed(box, to_upright) for box in rules.tolist()]
    for text, spans, angle in drawn:
        unknown = text.count("\ufffd")
        if unknown and 2 * unknown > len(text) - text.count(" "):
            page.garbled += unknown
            if unknown >= _SHORTEST_UNMAPPED:
                page.unmapped.append(_line(text, spans, page.number, to_upright, to_display).box)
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


@lru_cache(maxsize=256)
def _angle(direction: tuple[float, float]) -> int:
    """Returns the quarter turn that sets a line upright, in degrees, or -1 for a slanted one."""
    x, y = direction
    return _UPRIGHTING.get((round(x), round(y)), -1) if abs(x * y) < 0.1 else -1


def _text(spans: list[_Span]) -> str:
    size, text = spans[0]["size"], ""
    for span in spans:
        if span["size"] != size or "look" in span or span["flags"] & _SUPERSCRIPT or _is_symbolic(span["font"]):
            break
        text += span["text"]
    else:
        return clean(text)
    main = max(spans, key=lambda span: span["size"] * bool(span["text"].strip()))
    return clean("".join(as_shown(_run(span, main) for span in spans)))


def _run(span: _Span, main: _Span) -> Run:
    text = span["text"]
    if "look" in span:
        return Run(text, span["look"])
    if _is_symbolic(span["font"]) and len(text.strip()) == 1:
        return Run(symbol_tick(span["font"], text.strip()) or text)
    rise = (main["origin"][1] - span["origin"][1]) / main["size"] if span.get("is_level") and main["size"] else 0
    if rise > 0.2 and (span["size"] < 0.9 * main["size"] or span["flags"] & _SUPERSCRIPT):
        return Run(text, "raised")
    return Run(text, "lowered" if rise < -0.05 and span["size"] < 0.9 * main["size"] else "plain")


@lru_cache(maxsize=256)
def _is_symbolic(font: str) -> bool:
    return "ding" in font.lower()


def _line(text: str, spans: list[_Span], page: int, to_upright: _Matrix, to_display: _Matrix) -> Line:
    inked = spans if len(spans) == 1 else [span for span in spans if not span["text"].isspace()] or spans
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
    size = _rounded(main["size"])
    x0, _, x1, _ = _transformed(box, to_upright)
    baseline = _transformed(main["origin"] * 2, to_upright)[1]
    # Spaces that pad a span are inside its box.
    first, last = inked[0]["text"], inked[-1]["text"]
    if first[:1].isspace() or last[-1:].isspace():
        before, after = len(first) - len(first.lstrip()), len(last) - len(last.rstrip())
        space = min(size * (0.6 if monospaced else 0.26), (x1 - x0) / (before + after + 1))
        x0, x1 = x0 + before * space, x1 - after * space
    is_faint = main["alpha"] < _FAINT_ALPHA or (main["color"] > 0 and min(main["color"].to_bytes(3)) > _FAINT_INK)
    return Line(text.strip(), x0, x1, baseline, size, page, _transformed(box, to_display), bold, monospaced, is_faint)


@lru_cache(maxsize=256)
def _rounded(size: float) -> float:
    return max(round(size, 1), 1.0)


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
    if matrix is None:
        return box
    a, b, c, d, e, f = matrix
    x0, y0 = box[0] * a + box[1] * c + e, box[0] * b + box[1] * d + f
    x1, y1 = box[2] * a + box[3] * c + e, box[2] * b + box[3] * d + f
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
