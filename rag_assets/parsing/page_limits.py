"""How large a PDF or an image may be."""

from rag_assets.parsing.contract import UnreadableFileError

MOST_PAGES = 20_000
MOST_PIXELS = 150_000_000  # in one image; an A0 sheet at 300 dpi has 139 million

_MOST_OCR_PIXELS = 36_000_000
_LONGEST_OCR_SIDE = 30_000  # Tesseract's coordinates have 16 bits


def check_page_count(count: int) -> None:
    if count > MOST_PAGES:
        raise UnreadableFileError(f"It has more than the limit of {MOST_PAGES:,} pages. Split it.")


def bounded_zoom(width: float, height: float, wanted: float) -> float:
    """The zoom nearest to the one wanted at which a page is still small enough for OCR."""
    return float(min(wanted, (_MOST_OCR_PIXELS / (width * height)) ** 0.5, _LONGEST_OCR_SIDE / max(width, height)))
