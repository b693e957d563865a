"""Turns the words that OCR found into a page of positioned lines."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from rag_assets.parsing.builder import Rectangle
from rag_assets.parsing.ocr.reading import Reading
from rag_assets.parsing.ocr.tesseract import Word
from rag_assets.parsing.pdf.characters import UNSPACED_SCRIPT
from rag_assets.parsing.pdf.page import Line, Page, enclosing, holds_middle
from rag_assets.parsing.pdf.rows import FIGURE, group_by_baseline

_USUAL_SIZE = 10  # points


def positioned(reading: Reading, number: int, pixels: tuple[int, int], zoom: float, known: Page | None = None) -> Page:
    """`zoom` is pixels to a point. `known` is a PDF page's own text, which is not read a second time.

    An image file has no true scale, so it is laid out as if its text were of the usual size.
    """
    width, height = pixels[::-1] if reading.turn % 180 else pixels
    words = [word for line in reading.lines for word in line]
    body = median(word.size for word in words) if words else _USUAL_SIZE
    slope = median(word.slope for word in words) if words else 0  # a scan is seldom quite straight
    unit = zoom if known else body / _USUAL_SIZE
    page = Page(number, height / unit, [], turn=reading.turn)

    def displayed(box: Rectangle) -> Rectangle:
        x0, y0, x1, y1 = box
        x0, y0, x1, y1 = {
            0: (x0, y0, x1, y1),
            90: (y0, width - x1, y1, width - x0),
            180: (width - x1, height - y1, width - x0, height - y0),
            270: (height - y1, x0, height - y0, x1),
        }[reading.turn]
        return x0 / zoom, y0 / zoom, x1 / zoom, y1 / zoom

    taken = [line.box for line in (*known.lines, *known.turned)] if known else []
    for line in reading.lines:
        new = [word for word in line if not any(holds_middle(box, displayed(word.box)) for box in taken)]
        for cell in _cells([word for word in new if word.text != "|" or word.confidence > 90]):
            box = enclosing(*(word.box for word in cell))
            baseline = median(word.baseline - slope * (word.box[0] + word.box[2] - width) / 2 for word in cell)
            shift = slope * (baseline - height / 2)
            # Measured sizes waver from line to line, and layout takes a change of size for a new paragraph.
            size = body if 0.78 < cell[0].size / body < 1.25 else cell[0].size
            x0, x1 = (box[0] + shift) / unit, (box[2] + shift) / unit
            found = Line(_text(cell), x0, x1, baseline / unit, round(size / unit, 1), number, displayed(box))
            (page.lines if cell[0].upright else page.turned).append(found)
    for row in group_by_baseline(page.lines):
        level = median(cell.baseline for cell in row)
        for found in row:
            found.baseline = level if abs(found.baseline - level) < 0.2 * found.size else found.baseline
    return page


def _cells(words: list[Word]) -> Iterator[list[Word]]:
    """Splits a line at its wide gaps."""
    start = 0
    for index, (one, other) in enumerate(pairwise(words), 1):
        gap = max(other.box[0] - one.box[2], one.box[0] - other.box[2]) / one.size
        if one.upright and gap > (0.6 if FIGURE.fullmatch(one.text) and FIGURE.fullmatch(other.text) else 1.2):
            yield words[start:index]
            start = index
    if words:
        yield words[start:]


def _text(words: Sequence[Word]) -> str:
    text = words[0].text
    for word in words[1:]:
        unspaced = UNSPACED_SCRIPT.match(text[-1]) and UNSPACED_SCRIPT.match(word.text)
        text += word.text if unspaced else f" {word.text}"
    return text
