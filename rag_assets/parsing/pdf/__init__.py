"""Reads PDFs: first each page into positioned lines, then the layout of those lines into blocks."""

import gc

from rag_assets.parsing.contract import ParseOptions
from rag_runtime.document import ParsedDocument


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    # Imported late, because OCR and image files use this package's layout and the reader uses OCR.
    from rag_assets.parsing.pdf.reader import read_pdf

    # A page is thousands of small objects that all stay in use, so looking through them for garbage is wasted.
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        return read_pdf(data, options)
    finally:
        gc.set_threshold(*usual)
