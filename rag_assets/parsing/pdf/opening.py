"""Opens a PDF quietly, or says why it cannot be read."""

import re

import pymupdf

from rag_assets.parsing.contract import UnreadableFileError
from rag_assets.parsing.page_limits import check_page_count
from rag_assets.parsing.pdf.page import OutlineEntry

PDF_ERRORS = (RuntimeError, ValueError, IndexError, pymupdf.mupdf.FzErrorBase)

_DAMAGED = "The PDF is cut off or damaged, and pages are missing. Download or copy it again."
_REFERENCE = re.compile(r"(\d+) \d+ R\b")
_NOT_PRINTED = re.compile(r"/(?:Annots|B|Thumb|Metadata|PieceInfo)\b\s*(?:\[[^\]]*\]|\d+ \d+ R)")
_BROKEN_STREAM = re.compile(r"zlib error|read error|content stream is not a stream|cannot load object")


def open_pdf(data: bytes) -> pymupdf.Document:
    if not data.strip():
        raise UnreadableFileError("The file is empty. Download or copy it again, or remove it.")
    if b"%PDF-" not in data[:4096]:
        raise UnreadableFileError("The file is not a PDF, despite its name. Give it the extension of its real format.")
    pymupdf.TOOLS.mupdf_display_errors(False)
    pymupdf.TOOLS.mupdf_display_warnings(False)
    try:
        pdf = pymupdf.open(stream=data, filetype="pdf")
        if pdf.needs_pass:
            raise UnreadableFileError("The PDF is locked with a password. Save a copy without the password.")
        if not pdf.is_pdf or (pdf.is_repaired and not _pages_are_intact(pdf, data)):
            raise UnreadableFileError(_DAMAGED)
        check_page_count(pdf.page_count)
        if not pdf.page_count:
            raise UnreadableFileError("The PDF is empty: it has no pages. Export it again, or remove it.")
    except PDF_ERRORS as error:
        raise UnreadableFileError(_DAMAGED) from error
    pymupdf.TOOLS.reset_mupdf_warnings()
    return pdf


def read_outline(pdf: pymupdf.Document) -> list[OutlineEntry]:
    try:
        return [OutlineEntry(*entry) for entry in pdf.get_toc()]
    except PDF_ERRORS:
        return []  # the fonts will give the headings
    finally:
        pymupdf.TOOLS.reset_mupdf_warnings()


def met_broken_stream() -> bool:
    """Whether MuPDF skipped corrupt data since the last call. It only logs that, and carries on."""
    return bool(_BROKEN_STREAM.search(pymupdf.TOOLS.mupdf_warnings(reset=True)))


def _pages_are_intact(pdf: pymupdf.Document, data: bytes) -> bool:
    """Whether every object that the pages are drawn from survives, whole, in a repaired file."""
    unfinished = re.search(rb"(\d{1,10}) \d{1,5} obj\b", data[max(data.rfind(b"endobj"), 0) :])
    cut_object = int(unfinished[1]) if unfinished else 0
    waiting = _REFERENCE.findall(pdf.xref_get_key(pdf.pdf_catalog(), "Pages")[1])
    seen: set[int] = set()
    while waiting:
        xref = int(waiting.pop())
        if xref in seen:
            continue
        seen.add(xref)
        if xref == cut_object or xref >= pdf.xref_length() or (source := pdf.xref_object(xref)) == "null":
            return False
        waiting += _REFERENCE.findall(_NOT_PRINTED.sub("", source))
    return bool(seen)
