"""Turns docling's tree of items into parts, in reading order."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, cast

from docling_core.types.doc.common.content_layer import ContentLayer
from docling_core.types.doc.document import DoclingDocument
from docling_core.types.doc.items.code import CodeItem
from docling_core.types.doc.items.group import InlineGroup, ListGroup
from docling_core.types.doc.items.picture.picture import PictureItem
from docling_core.types.doc.items.table.table import TableItem
from docling_core.types.doc.items.table.table_data import RichTableCell
from docling_core.types.doc.items.text import ListItem, SectionHeaderItem, TextItem, TitleItem

from rag_assets.parsing.builder import row_text
from rag_assets.parsing.headers import LONGEST_REPEATED, Row, figures, header_depth, spread
from rag_assets.parsing.markup.parts import Part, marks_in, without_marks
from rag_runtime.document import BlockKind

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
        return "".join(run.text for run in self._children(group) if isinstance(run, TextItem))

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
        grid: dict[int, Row] = defaultdict(dict)
        body_rows, pictures = set(), []
        lefts = {cell.start_col_offset_idx for cell in cells if cell.text.strip()}
        for cell, parts in zip(cells, contents, strict=True):
            whole = " ".join(part.text for part in parts)
            if whole != (text := without_marks(whole)):
                pictures.append(Part("paragraph", marks_in(whole)))
            if text.strip():
                # A merged cell belongs to each of its rows and columns, except a label at the left, or a figure.
                top, left, is_brief = (
                    cell.start_row_offset_idx,
                    cell.start_col_offset_idx,
                    len(text) <= LONGEST_REPEATED,
                )
                for row in range(top, cell.end_row_offset_idx if is_brief else top + 1):
                    for column in range(
                        left, cell.end_col_offset_idx if is_brief and left and text.strip()[0].isalpha() else left + 1
                    ):
                        if column == left or column in lefts:
                            grid[row].setdefault(column, text.strip())
                body_rows |= {top} if not cell.column_header else set()
        starts = {cell.start_row_offset_idx for cell in cells}
        numbers, columns = sorted(starts.intersection(grid)), sorted(set().union(*grid.values()))
        places = {column: place for place, column in enumerate(columns)}
        rows = [{places[column]: text for column, text in grid[number].items()} for number in numbers]
        stated = sum(number < min(body_rows, default=1) for number in numbers) if len(rows) > 1 else 0
        names_figures = len(rows) > 2 and len(rows[0]) > 2 and not figures(rows[0]) and any(map(figures, rows[1:3]))
        depth = header_depth(rows, stated or names_figures)
        for kind, own in (("table_header", spread(rows[:depth])), ("table_rows", rows[depth:])):
            lines = (row_text(row.get(place, "") for place in range(max(row) + 1)) for row in own)
            yield Part(cast(BlockKind, kind), "\n".join(lines))
        yield from pictures

    def _cell_parts(self, cell: Any) -> list[Part]:
        parts = list(self.parts(cell.ref.resolve(self._document))) if isinstance(cell, RichTableCell) else []
        return parts or [Part("paragraph", cell.text)]


def _is_layout(parts: list[Part]) -> bool:
    is_structured = any(part.kind in ("heading", "table_rows") for part in parts)
    return is_structured and sum(len(part.text) for part in parts) >= SHORTEST_LAYOUT_CELL
