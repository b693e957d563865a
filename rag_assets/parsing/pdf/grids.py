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
from rag_assets.parsing.pdf.rows import Row, group_by_baseline, make_row
from rag_assets.parsing.pdf.table_finding import is_amount
from rag_assets.parsing.pdf.tables import Record, Table

_NEAR = 2.5  # points
_MOST_RULES = 1500  # each way; more are a drawing
_MOST_UNRULED_ROWS = 4
_MOST_LINES_IN_CELL = 30  # more are a page's frame

Segment = tuple[float, float, float]  # where it lies, and where it starts and ends


def ruled_tables(page: Page) -> Iterator[tuple[Table, list[Line]]]:
    """Yields each table with the lines that it is made of."""
    uprights = [((x0 + x1) / 2, y0, y1) for x0, y0, x1, y1 in page.rules if y1 - y0 > 2 * _NEAR > x1 - x0]
    if len(uprights) < 2:
        return
    levels = [((y0 + y1) / 2, x0, x1) for x0, y0, x1, y1 in page.rules if x1 - x0 > 2 * _NEAR > y1 - y0]
    across, down = np.array(_joined(levels)).reshape(-1, 3), np.array(_joined(uprights))
    if not (len(across) > 1 and len(down) > 1 and max(len(across), len(down)) <= _MOST_RULES):
        return
    meets = (across[:, 1:2] - _NEAR <= down[:, 0]) & (down[:, 0] <= across[:, 2:] + _NEAR)
    meets &= (down[:, 1] - _NEAR <= across[:, :1]) & (across[:, :1] <= down[:, 2] + _NEAR)
    while meets.any():
        rows = np.arange(len(across)) == meets.any(1).argmax()
        while (grown := meets[:, meets[rows].any(0)].any(1)).sum() > rows.sum():
            rows = grown
        crossing = down[meets[rows].any(0)]
        if len(crossing) > 1 and (table := (grid := _Grid(page.lines, across[rows], crossing)).table()):
            yield table, grid.lines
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


class _Grid:
    """Holds the lines of text in each cell of one set of rules that cross, by the cell's first row and column."""

    def __init__(self, lines: list[Line], across: NDArray[np.float64], down: NDArray[np.float64]) -> None:
        # Its outer sides may be open.
        self.xs = xs = _distinct([*down[:, 0].tolist(), across[:, 1].min(), across[:, 2].max()])
        self.ys = ys = _distinct([*across[:, 0].tolist(), down[:, 1].min(), down[:, 2].max()])
        self.lines = [one for one in lines if ys[0] < _middle(one) < ys[-1] and xs[0] < (one.x0 + one.x1) / 2 < xs[-1]]
        self.cells: dict[tuple[int, int], list[Row]] = {}
        if len(xs) < 3 or len(ys) < 3 or len(self.lines) < 4:
            return
        self.tops, self.lefts = _borders(across, ys, xs), _borders(down, xs, ys)
        cells = defaultdict(list)
        for line in self.lines:
            row, column = bisect_left(ys, _middle(line)) - 1, bisect_left(xs, line.x0 + 0.5 * line.size) - 1
            column = min(max(column, 0), len(xs) - 2)
            if self.lefts[column + 1 : min(bisect_left(xs, line.x1 - line.size), len(xs) - 1), row].any():
                return  # it runs over a rule
            while column and not self.lefts[column, row]:
                column -= 1
            while row and not self.tops[row, column]:
                row -= 1
            cells[row, column].append(line)
        self.cells = {place: [make_row(row) for row in group_by_baseline(own)] for place, own in cells.items()}

    def table(self) -> Table | None:
        """Returns None for a chart or a frame, or if the rules part only groups of cells. Then the text tells more."""
        starts, columns = sorted({row for row, _ in self.cells}), sorted({column for _, column in self.cells})
        is_full = len(starts) > max(1, 0.6 * (len(self.ys) - 1)) and len(self.cells) > len(starts) + 1
        if not is_full or len(columns) < 2 or max(map(len, self.cells.values())) > _MOST_LINES_IN_CELL:
            return None
        bands = [[[one.line for one in self.cells.get((row, column), [])] for column in columns] for row in starts]
        stacked = sum(_is_stacked(cell) for band in bands for record in _records(band) for cell in record)
        divided = sum(
            any(len(row.cells) > 1 and any(map(is_amount, row.cells)) for row in one) for one in self.cells.values()
        )
        if 8 * (stacked + divided) > len(self.cells):
            return None
        texts = [{at: _text(cell) for at, cell in enumerate(band) if cell} for band in bands]
        stands_out = all(line.bold for cell in bands[0] for line in cell) and not all(one.bold for one in self.lines)
        is_data = figures(texts[0]) == figures(texts[1]) and (figures(texts[0]) or len(columns) == 2)
        depth = header_depth(texts, int(stands_out or not is_data))
        for at, row in enumerate(starts):
            for place, column in enumerate(columns):
                if at > depth and not self.tops[starts[at - 1] + 1 : row + 1, column].any():
                    bands[at][place] = _repeated(bands[at - 1][place])
                elif place > 1 and not self.lefts[columns[place - 1] + 1 : column + 1, row].any():
                    bands[at][place] = _repeated(bands[at][place - 1])
        body = [_trimmed(record) for band in bands[depth:] for record in _records(band)]
        stretches = [(self.xs[column], self.xs[column + 1]) for column in columns]
        return Table([*map(_trimmed, bands[:depth])], body, stretches, has_sure_header=stands_out)


def _records(band: Record) -> list[Record]:
    """Returns the rows between two rules: several if figures are stacked evenly, beside labels for them all."""
    counts = {len(cell) for cell in band if len(cell) > 1}
    if len(counts) != 1 or (count := counts.pop()) > _MOST_UNRULED_ROWS or sum(map(_is_stacked, band)) < 2:
        return [band]
    rows = next(cell for cell in band if len(cell) > 1)

    def share(cell: list[Line], at: int) -> list[Line]:
        if len(cell) != 1:
            return cell[at : at + 1]
        level = [number for number, row in enumerate(rows) if abs(row.baseline - cell[0].baseline) < 0.2 * row.size]
        return cell if not (level and is_amount(cell[0])) or at in level else []

    return [[share(cell, at) for cell in band] for at in range(count)]


def _is_stacked(cell: list[Line]) -> bool:
    return sum(map(is_amount, cell)) > 1


def _repeated(cell: list[Line]) -> list[Line]:
    return cell if len(_text(cell)) <= LONGEST_REPEATED else []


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
