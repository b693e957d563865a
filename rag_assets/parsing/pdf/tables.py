"""Arranges a table's rows into a header and a body, with each cell under its column and wrapped cells joined."""

import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from rag_assets.parsing.pdf.page import Line
from rag_assets.parsing.pdf.rows import Row
from rag_assets.parsing.pdf.table_finding import has_amounts, is_amount, lie_under

Record = list[list[Line]]  # one row of the table: for each column, the printed lines of its cell
_Column = tuple[float, float]

_MAX_HEADER_ROWS = 9
_DIGIT = re.compile(r"\d")


@dataclass
class Table:
    header: list[Record]
    body: list[Record]
    columns: list[_Column]
    has_sure_header: bool = True  # else its first row may be data, which only comes first on its page

    def take_up(self, rest: "Table") -> bool:
        """Adds the rows of a table on the next page, if that is more of this one. Returns whether it was."""
        lines_up = len(rest.columns) == len(self.columns) and all(
            one[0] < other[1] and other[0] < one[1] for one, other in zip(self.columns, rest.columns, strict=True)
        )
        is_repeated = _texts(rest.header) == _texts(self.header)
        if not (self.header and lines_up) or (rest.header and rest.has_sure_header and not is_repeated):
            return False
        self.body += rest.body if is_repeated else rest.header + rest.body
        return True


def _texts(records: list[Record]) -> list[str]:
    return [line.text for record in records for cell in record for line in cell]


def arrange(rows: list[Row]) -> Table:
    count = _header_length(rows)
    # Where no row is full, only the header shows every column.
    is_sparse = (
        count == 1 and len(rows[0].cells) > max(len(row.cells) for row in rows[1:]) and lie_under(rows[0], rows[1:])
    )
    columns = _columns(rows[0 if is_sparse else count :])
    body: list[Record] = []
    for above, row in pairwise([rows[count], *rows[count:]]):
        record = _placed(row.cells, columns)
        if body and _continues(body[-1], record, (row.line.baseline - above.line.baseline) / row.line.size, columns):
            _extend(body[-1], record)
        else:
            body.append(record)
    return Table(_header(rows[:count], columns), body, columns)


def _header_length(rows: list[Row]) -> int:
    left = min(row.line.x0 for row in rows)
    count = next((index for index, row in enumerate(rows) if _is_data(row)), len(rows))
    labelled = [row for row in rows[:count] if len(row.cells) > 1 and row.line.x0 < left + 2 * row.line.size]
    is_bold_over_plain = len(labelled) > 1 and labelled[0].line.bold and not labelled[1].line.bold
    if count == len(rows) or count > _MAX_HEADER_ROWS or len(labelled) > 2 or is_bold_over_plain:
        # A table of words: only the type tells.
        count = next((index for index, row in enumerate(rows) if not row.line.bold), 0)
    if count > _MAX_HEADER_ROWS:
        return 0
    # Labels such as "Assets", under the column headings, belong to the body.
    values_start = min((row.cells[1].x0 for row in rows[count:] if len(row.cells) > 1), default=0)
    while count and len(rows[count - 1].cells) == 1:
        line = rows[count - 1].line
        is_unit = line.text.startswith("(") and line.text.endswith(")")
        if is_unit or line.x0 > (left + values_start) / 2:
            break
        count -= 1
    return count if values_start else 0


def _is_data(row: Row) -> bool:
    """One figure among many words is a heading such as "(0.75)"."""
    return has_amounts(row) and 4 * sum(map(is_amount, row.cells)) >= len(row.cells)


def _columns(rows: list[Row]) -> list[_Column]:
    """The stretches that cells cover. The fullest rows go first, so that a spanning cell cannot fuse two columns."""
    columns: list[_Column] = []
    for row in sorted(rows, key=lambda row: -len(row.cells)):
        if len(row.cells) == 1 and columns:
            break
        for cell in row.cells:
            hits = _overlapped(cell, columns)
            if not hits:
                columns.insert(hits.start, (cell.x0, cell.x1))
            elif len(hits) == 1:
                x0, x1 = columns[hits.start]
                columns[hits.start] = (min(x0, cell.x0), max(x1, cell.x1))
    return columns


def _overlapped(cell: Line, columns: list[_Column]) -> range:
    first = bisect_right(columns, cell.x0, key=lambda column: column[1])
    return range(first, bisect_right(columns, cell.x1, key=lambda column: column[0]))


def _placed(cells: list[Line], columns: list[_Column]) -> Record:
    record: Record = []
    for cell in cells:
        hits = _overlapped(cell, columns)
        index = hits.start
        if not hits and 0 < index < len(columns):
            # Figures are set flush right, so a heading between two columns leans to the one after it.
            index -= 2 * (cell.x0 - columns[index - 1][1]) < columns[index][0] - cell.x1 and index > 1
        record += [[] for _ in range(min(index, len(columns) - 1) - len(record))]
        record.append([cell])
    return record


