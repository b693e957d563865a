"""Finds the titles, headers and tables among a sheet's rows, and writes them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

from rag_assets.parsing.builder import DocumentBuilder, row_text
from rag_assets.parsing.contract import UnreadableFileError
from rag_assets.parsing.decoding import without_blobs
from rag_assets.parsing.headers import LONGEST_REPEATED, Row, figures, header_depth, spread
from rag_runtime.document import ParsedDocument

MOST_CELLS = 10_000_000
MOST_CHARACTERS = 200_000_000  # counted while reading, since a workbook can repeat one long text in every cell
MOST_TITLE_ROWS = 12
MOST_CUTS = 8  # empty columns tried as the edge of a table; each costs a pass over the rows
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}")


class SheetWriter:
    def __init__(self, builder: DocumentBuilder) -> None:
        self._builder = builder
        self._cells = self._characters = 0

    def write(self, source: Iterable[Row]) -> None:
        rows: list[Row] = []
        gaps: list[int] = []
        for row in source:
            if row:
                self._count(len(row), sum(map(len, row.values())))
                rows.append(row)
            elif rows and gaps[-1:] != [len(rows)]:
                gaps.append(len(rows))
        # Single cells set off below a wider table are notes on it.
        last_wide = next((index for index in reversed(range(len(rows))) if len(rows[index]) > 1), len(rows))
        notes = next((gap for gap in gaps if last_wide < gap >= len(rows) - MOST_TITLE_ROWS), len(rows))
        starts = [0]
        for gap in gaps:
            if _starts_a_table(rows, gap, starts[-1]):
                starts.append(gap)
        for start, end in pairwise([*starts, notes]):
            for table in _side_by_side(rows[start:end]):
                self._write_table(table)
        self._write_lines(rows[notes:])

    def _write_lines(self, rows: list[Row]) -> None:
        for row in rows:
            self._builder.add("paragraph", row_text(row.values()))

    def _write_table(self, rows: list[Row]) -> None:
        titles = _title_rows(rows)
        table = rows[titles:]
        # A first row with figures just where the second has them is data, not names.
        header = int(len(table) > 1 and not (figures(table[0]) and figures(table[0]) == figures(table[1])))
        if header and titles and _names_groups(rows[titles - 1]):
            titles, header = titles - 1, 2
        self._write_lines(rows[:titles])
        rows = rows[titles:]
        header = header_depth(rows, header)
        places = {column: place for place, column in enumerate(sorted(set().union(*rows)))}
        self._builder.add_table(self._aligned(spread(rows[:header]), places), self._aligned(rows[header:], places))

    def _aligned(self, rows: list[Row], places: dict[int, int]) -> Iterator[list[str]]:
        for row in rows:
            cells = [""] * (places[max(row)] + 1)
            self._count(0, 3 * len(cells))
            for column, text in row.items():
                cells[places[column]] = text if len(text) < 200 else without_blobs(text)
            yield cells

    def _count(self, cells: int, characters: int) -> None:
        self._cells += cells
        self._characters += characters
        check_cell_count(self._cells)
        if self._characters > MOST_CHARACTERS:
            raise UnreadableFileError(f"It holds more than the limit of {MOST_CHARACTERS:,} characters. Split it.")


def check_cell_count(count: int) -> None:
    if count > MOST_CELLS:
        raise UnreadableFileError(f"It has more than the limit of {MOST_CELLS:,} filled cells. Split it.")


def with_merged(rows: Iterable[tuple[int, Row]], merged: Mapping[tuple[int, int], int]) -> Iterator[Row]:
    """Yields numbered rows with an empty one for each gap, and a cell that is merged down in each of its rows.

    `merged` gives the last row of each such cell, by its first row and its column. An amount is given only once,
    or a sum would count it again.
    """
    spanning: dict[int, tuple[str, int]] = {}
    previous = 0
    for number, row in rows:
        if number > previous + 1:
            yield {}
        previous = number
        if spanning and row:
            spanning = {column: cell for column, cell in spanning.items() if cell[1] >= number}
            row = dict(sorted(({column: text for column, (text, _) in spanning.items()} | row).items()))
        for column, text in row.items() if merged else ():
            if (last := merged.get((number, column))) and len(text) <= LONGEST_REPEATED:
                is_amount = column != min(row) and figures({column: text}) and not _DATE.fullmatch(text)
                spanning |= {} if is_amount else {column: (text, last)}
        yield row


def _side_by_side(rows: list[Row]) -> list[list[Row]]:
    """Cuts at an empty column if what is right of it has a header on another row. Else it only spaces one table out."""
    columns = sorted(set().union(*rows))
    for cut in [right for left, right in pairwise(columns) if right > left + 1][:MOST_CUTS]:
        left_top = next((row for row in rows if sum(column < cut for column in row) > 1), None)
        right_rows = (row for row in rows if max(row) >= cut)
        right_top, below = next(right_rows), next(right_rows, {})
        names = {column: text for column, text in right_top.items() if column >= cut}
        has_header = len(names) > 1 and not figures(names) and max(figures(below), default=-1) >= cut
        if has_header and left_top and left_top is not right_top:
            left = ({column: text for column, text in row.items() if column < cut} for row in rows)
            right = ({column: text for column, text in row.items() if column >= cut} for row in rows)
            return [list(filter(None, left)), list(filter(None, right))]
    return [rows]


def _title_rows(rows: list[Row]) -> int:
    """How many rows come before the first that is more than half as wide as the table."""
    widths = [len(row) for row in rows[: 2 * MOST_TITLE_ROWS]]
    return next((index for index, width in enumerate(widths[:MOST_TITLE_ROWS]) if 2 * width > max(widths)), 0)


def _names_groups(row: Row) -> bool:
    """Words spread out above a header name groups of its columns."""
    return max(row) - min(row) >= len(row) and not figures(row)


def _starts_a_table(rows: list[Row], gap: int, current: int) -> bool:
    """Whether what follows an empty row has a header of its own. Most empty rows only space one table out."""
    above = rows[max(current, gap - MOST_TITLE_ROWS) : gap]
    below = rows[gap : gap + 2 * MOST_TITLE_ROWS]
    titles = next((index for index, row in enumerate(below) if len(row) > 1), len(below))
    if sum(len(row) > 1 for row in above) < 2 or len(below) - titles < 2:
        return False
    header, first = below[titles : titles + 2]
    if figures(header) or len(header) < len(first) - 1:
        return False
    if figures(first) & header.keys():  # words above figures
        return any(map(figures, above)) or header.keys() != above[-1].keys()
    return header.keys() == first.keys() and all(header.keys() != row.keys() for row in [rows[current], *above])


def finished_book(builder: DocumentBuilder, title: str = "") -> ParsedDocument:
    document = builder.build(title=title)
    if all(block.kind == "sheet" for block in document.blocks):
        raise UnreadableFileError(" ".join(document.warnings) or "Its sheets hold no text or numbers.")
    return document
