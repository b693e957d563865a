"""Adds the vision model's descriptions to a PDF's pages."""

from collections.abc import Iterator
from functools import partial

import pymupdf

from rag_assets.parsing.ocr.reading import Reading
from rag_assets.parsing.pdf.figures import find_figures, is_mathematical
from rag_assets.parsing.pdf.page import Inset, Page
from rag_assets.parsing.pdf.rendering import render_figure
from rag_assets.parsing.result_cache import pixel_digest
from rag_assets.parsing.vision import EQUATIONS, FIGURE, Describer


def describe_page(describer: Describer, source: pymupdf.Page, page: Page, scan: Reading | None) -> Iterator[Inset]:
    if scan and not scan.is_picture:
        return
    wanted = [(box, pixels, FIGURE) for box, pixels in find_figures(source, page)]
    if scan and not wanted:
        wanted.append((tuple(source.rect), "", FIGURE))
    elif is_mathematical(source):
        wanted.append((tuple(source.rect), "", EQUATIONS))
    for box, pixels, prompt in wanted:
        render = partial(render_figure, source, box)
        if text := describer.describe(page.number, pixels or pixel_digest(render()), render, prompt):
            yield Inset(text, box)
