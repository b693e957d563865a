"""Reads by OCR the parts of a page that its text layer lacks: pasted screenshots, and lines in an unmapped font."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping

import pymupdf
from PIL import Image, ImageDraw

from rag_assets.parsing.builder import DocumentBuilder, Rectangle
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.ocr.screenshots import is_large_enough, may_hold_text, read_screenshots
from rag_assets.parsing.page_limits import bounded_zoom
from rag_assets.parsing.page_list import page_list
from rag_assets.parsing.pdf.page import Inset, Page, enclosing, holds_middle

_PIXELS_TO_A_POINT = 96 / 72
_OCR_ZOOM = 3
_MOST_REPEATS = 2  # a picture that is at the same place on more pages is a letterhead or a background
_MOST_LINES_ON_IT = 3  # with more, it has a text layer of its own, or is a background
_MOST_ON_A_PAGE = 200

Render = Callable[[int, Callable[[pymupdf.Page], Image.Image]], Image.Image | None]


def add_screenshots(builder: DocumentBuilder, options: ParseOptions, pages: Mapping[int, Page], render: Render) -> None:
    """`render` draws part of a page with the given function, or gives None for a page that it has reported."""
    boxes = {number: _whole_pictures(page.pictures[:_MOST_ON_A_PAGE]) for number, page in pages.items()}
    repeats = Counter(tuple(map(round, box)) for own in boxes.values() for box in own)
    wanted = [
        (number, box)
        for number, own in boxes.items()
        for box in own
        if is_large_enough((box[2] - box[0]) * _PIXELS_TO_A_POINT, (box[3] - box[1]) * _PIXELS_TO_A_POINT)
        and (repeats[tuple(map(round, box))] <= _MOST_REPEATS or not _is_in_margin(box, pages[number]))
        and sum(holds_middle(box, line.box) for line in pages[number].lines) <= _MOST_LINES_ON_IT
    ]

    def picture(at: int, zoom: float = _OCR_ZOOM) -> Image.Image | None:
        number, box = wanted[at]
        return render(number, lambda source: _without_text(source, pages[number], box, zoom))

    def named(some: Collection[int]) -> str:
        return f"the pictures on {page_list(wanted[at][0] for at in some)}"

    worded = [at for at in range(len(wanted)) if (glance := picture(at, 1.5)) and may_hold_text(glance)]
    for at, document in read_screenshots(builder, options, worded, picture, named).items():
        number, box = wanted[at]
        pages[number].insets += [Inset(document.text[one.start : one.end], box, one.kind) for one in document.blocks]


def only_unmapped(picture: Image.Image, zoom: float, page: Page) -> Image.Image:
    """Returns the page's picture with nothing on it but the lines whose font has no character map."""
    kept = Image.new("L", picture.size, 255)
    for x0, y0, x1, y1 in page.unmapped:
        box = (round(x0 * zoom) - 4, round(y0 * zoom), round(x1 * zoom) + 4, round(y1 * zoom))
        kept.paste(picture.crop(box), box)
    return kept


def _is_in_margin(box: Rectangle, page: Page) -> bool:
    return box[3] < 0.2 * page.height or box[1] > 0.8 * page.height or box[3] - box[1] > 0.9 * page.height


def _whole_pictures(tiles: list[Rectangle]) -> list[Rectangle]:
    """Joins the strips into which some programs cut a picture."""
    whole: list[Rectangle] = []
    for box in tiles:
        x0, y0, x1, y1 = whole[-1] if whole else (0, 0, -9, -9)
        if box[0] <= x1 + 1 and x0 <= box[2] + 1 and box[1] <= y1 + 1 and y0 <= box[3] + 1:
            box = enclosing(whole.pop(), box)
        whole.append(box)
    return whole


def _without_text(source: pymupdf.Page, page: Page, box: Rectangle, zoom: float) -> Image.Image:
    """Draws that part of the page, with the lines that are known painted over."""
    x0, y0, x1, y1 = box = tuple((pymupdf.Rect(box) & source.rect) or pymupdf.Rect(0, 0, 1, 1))
    zoom = bounded_zoom(max(x1 - x0, 1), max(y1 - y0, 1), zoom)
    matrix = pymupdf.Matrix(zoom, 0, 0, zoom, -x0 * zoom, -y0 * zoom)
    image: Image.Image = source.get_pixmap(matrix=matrix, clip=box, colorspace=pymupdf.csGRAY).pil_image().copy()
    shades = image.histogram()
    for left, top, right, bottom in (line.box for line in page.lines if holds_middle(box, line.box)):
        corners = [(left - x0) * zoom, (top - y0) * zoom, (right - x0) * zoom, (bottom - y0) * zoom]
        ImageDraw.Draw(image).rectangle(corners, shades.index(max(shades)))
    return image
