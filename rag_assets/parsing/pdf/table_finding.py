"""Finds the runs of rows that form tables."""

import re
from collections.abc import Iterator
from itertools import pairwise

from rag_assets.parsing.pdf.characters import ends_sentence
from rag_assets.parsing.pdf.page import Line
from rag_assets.parsing.pdf.rows import FIGURE, Row

_MAX_GAP = 4.2  # between baselines, in font sizes
_MAX_LABEL_ROWS = 4  # without figures, one after another
_YEAR = re.compile(r"(?:19|20)\d\d(?: ?\(\w\)|\*+)?")


def find_tables(rows: list[Row]) -> Iterator[tuple[int, int]]:
    """The start and end of each table, in order."""
    done = index = 0
    while index < len(rows):
        if not _has_cells(rows[index]):
            index += 1
            continue
        end = _end(rows, index)
        if _is_table([row for row in rows[index:end] if _has_cells(row)]):
            yield _start(rows, index, end, done), end
            done = end
        index = end


def is_amount(cell: Line) -> bool:
    """A figure, but not a year, which would head a column."""
    return bool(FIGURE.fullmatch(cell.text)) and not _YEAR.fullmatch(cell.text)


def has_amounts(row: Row) -> bool:
    return any(map(is_amount, row.cells[1:]))


def _has_cells(row: Row) -> bool:
    if len(row.cells) < 2 or row.level or row.line.monospaced:
        return False
    if row.has_leader:
        return len(row.cells) > 2 and all(map(is_amount, row.cells[-2:]))
    # Justified text can have spaces as wide as the gaps between cells.
    return has_amounts(row) or any(right.x0 - left.x1 > 1.3 * left.size for left, right in pairwise(row.cells))


def _end(rows: list[Row], start: int) -> int:
    end, last, left = start + 1, rows[start], rows[start].line.x0
    seen_amounts, labels = has_amounts(last), 0
    for index in range(start + 1, len(rows)):
        row, line = rows[index], rows[index].line
        gap = (line.baseline - rows[index - 1].line.baseline) / line.size
        if gap > _MAX_GAP or row.level or line.size > 1.3 * last.line.size:
            break
        if _has_cells(row):
            if seen_amounts and gap > 1.9 and _heads_columns(row, left) and not _is_sparse_row(rows[start], row):
                break
            end, last, left, labels = index + 1, row, min(left, line.x0), 0
            seen_amounts = seen_amounts or has_amounts(row)
            continue
        is_label = line.x0 < last.cells[0].x1 and line.x0 < left + 6 * line.size
        if line.x0 < left + 6 * line.size and line.x1 > (last.cells[-1].x0 + last.cells[-1].x1) / 2:
            break  # prose runs under the columns
        if not is_label and seen_amounts and gap > 1.9:
            break  # the next table's spanning header
        labels += is_label and not line.text[0].islower()
        if labels > _MAX_LABEL_ROWS or (is_label and gap > 1.9 and line.text.endswith(".")):
            break
        if end == index and gap < 1.5 and (not is_label or line.text[0].islower() or gap < 0.9):
            end += 1  # the rest of a wrapped cell
    return end


def _is_sparse_row(header: Row, row: Row) -> bool:
    return (
        not row.line.bold and not _YEAR.search(row.line.text) and not has_amounts(header) and lie_under(header, [row])
    )


def _heads_columns(row: Row, left: float) -> bool:
    if has_amounts(row):
        return False
    years = sum(bool(_YEAR.search(cell.text)) for cell in row.cells[1:])
    return row.line.bold or row.line.x0 > left + 6 * row.line.size or years > 1


def _is_table(rows: list[Row]) -> bool:
    if len(rows) == 1:
        return sum(map(is_amount, rows[0].cells)) > 1 and max(len(cell.text) for cell in rows[0].cells[1:]) > 2
    aligned = sum(
        any(_line_up(one, other) for one in above.cells[1:][-8:] for other in below.cells[1:][-8:])
        for above, below in pairwise(rows)
    )
    return aligned >= (len(rows) - 1) / 3 or (len(rows) > 2 and lie_under(rows[0], rows[1:]))


def lie_under(header: Row, rows: list[Row]) -> bool:
    """Returns whether every cell of the rows lines up with one of a header's three or more."""
    names = header.cells[:40]
    return len(names) > 2 and all(any(_line_up(name, cell) for name in names) for row in rows for cell in row.cells)


def _line_up(one: Line, other: Line) -> bool:
    if FIGURE.fullmatch(other.text):
        return one.x0 < other.x1 + one.size and other.x0 < one.x1
    return min(abs(one.x0 - other.x0), abs(one.x1 - other.x1), abs(one.x0 + one.x1 - other.x0 - other.x1) / 2) < 3


def _start(rows: list[Row], first: int, end: int, limit: int) -> int:
    """Takes in the headings that span columns above the first row of cells, and the start of its label."""
    labels_end = min(row.cells[0].x1 for row in rows[first:end])
    values_start = min(row.cells[1].x0 for row in rows[first:end] if len(row.cells) > 1)
    left, right = min(row.line.x0 for row in rows[first:end]), max(row.line.x1 for row in rows[first:end])
    start = first
    while start > max(limit, first - 6):
        above, below = rows[start - 1].line, rows[start].line
        if rows[start - 1].level or below.baseline - above.baseline > 2.4 * above.size or ends_sentence(above.text):
            break
        centred = abs(above.x0 + above.x1 - left - right) < 4 * above.size  # as the table's title is
        over_values = above.x0 > labels_end and above.x1 > values_start and above.size < 1.15 * below.size
        wrapped = below.text[0].islower() and above.x1 < values_start and has_amounts(rows[first])
        if not (wrapped or (over_values and not centred)):
            break
        start -= 1
    return start
