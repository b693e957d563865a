"""Decides, page by page, whether the text layer misses what the page shows."""

import pymupdf

from rag_assets.parsing.pdf.page import Page

_STAMP_LENGTH = 120  # a page number, a date or a case number stamped on a scan is shorter than this
_OUTLINED_TEXT_BYTES = 20_000  # letters drawn as curves take far more than rules and borders do


def needs_ocr(source: pymupdf.Page, page: Page) -> bool:
    characters = sum(len(line.text) for line in (*page.lines, *page.turned))
    if page.garbled > characters / 3:
        return True
    if characters > _STAMP_LENGTH:
        return False
    covered: float = sum(abs(pymupdf.Rect(image["bbox"])) for image in source.get_image_info())
    if characters:
        return bool(covered > 0.5 * abs(source.rect))
    return covered > 0 or len(source.read_contents()) > _OUTLINED_TEXT_BYTES
