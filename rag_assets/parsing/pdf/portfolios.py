"""Handles the PDFs whose pages are only a placeholder: portfolios of other files, and XFA forms."""

from collections.abc import Iterator

import pymupdf

from rag_assets.parsing.attachments import LARGEST, Attachment
from rag_assets.parsing.contract import UnreadableFileError


def refuse_dynamic_forms(pdf: pymupdf.Document) -> None:
    """A static XFA form has real pages, with ordinary fields on them."""
    if _has(pdf, "AcroForm/XFA") and (_value(pdf, "NeedsRendering") == "true" or not pdf.is_form_pdf):
        raise UnreadableFileError("It is an XFA form, which only Adobe Reader can show. Print it to a PDF from there.")


def is_portfolio(pdf: pymupdf.Document) -> bool:
    return _has(pdf, "Collection") and pdf.embfile_count() > 0


def embedded_files(pdf: pymupdf.Document) -> Iterator[Attachment]:
    for number in range(pdf.embfile_count()):
        info = pdf.embfile_info(number)
        name, size = info.get("ufilename") or info["filename"], max(info["size"], info["length"])
        yield Attachment(name, b"" if size > LARGEST else pdf.embfile_get(number), size)


def _value(pdf: pymupdf.Document, key: str) -> str:
    return str(pdf.xref_get_key(pdf.pdf_catalog(), key)[1])


def _has(pdf: pymupdf.Document, key: str) -> bool:
    return _value(pdf, key) != "null"
