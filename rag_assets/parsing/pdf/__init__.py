"""Reads born-digital PDFs."""

import pymupdf

from rag_assets.parsing.builder import DocumentBuilder, Piece
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_runtime.document import ParsedDocument


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    pymupdf.TOOLS.mupdf_display_errors(False)
    try:
        pdf = pymupdf.open(stream=data, filetype="pdf")
    except RuntimeError as error:
        raise UnreadableFileError("The file is not a readable PDF. Export or download it again.") from error
    if pdf.needs_pass:
        raise UnreadableFileError("The PDF needs a password. Save a copy without one.")
    builder = DocumentBuilder()
    for number, page in enumerate(pdf, 1):
        for block in page.get_text("dict", flags=pymupdf.TEXT_MEDIABOX_CLIP)["blocks"]:
            lines = [("".join(span["text"] for span in line["spans"]), line["bbox"]) for line in block["lines"]]
            builder.add_pieces("paragraph", [Piece(text.strip() + " ", number, box) for text, box in lines])
    return builder.build(page_count=pdf.page_count)
