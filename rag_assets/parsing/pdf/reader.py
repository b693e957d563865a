"""Takes a PDF from bytes to a parsed document, and reports the pages that could not be read."""

from itertools import groupby

from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.pdf.layout import write_pages
from rag_assets.parsing.pdf.opening import PDF_ERRORS, met_broken_stream, open_pdf, read_outline
from rag_assets.parsing.pdf.page import Page
from rag_assets.parsing.pdf.scans import needs_ocr
from rag_assets.parsing.pdf.text_layer import read_page
from rag_assets.parsing.pdf.title import choose_title
from rag_runtime.document import ParsedDocument


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    builder = DocumentBuilder()
    pages: list[Page] = []
    scanned: list[int] = []
    damaged: list[int] = []
    with open_pdf(data) as pdf:
        page_count, stated_title, outline = pdf.page_count, pdf.metadata.get("title") or "", read_outline(pdf)
        if pdf.is_repaired:
            builder.warnings.append("The PDF's structure was damaged and had to be repaired. Every page was found.")
        for number in range(1, page_count + 1):
            try:
                source = pdf[number - 1]
                page = read_page(source)
                if needs_ocr(source, page):
                    scanned.append(number)
            except PDF_ERRORS:
                damaged.append(number)
                continue
            pages.append(page)
            if met_broken_stream():
                damaged.append(number)
    if not scanned and not any(page.lines for page in pages):
        if damaged:
            raise UnreadableFileError("The PDF's pages are damaged. Download or export it again.")
        raise UnreadableFileError("The PDF is empty: its pages are blank. Export it again, or remove it.")
    if scanned:
        builder.warnings.append(
            f"No usable text layer on {_page_list(scanned)} (a scan, a picture or garbled text). "
            "Run OCR on the file to have that text indexed."
        )
    if damaged:
        builder.warnings.append(f"Text may be missing from damaged {_page_list(damaged)}. Export the PDF again.")
    write_pages(builder, pages, outline)
    return builder.build(title=choose_title(stated_title, pages), page_count=page_count)


def _page_list(numbers: list[int]) -> str:
    """Such as "page 2" or "pages 1-3, 7"."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    ranges = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"pages {ranges}" if len(numbers) > 1 else f"page {ranges}"