def _continues(above: Record, record: Record, gap: float, columns: list[_Column]) -> bool:
    """Whether a printed row is more of the row above it."""
    shared = [(upper, lower) for upper, lower in zip(above, record, strict=False) if upper and lower]
    if gap > 1.65 or any(is_amount(upper[-1]) or is_amount(lower[0]) for upper, lower in shared):
        return False
    if gap < 0.9:  # figures centred beside a label of two lines
        return True
    if not record[0]:
        return len(above) == 1 or not any(is_amount(cell[0]) for cell in record if cell)
    if not above[0]:
        return False
    start, rest = above[0][-1], record[0][0]
    if len(above) > 1 and len(record) > 1:
        return all(lower[0].text[0].islower() for _, lower in shared) and above[0][0].text[0].isupper()
    if start.text.endswith(":") or start.bold != rest.bold:
        return False
    if rest.text.lstrip("(")[:2].islower() or start.text.endswith(
        (",", "-", " and", " of", " to", " for", " the", " in")
    ):
        return True
    next_word = 0.5 * rest.size * (len(rest.text.partition(" ")[0]) + 1)
    filled = start.x1 + next_word > columns[0][1] and start.x1 - start.x0 > 14 * start.size
    return len(above) == 1 and filled and rest.x0 >= start.x0 - 1


def _extend(record: Record, more: Record) -> None:
    record += [[] for _ in range(len(more) - len(record))]
    for cell, lines in zip(record, more, strict=False):
        cell += lines


def _header(rows: list[Row], columns: list[_Column]) -> list[Record]:
    """Headings stacked over one column are joined. One that spans columns is repeated for each where that is clear."""
    header: list[Record] = []
    units: list[Record] = []
    while len(rows) > 1 and len(rows[-1].cells) == 1 and rows[-1].line.text.startswith("("):
        units.insert(0, [rows[-1].cells])  # "(in millions)" holds for every column, whichever it stands under
        rows = rows[:-1]
    for row in reversed(rows):
        record = _placed(row.cells, columns)
        spanning = [cell for cell in row.cells if cell.x0 > columns[0][1]]
        if not header:
            header.append(record)
        elif len(header) == 1 and (groups := _groups(header[0], spanning)):
            labels = [cell for cell in row.cells if cell not in spanning]
            record = [labels, *([cell] for cell in spanning for _ in range(groups))]
            _extend(record, header[0])
            header[0] = record
        elif len(header) > 1 or _spans(spanning, header[0], columns):
            header.insert(0, _over_columns(row.cells, spanning, columns) or [[cell] for cell in row.cells])
        else:
            _extend(record, header[0])
            header[0] = record
    return header + units


def _over_columns(cells: list[Line], spanning: list[Line], columns: list[_Column]) -> Record | None:
    """Returns the row with each spanning heading over the columns nearest to it, if each is centred on those."""
    if len(spanning) < 2 or len(columns) > 40:
        return None
    nearest = [min(spanning, key=lambda cell: abs(cell.x0 + cell.x1 - x0 - x1)) for x0, x1 in columns[1:]]
    for cell in spanning:
        under = [column for column, heading in zip(columns[1:], nearest, strict=True) if heading is cell]
        if not under or abs(cell.x0 + cell.x1 - under[0][0] - under[-1][1]) > 4 * cell.size:
            return None
    return [[cell for cell in cells if cell not in spanning], *([cell] for cell in nearest)]


def _groups(headings: Record, spanning: list[Line]) -> int:
    """How many columns lie under each spanning heading, where the same headings recur under each; else 0."""
    texts = [" ".join(" ".join(line.text for line in cell).partition("(")[0].split()) for cell in headings[1:]]
    if len(spanning) < 2 or len(texts) % len(spanning) or not all(texts):
        return 0
    width = len(texts) // len(spanning)
    return width if width > 1 and texts == texts[:width] * len(spanning) else 0


def _spans(cells: list[Line], headings: Record, columns: list[_Column]) -> bool:
    below = [cell[0] for cell in headings[1:] if cell]
    if not cells or len(cells) >= len(below):
        return False
    under = [[line for line in below[:40] if line.x0 < cell.x1 and cell.x0 < line.x1] for cell in cells[:40]]
    if any(len(lines) != 1 for lines in under) or any(len(_overlapped(cell, columns)) > 1 for cell in cells):
        return True
    # Centred over three columns, a short heading touches only the middle one.
    shapes = Counter(_DIGIT.sub("0", line.text) for line in below)
    alike = [shapes[_DIGIT.sub("0", lines[0].text)] for lines in under]
    return min(alike) > len(cells) or (max(alike) > 1 and any(_DIGIT.search(cell.text) for cell in cells))
