"""Decides, page by page, whether the text layer misses what the page shows, and what to keep of it after OCR."""

import re
from dataclasses import replace
from itertools import islice

import pymupdf

from rag_assets.parsing.ocr.pages import Scan
from rag_assets.parsing.ocr.positions import positioned
from rag_assets.parsing.pdf.page import Page

_STAMP_LENGTH = 120  # a page number, a date or a case number stamped on a scan is shorter than this
_NOTICE_LENGTH = 600  # and a library's or a court's notice in the margin shorter than this
_MARGIN = 0.1  # of the page's height
_OUTLINED_TEXT_BYTES = 20_000  # letters drawn as curves take far more than rules and borders do
_SAMPLE = 600  # characters that tell language from garbage
_NOT_LETTERS = bytes(code for code in range(256) if not bytes([code]).isalpha())
_RARE_SIGNS = re.compile('[!"#&;<>?@\\\\^`~¡-¶¸-¿]')


def needs_ocr(source: pymupdf.Page, page: Page) -> bool:
    characters = sum(len(line.text) for line in (*page.lines, *page.turned))
    if page.garbled > characters / 3 or _looks_scrambled(page):
        return True
    if characters > _NOTICE_LENGTH or _length_inside_margins(page) > _STAMP_LENGTH:
        return False
    covered: float = sum(abs(pymupdf.Rect(image["bbox"])) for image in source.get_image_info())
    if characters:
        return bool(covered > (0.5 if _length_inside_margins(page) else 0.25) * abs(source.rect))
    return covered > 0 or len(source.read_contents()) > _OUTLINED_TEXT_BYTES


def with_ocr(page: Page, scan: Scan) -> Page:
    """A sound text layer is exact, so OCR only adds to it. An unsound one is replaced."""
    if page.garbled or _looks_scrambled(page):
        seen = positioned(scan.reading, page.number, scan.pixels, scan.zoom, Page(page.number, 0, []))
        words = _words(seen)
        # Codes and abbreviations look scrambled too, but then OCR sees the same.
        is_confirmed = not page.garbled and len(words & _words(page)) > len(words) / 3
        return page if is_confirmed or seen.is_empty else replace(seen, insets=page.insets, left_out=page.left_out)
    seen = positioned(scan.reading, page.number, scan.pixels, scan.zoom, page)
    if seen.is_empty:
        return page
    (seen.lines if seen.turn == page.turn else seen.turned).extend(page.lines)
    seen.turned += page.turned
    return replace(seen, insets=page.insets, left_out=page.left_out)


def _length_inside_margins(page: Page) -> int:
    return sum(len(line.text) for line in page.lines if _MARGIN < line.baseline / page.height < 1 - _MARGIN)


def _looks_scrambled(page: Page) -> bool:
    """A font with a wrong character map gives signs, or Latin letters with hardly a vowel."""
    sample = "".join(line.text for line in islice((line for line in page.lines if not line.monospaced), 60))[:_SAMPLE]
    if len(sample) < 60:
        return False
    letters = sample.encode("ascii", "ignore").translate(None, _NOT_LETTERS).lower()
    if len(letters) > 0.6 * len(sample):
        return len(letters.translate(None, b"aeiouy")) > 0.8 * len(letters)
    return len(_RARE_SIGNS.findall(sample)) > 0.2 * len(sample)


def _words(page: Page) -> set[str]:
    return {word for line in page.lines for word in re.findall(r"\w{3,}", line.text.lower())}
