"""Finds the titles, headers and tables among a sheet's rows, and writes them."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from rag_assets.parsing.builder import DocumentBuilder, row_text
from rag_assets.parsing.contract import UnreadableFileError

Row = dict[int, str]  # the filled cells, by column

MOST_CELLS = 10_000_000
MOST_CHARACTERS = 200_000_000  # counted while reading, since a workbook can repeat one long text in every cell
MOST_TITLE_ROWS = 12
MOST_CUTS = 8  # empty columns tried as the edge of a table; each costs a pass over the rows
_FIGURE = re.compile(r"[^\w]{0,4}\d[\d\W]*")  # also a date or an amount of money
_YEAR = re.compile(r"(?:19|20)\d\d")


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
        header = int(len(table) > 1 and not (_figures(table[0]) and _figures(table[0]) == _figures(table[1])))
        if header and titles and _names_groups(rows[titles - 1]):
            titles, header = titles - 1, 2
        self._write_lines(rows[:titles])
        rows = rows[titles:]
        places = {column: place for place, column in enumerate(sorted(set().union(*rows)))}
        self._builder.add_table(self._aligned(rows[:header], places), self._aligned(rows[header:], places))

    def _aligned(self, rows: list[Row], places: dict[int, int]) -> Iterator[list[str]]:
        for row in rows:
            cells = [""] * (places[max(row)] + 1)
            self._count(0, 3 * len(cells))
            for column, text in row.items():
                cells[places[column]] = text
            yield cells

    def _count(self, cells: int, characters: int) -> None:
        self._cells += cells
        self._characters += characters
        if self._cells > MOST_CELLS:
            raise UnreadableFileError(f"It has more than the limit of {MOST_CELLS:,} filled cells. Split it.")
        if self._characters > MOST_CHARACTERS:
            raise UnreadableFileError(f"It holds more than the limit of {MOST_CHARACTERS:,} characters. Split it.")


def _figures(row: Row) -> set[int]:
    """Years are left out, because they name columns as often as they fill them."""
    return {column for column, text in row.items() if _FIGURE.fullmatch(text) and not _YEAR.fullmatch(text)}


def _side_by_side(rows: list[Row]) -> list[list[Row]]:
    """Cuts at an empty column if what is right of it has a header on another row. Else it only spaces one table out."""
    columns = sorted(set().union(*rows))
    for cut in [right for left, right in pairwise(columns) if right > left + 1][:MOST_CUTS]:
        left_top = next((row for row in rows if sum(column < cut for column in row) > 1), None)
        right_rows = (row for row in rows if max(row) >= cut)
        right_top, below = next(right_rows), next(right_rows, {})
        names = {column: text for column, text in right_top.items() if column >= cut}
        has_header = len(names) > 1 and not _figures(names) and max(_figures(below), default=-1) >= cut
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
    return max(row) - min(row) >= len(row) and not _figures(row)


def _starts_a_table(rows: list[Row], gap: int, current: int) -> bool:
    """Whether what follows an empty row has a header of its own. Most empty rows only space one table out."""
    above = rows[max(current, gap - MOST_TITLE_ROWS) : gap]
    below = rows[gap : gap + 2 * MOST_TITLE_ROWS]
    titles = next((index for index, row in enumerate(below) if len(row) > 1), len(below))
    if sum(len(row) > 1 for row in above) < 2 or len(below) - titles < 2:
        return False
    header, first = below[titles : titles + 2]
    if _figures(header) or len(header) < len(first) - 1:
        return False
    if _figures(first) & header.keys():  # words above figures
        return any(map(_figures, above)) or header.keys() != above[-1].keys()
    return header.keys() == first.keys() and all(header.keys() != row.keys() for row in [rows[current], *above])
