"""Reads Excel 97-2003 workbooks."""

import io
import struct
from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise
from typing import Any

import xlrd

from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.headers import Row
from rag_assets.parsing.inline import WHITE, Look, blends_in
from rag_assets.parsing.legacy.disguises import real_format
from rag_assets.parsing.sheets.cell_text import CellStyle, CellText, RichText, number_format
from rag_assets.parsing.sheets.tables import SheetWriter, finished_book, with_merged
from rag_assets.parsing.signatures import LOCKED
from rag_runtime.document import ParsedDocument

_SCRIPTS: dict[int, Look] = {1: "raised", 2: "lowered"}
_CONDITIONAL_FORMAT = 0x01B0
_NO_FILL, _SOLID = 0, 1


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    if other := real_format(data, "xls"):
        return other.parse(data, options)
    builder = DocumentBuilder()
    writer = SheetWriter(builder)
    try:
        book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
        )
        cell_text = CellText(dates_from_1904=bool(book.datemode))
        for number in range(book.nsheets):
            sheet = book.sheet_by_index(number)
            builder.add("sheet", sheet.name)
            merged = {(top + 1, left): end for top, end, left, _ in sheet.merged_cells if end > top + 1}
            writer.write(with_merged(_rows(sheet, cell_text), merged))
            for place, note in sorted(sheet.cell_note_map.items()):
                builder.add("paragraph", f"Note on {xlrd.cellname(*place)}: {note.text}")
            book.unload_sheet(number)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, IndexError, AssertionError) as error:
        damaged = "It is cut off or damaged, or not an Excel workbook. Open it and save it again."
        raise UnreadableFileError(LOCKED if "encrypted" in str(error) else damaged) from error
    builder.warnings += cell_text.warnings()
    return finished_book(builder)


def _rows(sheet: Any, cell_text: CellText) -> Iterator[tuple[int, Row]]:
    style = cache(partial(_style, sheet.book))
    for number in range(sheet.nrows):
        cells = ((column, cell) for column, cell in enumerate(sheet.row(number)) if cell.value != "")
        texts = ((at, cell_text(_value(sheet, number, at, cell), style(cell.xf_index))) for at, cell in cells)
        yield number + 1, {column: text for column, text in texts if text}


def _value(sheet: Any, row: int, column: int, cell: Any) -> object:
    if runs := sheet.rich_text_runlist_map.get((row, column)):
        starts = [(0, None), *((start, _look(sheet.book.font_list[font])) for start, font in runs), (None, None)]
        return RichText([(cell.value[start:end], look) for (start, look), (end, _) in pairwise(starts)])
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code.get(cell.value, "#N/A")
    return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value


def _style(book: Any, index: int) -> CellStyle:
    style = book.xf_list[index]
    font, fill, stated = book.font_list[style.font_index], style.background, book.format_map.get(style.format_key)
    paper = {_NO_FILL: WHITE, _SOLID: book.colour_map.get(fill.pattern_colour_index)}.get(fill.fill_pattern)
    is_hidden = blends_in(book.colour_map.get(font.colour_index), paper) and not _has_rules(book)
    return CellStyle(
        number_format(style.format_key, stated and stated.format_str), "hidden" if is_hidden else _look(font)
    )


def _has_rules(book: Any) -> bool:
    """Returns whether the workbook has a conditional format, which may fill a cell, and which xlrd does not read."""
    at, end = book.base, book.base + book.stream_len
    while at + 4 <= end:
        record, length = struct.unpack_from("<HH", book.mem, at)
        if record == _CONDITIONAL_FORMAT:
            return True
        at += 4 + length
    return False


def _look(font: Any) -> Look:
    return "struck" if font.struck_out else _SCRIPTS.get(font.escapement, "plain")
