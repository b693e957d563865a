"""Draws pages of a PDF, and finds where the quotes are printed on them."""

import hashlib
import threading
import unicodedata
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass

import pymupdf

from rag_assets.sources.contract import UnreachableError, open_source
from rag_runtime import Index, RagError
from rag_runtime.document import CELL_SEPARATOR, Box
from rag_runtime.store.reader import Store

Rectangle = tuple[float, float, float, float]

LONGEST_SIDE = 1600  # pixels
_MUPDF = threading.Lock()  # it is not thread-safe, and each visitor has a thread


@dataclass(frozen=True)
class Page:
    number: int
    base64: str  # of a JPEG
    aspect: float  # width over height
    highlights: list[Rectangle]  # as shares of the page's width and height


def drawn_pages(
    store: Store, index: Index, document: str, numbers: Sequence[int], quotes: Sequence[tuple[int, int]]
) -> list[Page]:
    data, text = _indexed_file(store, index, document), index.text(document)
    lines = [(box, *quote) for quote in quotes for box in index.boxes(document, *quote)]
    pages = []
    try:
        with _MUPDF, pymupdf.open(stream=data, filetype="pdf") as pdf:
            for number in numbers:
                page = pdf[number - 1]
                glyphs, width, height = _glyphs(page), page.rect.width, page.rect.height
                found = [narrowed(box, text, start, end, glyphs) for box, start, end in lines if box.page == number]
                zoom = LONGEST_SIDE / max(width, height)
                jpeg = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom)).tobytes("jpeg", jpg_quality=85)
                shares = [(x0 / width, y0 / height, x1 / width, y1 / height) for x0, y0, x1, y1 in found]
                pages.append(Page(number, b64encode(jpeg).decode(), width / height, shares))
    except (RuntimeError, ValueError, IndexError, pymupdf.mupdf.FzErrorBase) as error:
        raise RagError("The page could not be drawn. Open the file in a PDF viewer.") from error
    return pages


def narrowed(box: Box, text: str, start: int, end: int, glyphs: Sequence[Rectangle]) -> Rectangle:
    """The part of a line's box that [start, end) covers."""
    line = text[box.start : box.end]
    start, end = max(start, box.start), min(end, box.end)
    before, through, total = (_printed(text[box.start : at]) for at in (start, end, box.end))
    # A figure, or a line that runs downwards or leftwards, keeps its whole box.
    is_plain = box.x1 - box.x0 > 2 * (box.y1 - box.y0) and not {"R", "AL"} & set(map(unicodedata.bidirectional, line))
    if not is_plain or through - before in (0, total):
        return box.x0, box.y0, box.x1, box.y1
    inside = sorted(
        (x0, x1) for x0, y0, x1, y1 in glyphs if box.x0 <= (x0 + x1) / 2 <= box.x1 and box.y0 <= (y0 + y1) / 2 <= box.y1
    )
    if inside:  # in proportion, since ligatures and hyphens make the counts differ a little
        left, right = inside[before * len(inside) // total][0], inside[(through * len(inside) - 1) // total][1]
    else:  # a scan
        left, right = (box.x0 + (box.x1 - box.x0) * (at - box.start) / len(line) for at in (start, end))
    return left, box.y0, right, box.y1


def _printed(text: str) -> int:
    return len("".join(text.replace(CELL_SEPARATOR, "").split()))


def _glyphs(page: pymupdf.Page) -> list[Rectangle]:
    blocks, turn = page.get_text("rawdict", flags=pymupdf.TEXTFLAGS_TEXT)["blocks"], page.rotation_matrix
    characters = (one for block in blocks for line in block["lines"] for span in line["spans"] for one in span["chars"])
    return [tuple(pymupdf.Rect(one["bbox"]) * turn) for one in characters if one["c"].strip()]


def _indexed_file(store: Store, index: Index, document: str) -> bytes:
    try:
        location, name = store.release(index.release).contents.origin(document)  # a reader's manifest has no locations
        data = open_source(location).read(name)
    except (FileNotFoundError, NotADirectoryError, UnreachableError):
        raise RagError("The page is not shown: the file is not on this machine, or it has moved.") from None
    except OSError as error:
        raise RagError(f"The page is not shown: the file cannot be read ({error.strerror}).") from None
    if hashlib.sha256(data).hexdigest() != index.document(document).sha256:
        raise RagError("The page is not shown: the file has changed since it was indexed. Run `rag index`.")
    return data
