"""Reads ODS row by row. Each cell holds its text as it was shown when the file was saved."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from lxml import etree

from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.headers import Row
from rag_assets.parsing.inline import omissions
from rag_assets.parsing.opendocument.package import (
    DRAW,
    OFFICE,
    PARAGRAPHS,
    TABLE,
    Styles,
    open_package,
    plain_text,
    stated_title,
)
from rag_assets.parsing.sheets.tables import SheetWriter, check_cell_count, finished_book, with_merged
from rag_runtime.document import ParsedDocument

MOST_COLUMNS = 16_384
_SHEET, _COLUMN, _ROW, _STYLES = (
    f"{TABLE}table",
    f"{TABLE}table-column",
    f"{TABLE}table-row",
    f"{OFFICE}automatic-styles",
)
_VALUES = (f"{OFFICE}value", f"{OFFICE}date-value", f"{OFFICE}boolean-value", f"{OFFICE}string-value")


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    builder = DocumentBuilder()
    writer = SheetWriter(builder)
    with open_package(data, "ods", "content.xml") as archive, archive.open("content.xml") as source:
        styles = Styles(archive, is_page_white=True)
        tags = (_STYLES, _SHEET, _COLUMN, _ROW)
        events = etree.iterparse(source, ("start", "end"), tag=tags, resolve_entities=False, remove_comments=True)
        for event, node in events:
            if (event, node.tag) == ("end", _STYLES):
                styles.learn(node)
            elif (event, node.tag) == ("start", _SHEET):
                builder.add("sheet", node.get(f"{TABLE}name", ""))
                sheet = _Sheet(styles)
                own = takewhile(lambda step, table=node: step[1] is not table, events)  # type: ignore[misc]
                writer.write(with_merged(sheet.rows(one for when, one in own if when == "end"), sheet.merged))
                for text in [*sheet.notes, *sheet.drawn(node)]:
                    builder.add("paragraph", text)
        builder.warnings += omissions(styles.seen)
        return finished_book(builder, stated_title(archive))


class _Sheet:
    def __init__(self, styles: Styles) -> None:
        self._styles = styles
        self._column_styles: list[str | None] = []
        self.merged: dict[tuple[int, int], int] = {}
        self.notes: list[str] = []

    def rows(self, nodes: Iterator[Any]) -> Iterator[tuple[int, Row]]:
        number = 1
        for node in nodes:
            if node.tag == _COLUMN:
                count = min(_repeats(node, "columns"), MOST_COLUMNS - len(self._column_styles))
                self._column_styles += [node.get(f"{TABLE}default-cell-style-name")] * count
            elif node.tag == _ROW:
                row, count = self._cells(node, number), _repeats(node, "rows")
                check_cell_count(len(row) * count)
                yield from ((number + step, row) for step in range(count if row else 0))
                number += count
                node.clear()
                while (above := node.getprevious()) is not None and above.tag == _ROW:
                    node.getparent().remove(above)

    def drawn(self, holder: Any) -> list[str]:
        """Returns the text of the notes, text boxes and shapes in a cell or on a sheet."""
        texts = []
        for shape in holder.iter(f"{OFFICE}annotation", f"{DRAW}text-box", f"{DRAW}custom-shape"):
            texts.append("Note: " * shape.tag.startswith(OFFICE) + self._text(shape, None))
        return texts

    def _cells(self, node: Any, number: int) -> Row:
        row: Row = {}
        column = 0
        for cell in node:
            count = _repeats(cell, "columns")
            if cell.tag == f"{TABLE}table-cell" and (len(cell) or cell.get(f"{OFFICE}value-type")):
                name = cell.get(f"{TABLE}style-name") or next(iter(self._column_styles[column : column + 1]), None)
                self.notes += self.drawn(cell) if len(cell) > 1 or (len(cell) and cell[0].tag not in PARAGRAPHS) else []
                stored = "" if len(cell) else next(filter(None, map(cell.get, _VALUES)), "")
                if text := stored or self._text(cell, self._styles.properties(name)):
                    row |= dict.fromkeys(range(column, min(column + count, MOST_COLUMNS)), text)
                if (span := int(cell.get(f"{TABLE}number-rows-spanned", 1))) > 1:
                    self.merged[number, column] = number + span - 1
            column += count
        return row

    def _text(self, holder: Any, style: dict[str, str] | None) -> str:
        paragraphs = [child for child in holder if child.tag in PARAGRAPHS]
        for paragraph in paragraphs:
            self._styles.rewrite(paragraph, style)
        return " ".join(map(plain_text, paragraphs)).strip()


def _repeats(node: Any, what: str) -> int:
    return int(node.get(f"{TABLE}number-{what}-repeated", 1))
