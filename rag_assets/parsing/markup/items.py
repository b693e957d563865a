"""Turns docling's tree of items into parts, in reading order."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from docling_core.types.doc.common.content_layer import ContentLayer
from docling_core.types.doc.common.formatting import Script
from docling_core.types.doc.document import DoclingDocument
from docling_core.types.doc.items.code import CodeItem
from docling_core.types.doc.items.group import InlineGroup, ListGroup
from docling_core.types.doc.items.picture.picture import PictureItem
from docling_core.types.doc.items.table.table import TableItem
from docling_core.types.doc.items.table.table_data import RichTableCell
from docling_core.types.doc.items.text import ListItem, SectionHeaderItem, TextItem, TitleItem

from rag_assets.parsing.builder import row_text
from rag_assets.parsing.markup.parts import Part

# A cell this long with a heading or a table in it is a column of the page, not a value.
SHORTEST_LAYOUT_CELL = 500
_CHECKBOXES = {"checkbox_selected": "[x] ", "checkbox_unselected": "[ ] "}


class ItemReader:
    def __init__(self, document: DoclingDocument, *, title_is_a_level: bool, with_hidden: bool = False) -> None:
        self._document = document
        self._title_is_a_level = title_is_a_level
        self._with_hidden = with_hidden

    def parts(self, item: Any) -> Iterator[Part]:
        if item.content_layer == ContentLayer.INVISIBLE and not self._with_hidden:
            return
        children = self._children(item)
        if isinstance(item, InlineGroup):
            if (text := self._inline_text(item)).strip():
                yield Part("paragraph", text)
            children = [child for child in children if not isinstance(child, TextItem)]
        elif isinstance(item, TextItem):
            text = item.text
            if not text and children and isinstance(children[0], InlineGroup):
                text = self._inline_text(children.pop(0))
            if text.strip():
                yield self._text_part(item, text)
        elif isinstance(item, TableItem):
            cells = {cell.ref.cref for cell in item.data.table_cells if isinstance(cell, RichTableCell)}
            for caption in children:
                if caption.self_ref not in cells:
                    yield from self.parts(caption)
            yield from self._table(item.data.table_cells)
            return
        elif isinstance(item, ListGroup):
            for number, entry in enumerate((child for child in children if isinstance(child, ListItem)), 1):
                if entry.enumerated and not entry.marker:
                    entry.marker = f"{number}."
        for child in children:
            yield from self.parts(child)
        if isinstance(item, PictureItem) and item.meta and item.meta.tabular_chart:
            yield from self._table(item.meta.tabular_chart.chart_data.table_cells)

    def _children(self, item: Any) -> list[Any]:
        return [child.resolve(self._document) for child in item.children]

    def _inline_text(self, group: InlineGroup) -> str:
        text = ""
        for run in self._children(group):
            if isinstance(run, TextItem):
                is_raised = run.formatting and run.formatting.script == Script.SUPER
                text += exponent_mark(text, run.text) * bool(is_raised) + run.text
        return text

    def _text_part(self, item: TextItem, text: str) -> Part:
        if isinstance(item, TitleItem):
            return Part("heading", " ".join(text.split()), 1)
        if isinstance(item, SectionHeaderItem):
            return Part("heading", " ".join(text.split()), item.level + self._title_is_a_level)
        if isinstance(item, CodeItem):
            return Part("code", text)
        if isinstance(item, ListItem):
            return Part("paragraph", f"{item.marker or '-'} {text.strip()}")
        return Part("paragraph", _CHECKBOXES.get(item.label.value, "") + text.replace("\v", "\n"))

    def _table(self, cells: list[Any]) -> Iterator[Part]:
        contents = [self._cell_parts(cell) for cell in cells]
        if len(cells) == 1 or any(map(_is_layout, contents)):
            yield from (part for parts in contents for part in parts)
            return
        rows: dict[int, dict[int, str]] = defaultdict(dict)
        body_rows = set()
        for cell, parts in zip(cells, contents, strict=True):
            if (text := " ".join(part.text for part in parts)).strip():
                # A merged cell is written once, where it starts.
                rows[cell.start_row_offset_idx].setdefault(cell.start_col_offset_idx, text)
                if not cell.column_header:
                    body_rows.add(cell.start_row_offset_idx)
        columns = sorted(set().union(*rows.values()))
        lines = [row_text(rows[row].get(column, "") for column in columns) for row in sorted(rows)]
        header = sum(row < min(body_rows, default=1) for row in rows) if len(rows) > 1 else 0
        yield Part("table_header", "\n".join(lines[:header]))
        yield Part("table_rows", "\n".join(lines[header:]))

    def _cell_parts(self, cell: Any) -> list[Part]:
        parts = list(self.parts(cell.ref.resolve(self._document))) if isinstance(cell, RichTableCell) else []
        return parts or [Part("paragraph", cell.text)]


def exponent_mark(before: str, raised: str) -> str:
    """Without it, ten to the sixth would read as 106."""
    return "^" if before[-1:].isdigit() and raised.lstrip("-−+")[:1].isdigit() else ""


def _is_layout(parts: list[Part]) -> bool:
    is_structured = any(part.kind in ("heading", "table_rows") for part in parts)
    return is_structured and sum(len(part.text) for part in parts) >= SHORTEST_LAYOUT_CELL
