"""Reads what an XLSX file says about how its cells look: fonts, fills, rich text and merged ranges."""

import re
from typing import IO, Any, NamedTuple

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils.cell import column_index_from_string

from rag_assets.parsing.inline import BLACK, VERTICAL_ALIGNMENTS, WHITE, Colour, Look, blends_in, hex_colour
from rag_assets.parsing.sheets.cell_text import CellStyle, RichText, number_format

MOST_MERGED = 1_000_000
_MERGED = re.compile(rb"mergeCell ref=[\"']([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)[\"']")
_READ_AT_ONCE = 1024**2


class SheetLayout(NamedTuple):
    merged: dict[tuple[int, int], int]  # the last row of each cell that is merged down, by its row and column
    has_other_fills: bool  # from rules, a table's style or a picture, which its cells do not state


def sheet_layout(source: IO[bytes]) -> SheetLayout:
    """Looks ahead in a sheet's XML, where these come after the rows that need them."""
    merged: dict[tuple[int, int], int] = {}
    has_other_fills, text = False, b""
    while block := source.read(_READ_AT_ONCE):
        text = text[-100:] + block
        for column, first, last in _MERGED.findall(text) if len(merged) < MOST_MERGED else ():
            if last != first:
                merged[int(first), column_index_from_string(column.decode())] = int(last)
        has_other_fills |= any(mark in text for mark in (b"conditionalFormatting", b"tablePart ", b"<picture "))
    return SheetLayout(merged, has_other_fills)


def cell_style(sheet: Any, layout: SheetLayout, style_id: int | None) -> CellStyle:
    cell = ReadOnlyCell(sheet, 1, 1, None, style_id=style_id or 0)
    code, font, fill = number_format(cell.style_array.numFmtId, cell.number_format), cell.font, cell.fill
    pattern = getattr(fill, "patternType", "gradient")
    paper = _colour(fill.fgColor) if pattern == "solid" else None if pattern else WHITE
    if not layout.has_other_fills and "[" not in code and blends_in(_colour(font.color), paper):
        return CellStyle(code, "hidden")
    return CellStyle(code, "struck" if font.strike else "plain")


def rich_text(item: Any) -> RichText | None:
    """Returns a string's runs, if it has any with a font of their own."""
    runs = [(run.findtext("{*}t") or "", _look(run.find("{*}rPr"))) for run in item.iterfind("{*}r")]
    return RichText([(item.findtext("{*}t") or "", None), *runs]) if runs else None


def _look(font: Any) -> Look | None:
    if font is None:
        return None
    strike, script = font.find("{*}strike"), font.find("{*}vertAlign")
    if strike is not None and strike.get("val") not in ("0", "false"):
        return "struck"
    return VERTICAL_ALIGNMENTS.get(None if script is None else script.get("val"), "plain")


def _colour(colour: Any) -> Colour | None:
    if colour is None or colour.tint:
        return None
    known = {("theme", 0): WHITE, ("theme", 1): BLACK, ("indexed", 9): WHITE, ("indexed", 8): BLACK}
    return hex_colour(colour.value) if colour.type == "rgb" else known.get((colour.type, colour.value))
