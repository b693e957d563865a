"""Reads PDFs: first each page into positioned lines, then the layout of those lines into blocks."""

from rag_assets.parsing.contract import ParseOptions
from rag_runtime.document import ParsedDocument


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    # Imported late, because OCR and image files use this package's layout and the reader uses OCR.
    from rag_assets.parsing.pdf.reader import read_pdf

    return read_pdf(data, options)
