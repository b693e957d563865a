"""XLSX and XLSM."""

import warnings
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.xml.constants import REL_NS

from rag_assets.parsing.archive import open_archive, parse_xml
from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.drawing_text import drawing_paragraphs
from rag_assets.parsing.sheets.cell_text import CellText
from rag_assets.parsing.sheets.tables import Row, SheetWriter
from rag_runtime.document import ParsedDocument


class _SheetParser(WorkSheetParser):  # type: ignore[misc]
    """openpyxl's row iterator trusts a sheet's stated size, and gives a formula or its value but never both."""

    uncomputed = 0

    def parse_cell(self, element: Any) -> Any:
        cell = super().parse_cell(element)
        if cell["value"] is None and element.get("t") != "str" and element.find(FORMULA_TAG) is not None:
            self.uncomputed += 1
        return cell


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    builder = DocumentBuilder()
    writer = SheetWriter(builder)
    with open_archive(data, "XLSX") as archive, warnings.catch_warnings(action="ignore"):
        if b"purl.oclc.org/ooxml" in archive.read("_rels/.rels"):
            raise UnreadableFileError("It is a Strict Open XML spreadsheet. Save it as an Excel Workbook.")
        book = load_workbook(BytesIO(data), read_only=True, data_only=True, keep_links=False)
        paths = _sheet_paths(archive)
        if len(book.sheetnames) < len(paths):
            builder.warnings.append("Some of its sheets are missing from the file. Save it again.")
        cell_text = CellText(dates_from_1904=book.epoch == CALENDAR_MAC_1904)
        for name in book.sheetnames:
            builder.add("sheet", name)
            if (sheet := book[name]) in book.worksheets:  # not a chart's sheet
                writer.write(_rows(sheet, cell_text, builder))
            for text in _attached_texts(archive, paths[name]):
                builder.add("paragraph", text)
        if cell_text.unformatted:
            builder.warnings.append(
                f"Cells whose number format could not be applied ({cell_text.unformatted:,}) are given as stored."
            )
        document = builder.build(title=book.properties.title or "")
    if all(block.kind == "sheet" for block in document.blocks):
        raise UnreadableFileError(" ".join(document.warnings) or "Its sheets hold no text or numbers.")
    return document


def _sheet_paths(archive: ZipFile) -> dict[str, str]:
    links = parse_xml(archive.read("_rels/.rels"))
    book = next(link.get("Target").lstrip("/") for link in links if link.get("Type").endswith("/officeDocument"))
    targets = {link.Id: link.target for link in get_dependents(archive, get_rels_path(book))}
    sheets = parse_xml(archive.read(book)).iterfind("{*}sheets/{*}sheet")
    return {sheet.get("name"): targets.get(sheet.get(f"{{{REL_NS}}}id"), "") for sheet in sheets}


def _rows(sheet: Any, cell_text: CellText, builder: DocumentBuilder) -> Iterator[Row]:
    number_format = cache(lambda style: ReadOnlyCell(sheet, 1, 1, None, style_id=style or 0).number_format)
    with sheet._get_source() as source:
        parser = _SheetParser(source, sheet._shared_strings, data_only=True)
        previous = 0
        for number, cells in parser.parse():
            if number > previous + 1:
                yield {}
            previous = number
            parser.row_dimensions.clear()
            yield {
                cell["column"]: text
                for cell in cells
                if cell["value"] is not None and (text := cell_text(cell["value"], number_format(cell["style_id"])))
            }
    if parser.uncomputed:
        builder.warnings.append(
            f"Formulas on sheet {sheet.parent.sheetnames.index(sheet.title) + 1} have no stored value "
            f"({parser.uncomputed:,} of them). Open the file in a spreadsheet program and save it, to compute them."
        )


def _attached_texts(archive: ZipFile, path: str) -> Iterator[str]:
    """Notes, text boxes and the titles of charts, whose figures are in the cells."""
    names = archive.namelist()
    if (links := get_rels_path(path)) not in names:
        return
    for link in get_dependents(archive, links):
        if link.target in names and link.Type.endswith(("/drawing", "/chart")):
            yield from dict.fromkeys(map("".join, drawing_paragraphs(parse_xml(archive.read(link.target)))))
            if link.Type.endswith("/drawing"):
                yield from _attached_texts(archive, link.target)
        elif link.target in names and link.Type.endswith("/comments"):
            for note in parse_xml(archive.read(link.target)).iter("{*}comment"):
                yield f"Note on {note.get('ref')}: {''.join(run.text or '' for run in note.iter('{*}t'))}"
