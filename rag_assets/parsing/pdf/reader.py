"""Takes a PDF from bytes to a parsed document, and reports the pages that could not be read."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import TypeVar

import pymupdf

from rag_assets.parsing.attachments import add_attachments
from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.inline import omissions
from rag_assets.parsing.ocr.pages import Picture, read_scans, report_textless
from rag_assets.parsing.ocr.positions import positioned
from rag_assets.parsing.page_limits import MOST_PIXELS
from rag_assets.parsing.page_list import page_list
from rag_assets.parsing.pdf.insets import add_screenshots, only_unmapped
from rag_assets.parsing.pdf.layout import write_pages
from rag_assets.parsing.pdf.opening import PDF_ERRORS, met_broken_stream, open_pdf, read_outline
from rag_assets.parsing.pdf.page import Page
from rag_assets.parsing.pdf.portfolios import embedded_files, is_portfolio, refuse_dynamic_forms
from rag_assets.parsing.pdf.rendering import is_too_large, render_for_ocr
from rag_assets.parsing.pdf.scans import needs_ocr, with_ocr
from rag_assets.parsing.pdf.text_layer import read_page
from rag_assets.parsing.pdf.title import choose_title
from rag_assets.parsing.vision import Describer
from rag_runtime.document import ParsedDocument

_Drawing = TypeVar("_Drawing")


def read_pdf(data: bytes, options: ParseOptions) -> ParsedDocument:
    builder = DocumentBuilder()
    with open_pdf(data) as pdf:
        page_count, stated_title, outline = pdf.page_count, pdf.metadata.get("title") or "", read_outline(pdf)
        if pdf.is_repaired:
            builder.warnings.append("The PDF's structure was damaged and had to be repaired. Every page was found.")
        refuse_dynamic_forms(pdf)
        if is_portfolio(pdf):
            add_attachments(builder, embedded_files(pdf), options)
            return builder.build(title=choose_title(stated_title, []))
        if pdf.embfile_count():
            builder.warnings.append("The files attached to it were not read. Save them beside it to have them indexed.")
        reader = _PageReader(pdf, builder, options)
        pages = reader.read()
    if options.pdf_parser == "docling":
        from rag_assets.parsing.pdf.docling_pipeline import write_with_docling

        # docling reads the text layer itself, with all that the page does not show.
        write_with_docling(
            builder, data, pages, {*reader.scanned, *(page.number for page in pages if page.left_out - {"plain"})}
        )
    else:
        write_pages(builder, pages, outline)
    return builder.build(title=choose_title(stated_title, pages), page_count=page_count)


class _PageReader:
    def __init__(self, pdf: pymupdf.Document, builder: DocumentBuilder, options: ParseOptions) -> None:
        self._pdf, self._builder, self._options = pdf, builder, options
        self.scanned: list[int] = []
        self._damaged: set[int] = set()
        self._too_large: set[int] = set()

    def read(self) -> list[Page]:
        builder, pages, scanned = self._builder, {}, self.scanned
        for number in range(1, self._pdf.page_count + 1):
            with self._page(number):
                source = self._pdf[number - 1]
                pages[number] = read_page(source)
                if needs_ocr(source, pages[number]):
                    scanned.append(number)
        scans = {scan.number: scan for scan in read_scans(builder, self._options, scanned, self._render)}
        pages |= {number: with_ocr(pages[number], scan) for number, scan in scans.items()}
        typeset = {number: page for number, page in pages.items() if number not in scanned}
        self._read_unmapped(typeset)
        if self._options.vision_llm:
            from rag_assets.parsing.pdf.descriptions import describe_page  # loads scipy

            describer = Describer(self._options.vision_llm, self._options)
            for number, page in pages.items():
                with self._page(number):
                    if (number in scans or number not in scanned) and self._can_render(number):
                        reading = scans[number].reading if number in scans else None
                        page.insets += describe_page(describer, self._pdf[number - 1], page, reading)
            describer.report(builder)
        add_screenshots(builder, self._options, typeset, self._drawn)
        builder.warnings += omissions({look for page in pages.values() for look in page.left_out})
        report_textless(builder, [at for at, scan in scans.items() if not (scan.reading.lines or pages[at].insets)])
        if not (scanned or builder.incomplete or any(page.left_out for page in pages.values())) and all(
            page.is_empty for page in pages.values()
        ):
            if self._damaged:
                raise UnreadableFileError("The PDF's pages are damaged. Download or export it again.")
            raise UnreadableFileError("The PDF is empty: its pages are blank. Export it again, or remove it.")
        if self._too_large:
            builder.warnings.append(
                f"An image on {page_list(self._too_large)} has more than the limit of {MOST_PIXELS:,} pixels, "
                "and was not read. Export the PDF at a lower resolution."
            )
        if self._damaged:
            builder.warnings.append(
                f"Text may be missing from damaged {page_list(self._damaged)}. Export the PDF again."
            )
        return list(pages.values())

    @contextmanager
    def _page(self, number: int) -> Iterator[None]:
        """Damage costs this page only."""
        try:
            yield
        except PDF_ERRORS:
            self._damaged.add(number)
        if met_broken_stream():
            self._damaged.add(number)

    def _can_render(self, number: int) -> bool:
        if is_too_large(self._pdf[number - 1]):
            self._too_large.add(number)
        return number not in self._too_large

    def _read_unmapped(self, pages: dict[int, Page]) -> None:
        def render(number: int) -> Picture | None:
            whole = self._render(number)
            return whole and Picture(only_unmapped(*whole, pages[number]), whole.zoom)

        def named(numbers: Collection[int]) -> str:
            return f"the lines in an unreadable font on {page_list(numbers)}"

        numbers = [number for number, page in pages.items() if page.unmapped]
        for number, reading, pixels, zoom in read_scans(self._builder, self._options, numbers, render, named):
            page = pages[number]
            seen = positioned(reading, number, pixels, zoom, page)
            (page.turned if page.turn else page.lines).extend(seen.lines)

    def _render(self, number: int) -> Picture | None:
        return self._drawn(number, render_for_ocr)

    def _drawn(self, number: int, draw: Callable[[pymupdf.Page], _Drawing]) -> _Drawing | None:
        picture = None
        with self._page(number):
            if self._can_render(number):
                picture = draw(self._pdf[number - 1])
            pymupdf.TOOLS.store_shrink(100)  # else MuPDF keeps every decoded scan
        return picture
