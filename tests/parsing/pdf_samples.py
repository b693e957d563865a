"""Builds small PDFs from text placed at given points."""

import io
from typing import NamedTuple

import numpy as np
import pymupdf
from PIL import Image

BODY = "The survey team measured the depth of the river at every bridge along the valley."


class Text(NamedTuple):
    x: float
    y: float  # of the baseline
    text: str
    size: float = 10
    font: str = "helv"  # "hebo" is bold and "cour" monospaced


def lines(texts, *, x=72, y=150, size=10, font="helv"):
    return [Text(x, y + 1.2 * size * index, text, size, font) for index, text in enumerate(texts)]


def table_row(y, label, *figures, font="helv"):
    """The figures are set flush right."""
    cells = [
        Text(380 + 90 * index - pymupdf.get_text_length(figure, font, 10), y, figure, font=font)
        for index, figure in enumerate(figures)
    ]
    return [cell for cell in (Text(72, y, label, font=font), *cells) if cell.text]


def draw(*pages):
    pdf = pymupdf.open()
    for texts in pages:
        page = pdf.new_page(width=612, height=792)
        for x, y, text, size, font in texts:
            page.insert_text((x, y), text, fontsize=size, fontname=font)
    return pdf


def make_pdf(*pages, title="", outline=()):
    pdf = draw(*pages)
    pdf.set_metadata({"title": title})
    pdf.set_toc(list(outline))
    return pdf.tobytes()


def add_picture(page, rectangle=None):
    picture = pymupdf.Pixmap(pymupdf.csGRAY, (0, 0, 20, 20))
    picture.clear_with(200)
    page.insert_image(rectangle or page.rect, pixmap=picture, keep_proportion=False, overlay=False)


def photograph(size=(400, 300), seed=0):
    """Blotches and grain, with no text."""
    chance = np.random.default_rng(seed)
    blotches = Image.fromarray(chance.integers(0, 256, (24, 32, 3), np.uint8)).resize(size, Image.Resampling.BICUBIC)
    return Image.blend(blotches, Image.fromarray(chance.integers(0, 256, (*size[::-1], 3), np.uint8)), 0.2)


def printed(texts, *, dpi=200, width=612, height=220):
    """A greyscale picture of the top of a page."""
    return draw(texts)[0].get_pixmap(dpi=dpi, colorspace=pymupdf.csGRAY, clip=(0, 0, width, height)).pil_image()


def encoded(image, kind="PNG", **options):
    image.save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def scanned(*images, dpi=200):
    pdf = pymupdf.open()
    for image in images:
        page = pdf.new_page(width=image.width * 72 / dpi, height=image.height * 72 / dpi)
        page.insert_image(page.rect, stream=encoded(image))
    return pdf
