"""Draws a PDF page, or part of it, at a bounded size."""

import pymupdf
from PIL import Image

from rag_assets.parsing.builder import Rectangle
from rag_assets.parsing.ocr.pages import Picture
from rag_assets.parsing.page_limits import MOST_PIXELS, bounded_zoom
from rag_assets.parsing.vision import LONGEST_SIDE

_OCR_ZOOM = 300 / 72
_SHARPEST_FIGURE = 3  # pixels to a point


def is_too_large(source: pymupdf.Page) -> bool:
    """Whether it holds an image past the limit. Nothing is decoded."""
    return any(width * height > MOST_PIXELS for _, _, width, height, *_ in source.get_images())


def render_for_ocr(source: pymupdf.Page) -> Picture:
    wanted = _OCR_ZOOM
    # Software that wraps a scan often makes each pixel a point, and enlarging that fourfold only slows OCR.
    if max(source.rect.width, source.rect.height) > 1300 and (images := source.get_image_info()):
        own = max((image["width"] * image["height"] / (abs(pymupdf.Rect(image["bbox"])) or 1)) for image in images)
        wanted = min(wanted, max(own**0.5, 3300 / max(source.rect.width, source.rect.height)))
    zoom = bounded_zoom(source.rect.width, source.rect.height, wanted)
    return Picture(source.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), colorspace=pymupdf.csGRAY).pil_image(), zoom)


def render_figure(source: pymupdf.Page, box: Rectangle) -> Image.Image:
    """Its corner falls on a whole pixel, so that a figure has the same pixels wherever it is printed."""
    x0, y0, x1, y1 = box
    zoom = min(_SHARPEST_FIGURE, LONGEST_SIDE / round(max(x1 - x0, y1 - y0, 1)))
    matrix = pymupdf.Matrix(zoom, 0, 0, zoom, -x0 * zoom, -y0 * zoom)
    image: Image.Image = source.get_pixmap(matrix=matrix, clip=box).pil_image()
    return image
