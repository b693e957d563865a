"""Finds the tables that are ruled both ways, whose lines say where each cell ends."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rag_assets.parsing.headers import LONGEST_REPEATED, figures, header_depth
from rag_assets.parsing.pdf.page import Line, Page
from rag_assets.parsing.pdf.rows import group_by_baseline, make_row
from rag_assets.parsing.pdf.table_finding import is_amount
from rag_assets.parsing.pdf.tables import Record, Table

_NEAR = 2.5  # points
_MOST_RULES = 1500  # each way; more are a drawing
_MOST_LINES_IN_CELL = 30  # more are a page's frame

Segment = tuple[float, float, float]  # where it lies, and where it starts and ends


def ruled_tables(page: Page) -> Iterator[tuple[Table, list[Line]]]:
    """Yields each table with the lines that it is made of."""
    uprights = [((x0 + x1) / 2, y0, y1) for x0, y0, x1, y1 in page.rules if y1 - y0 > 2 * _NEAR > x1 - x0]
    if len(uprights) < 3:
        return
    levels = [((y0 + y1) / 2, x0, x1) for x0, y0, x1, y1 in page.rules if x1 - x0 > 2 * _NEAR > y1 - y0]
    across, down = np.array(_joined(levels)).reshape(-1, 3), np.array(_joined(uprights))
    if not (len(across) > 1 and len(down) > 2 and max(len(across), len(down)) <= _MOST_RULES):
        return
    meets = (across[:, 1:2] - _NEAR <= down[:, 0]) & (down[:, 0] <= across[:, 2:] + _NEAR)
    meets &= (down[:, 1] - _NEAR <= across[:, :1]) & (across[:, :1] <= down[:, 2] + _NEAR)
    while meets.any():
        rows = np.arange(len(across)) == meets.any(1).argmax()
        while (grown := meets[:, meets[rows].any(0)].any(1)).sum() > rows.sum():
            rows = grown
        if found := _table(page.lines, across[rows], down[meets[rows].any(0)]):
            yield found
        meets[rows] = False


def _joined(segments: Sequence[Segment]) -> list[Segment]:
    """Returns the segments with those that continue one another as one."""
    places = _distinct([place for place, _, _ in segments])
    whole: list[Segment] = []
    for place, start, end in sorted((places[bisect_right(places, at) - 1], start, end) for at, start, end in segments):
        if whole and whole[-1][0] == place and start <= whole[-1][2] + _NEAR:
            start, end = whole[-1][1], max(end, whole.pop()[2])
        whole.append((place, start, end))
    return whole


def _distinct(places: Sequence[float]) -> list[float]:
    ordered = sorted(places)
    return ordered[:1] + [place for before, place in pairwise(ordered) if place - before > _NEAR]


def _table(
    lines: list[Line], across: NDArray[np.float64], down: NDArray[np.float64]
) -> tuple[Table, list[Line]] | None:
    # Its outer sides may be open.
    xs = _distinct([*down[:, 0].tolist(), across[:, 1].min(), across[:, 2].max()])
    ys = _distinct([*across[:, 0].tolist(), down[:, 1].min(), down[:, 2].max()])
    inside = [line for line in lines if ys[0] < _middle(line) < ys[-1] and xs[0] < (line.x0 + line.x1) / 2 < xs[-1]]
    if len(xs) < 3 or len(ys) < 3 or len(inside) < 4:
        return None
    tops, lefts = _borders(across, ys, xs), _borders(down, xs, ys)
    cells: dict[tuple[int, int], list[Line]] = defaultdict(list)
    for line in inside:
        row, column = bisect_left(ys, _middle(line)) - 1, bisect_left(xs, line.x0 + 0.5 * line.size) - 1
        column = min(max(column, 0), len(xs) - 2)
        if lefts[column + 1 : min(bisect_left(xs, line.x1 - line.size), len(xs) - 1), row].any():
            return None  # it runs over a rule
        while column and not lefts[column, row]:
            column -= 1
        while row and not tops[row, column]:
            row -= 1
        cells[row, column].append(line)
    printed = {place: [make_row(row) for row in group_by_baseline(own)] for place, own in cells.items()}
    # Rules may part only groups of rows or of columns. Then the text's own places tell more.
    stacked = sum(sum(is_amount(row.line) for row in rows) > 1 for rows in printed.values())
    divided = sum(
        any(len(row.cells) > 1 and any(map(is_amount, row.cells)) for row in rows) for rows in printed.values()
    )
    starts, columns = sorted({row for row, _ in cells}), sorted({column for _, column in cells})
    is_full = len(starts) > max(1, 0.6 * (len(ys) - 1)) and len(columns) > 1 and len(cells) > len(starts) + 1
    if not is_full or 8 * (stacked + divided) > len(cells) or max(map(len, printed.values())) > _MOST_LINES_IN_CELL:
        return None
    grid = {place: [row.line for row in rows] for place, rows in printed.items()}
    texts = [{at: _text(grid[row, one]) for at, one in enumerate(columns) if (row, one) in grid} for row in starts]
    depth = header_depth(texts, int(not (figures(texts[0]) and figures(texts[0]) == figures(texts[1]))))
    for at, (above, row) in enumerate(pairwise(starts), 1):
        for column in columns if at > depth else ():
            if (
                not tops[above + 1 : row + 1, column].any()
                and len(_text(grid.get((above, column), []))) <= LONGEST_REPEATED
            ):
                grid[row, column] = grid.get((above, column), [])
    for row in starts[: max(depth - 1, 0)]:
        for left, column in pairwise(columns):
            if not lefts[left + 1 : column + 1, row].any():
                grid[row, column] = grid.get((row, left), [])
    records = [_trimmed([grid.get((row, column), []) for column in columns]) for row in starts]
    stretches = [(xs[column], xs[column + 1]) for column in columns]
    stands_out = all(line.bold for cell in records[0] for line in cell) and not all(line.bold for line in inside)
    return Table(records[:depth], records[depth:], stretches, has_sure_header=stands_out), inside


def stand_in(lines: list[Line]) -> Line:
    """Returns a line that holds a table's place while the page is split into columns."""
    top = min(lines, key=lambda line: line.baseline)
    return replace(top, text="table", x0=min(line.x0 for line in lines), x1=max(line.x1 for line in lines))


def _borders(segments: NDArray[np.float64], places: list[float], stops: list[float]) -> NDArray[np.bool_]:
    """Returns, for each place and each stretch between two stops, whether a rule runs there."""
    middles = (np.array(stops[:-1]) + stops[1:]) / 2
    found = np.zeros((len(places), len(middles)), bool)
    for place, start, end in segments:
        found[bisect_right(places, place) - 1] |= (start <= middles) & (middles <= end)
    return found


def _middle(line: Line) -> float:
    return line.baseline - 0.3 * line.size


def _text(cell: list[Line]) -> str:
    return " ".join(line.text for line in cell)


def _trimmed(record: Record) -> Record:
    while not record[-1]:
        record.pop()
    return record
