"""Reads XLSX and XLSM."""

import re
import warnings
from collections.abc import Iterator
from functools import cache, partial
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from lxml import etree
from openpyxl import load_workbook
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.xml.constants import REL_NS

from rag_assets.parsing.archive import open_archive, parse_xml
from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.drawing_text import drawing_paragraphs
from rag_assets.parsing.headers import Row
from rag_assets.parsing.inline import tick
from rag_assets.parsing.sheets.cell_text import CellText
from rag_assets.parsing.sheets.tables import SheetWriter, finished_book, with_merged
from rag_assets.parsing.sheets.workbook_styles import cell_style, rich_text, sheet_layout
from rag_runtime.document import ParsedDocument


class _SheetParser(WorkSheetParser):  # type: ignore[misc]
    """openpyxl's row iterator trusts a sheet's stated size, and gives a formula or its value but never both."""

    uncomputed = 0

    def parse_cell(self, element: Any) -> Any:
        cell = super().parse_cell(element)
        if cell["value"] is None and element.get("t") != "str" and element.find(FORMULA_TAG) is not None:
            self.uncomputed += 1
        elif element.get("t") == "inlineStr" and (item := element.find("{*}is")) is not None:
            cell["value"] = rich_text(item) or cell["value"]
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
        _restore_rich_text(archive, book)
        for name in book.sheetnames:
            builder.add("sheet", name)
            if (sheet := book[name]) in book.worksheets:  # not a chart's sheet
                writer.write(_rows(sheet, cell_text, builder))
            attached = list(_attached(archive, paths[name]))
            for text in (one for one in attached if isinstance(one, str)):
                builder.add("paragraph", text)
            if pictures := list(dict.fromkeys(one for one in attached if isinstance(one, bytes))):
                from rag_assets.parsing.ocr.screenshots import read_picture_files  # which imports the PDF layout

                for picture in read_picture_files(builder, options, pictures).values():
                    builder.add_document(picture)
        builder.warnings += cell_text.warnings()
        return finished_book(builder, book.properties.title or "")


def _restore_rich_text(archive: ZipFile, book: Any) -> None:
    """Puts back into the workbook's strings the runs that openpyxl has joined."""
    for name in (name for name in archive.namelist() if name.lower().endswith("sharedstrings.xml")):
        if book.worksheets and re.search(rb"<(?:\w+:)?r>", source := archive.read(name)):
            strings = book.worksheets[0]._shared_strings
            for number, item in enumerate(parse_xml(source).iterfind("{*}si")):
                strings[number] = rich_text(item) or strings[number]


def _sheet_paths(archive: ZipFile) -> dict[str, str]:
    links = parse_xml(archive.read("_rels/.rels"))
    book = next(link.get("Target").lstrip("/") for link in links if link.get("Type").endswith("/officeDocument"))
    targets = {link.Id: link.target for link in get_dependents(archive, get_rels_path(book))}
    sheets = parse_xml(archive.read(book)).iterfind("{*}sheets/{*}sheet")
    return {sheet.get("name"): targets.get(sheet.get(f"{{{REL_NS}}}id"), "") for sheet in sheets}


def _rows(sheet: Any, cell_text: CellText, builder: DocumentBuilder) -> Iterator[Row]:
    with sheet._get_source() as source:
        layout = sheet_layout(source)
    style = cache(partial(cell_style, sheet, layout))

    def numbered(parser: _SheetParser) -> Iterator[tuple[int, Row]]:
        for number, cells in parser.parse():
            parser.row_dimensions.clear()
            filled = (cell for cell in cells if cell["value"] is not None)
            texts = ((cell["column"], cell_text(cell["value"], style(cell["style_id"]))) for cell in filled)
            yield number, {column: text for column, text in texts if text}

    with sheet._get_source() as source:
        parser = _SheetParser(source, sheet._shared_strings, data_only=True)
        yield from with_merged(numbered(parser), layout.merged)
    if parser.uncomputed:
        builder.warnings.append(
            f"Formulas on sheet {sheet.parent.sheetnames.index(sheet.title) + 1} have no stored value "
            f"({parser.uncomputed:,} of them). Open the file in a spreadsheet program and save it, to compute them."
        )


def _attached(archive: ZipFile, path: str) -> Iterator[str | bytes]:
    """Yields the text of notes, text boxes, check boxes and charts' titles, and the bytes of pictures."""
    names = archive.namelist()
    if (links := get_rels_path(path)) not in names:
        return
    for link in get_dependents(archive, links):
        if link.target in names and link.Type.endswith(("/drawing", "/chart")):
            yield from dict.fromkeys(map("".join, drawing_paragraphs(parse_xml(archive.read(link.target)))))
            if link.Type.endswith("/drawing"):
                yield from _attached(archive, link.target)
        elif link.target in names and link.Type.endswith("/image"):
            yield archive.read(link.target)
        elif link.target in names and link.Type.endswith("/vmlDrawing"):
            yield from _check_boxes(archive.read(link.target))
        elif link.target in names and link.Type.endswith("/comments"):
            for note in parse_xml(archive.read(link.target)).iter("{*}comment"):
                yield f"Note on {note.get('ref')}: {''.join(run.text or '' for run in note.iter('{*}t'))}"


def _check_boxes(drawing: bytes) -> Iterator[str]:
    root = etree.fromstring(drawing, etree.XMLParser(recover=True, resolve_entities=False))  # Excel leaves <br> open
    for control in root.iter("{*}ClientData") if root is not None else ():
        if control.get("ObjectType") in ("Checkbox", "Radio"):
            label = " ".join(text for box in control.getparent().iter("{*}textbox") for text in box.itertext())
            yield tick(control.findtext("{*}Checked", "").strip() == "1") + " ".join(label.split())
