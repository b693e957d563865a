"""Tells the rows that name a table's columns from those that fill them."""

import re
from collections.abc import Sequence
from itertools import pairwise

Row = dict[int, str]  # the filled cells, by column

MOST_HEADER_ROWS = 3
ROWS_SAMPLED = 5
LONGEST_REPEATED = 300  # characters; a longer cell that spans rows is a note, and is written once
_FIGURE = re.compile(r"[^\w]{0,4}\d[\d\W]*")  # also a date or an amount of money
_YEAR = re.compile(r"(?:19|20)\d\d")


def figures(row: Row) -> set[int]:
    """Returns the columns that hold figures. Years are left out, as they name columns as often as they fill them."""
    return {column for column, text in row.items() if _FIGURE.fullmatch(text) and not _YEAR.fullmatch(text)}


def header_depth(rows: Sequence[Row], known: int = 1) -> int:
    """Returns how many rows the header has, given that the first `known` are part of it."""
    depth = known
    while 0 < depth < min(MOST_HEADER_ROWS, len(rows) - 1):
        upper, row, below = rows[depth - 1], rows[depth], rows[depth + 1 : depth + 1 + ROWS_SAMPLED]
        label = min(map(min, rows[: depth + 2]))
        names = row.keys() - {label}
        has_no_label = row.get(label) in (None, upper.get(label))
        splits_groups = bool(names - upper.keys())
        filled = set().union(*map(figures, below))
        over_figures = 2 * len(names & filled) >= len(names)
        recurs = len({row[column] for column in names}) < len(names)
        votes = has_no_label + splits_groups + over_figures + (splits_groups and recurs)
        gives_units = has_no_label and names <= filled
        if figures(row) or not names or not (gives_units or votes >= 3):
            break
        depth += 1
    return depth


def spread(header: Sequence[Row]) -> list[Row]:
    """Returns the header with a group's name over each of its columns, and a name that spans rows written once."""
    rows = [dict(row) for row in header]
    for upper, lower in reversed(list(pairwise(rows))):
        for column in [column for column, text in lower.items() if upper.get(column) == text]:
            del lower[column]
    for upper, lower in reversed(list(pairwise(rows))):
        starts, width = sorted(upper), len(lower)
        for start, following in zip(starts, [*starts[1:], None], strict=True):
            # The last group is taken to be as wide as the one before, since a column of notes may follow it.
            column, stop = start + 1, start + width if following is None else following
            while start in lower and column in lower and column < stop:
                upper[column], column = upper[start], column + 1
            width = column - start if column > start + 1 else width
    return [dict(sorted(row.items())) for row in rows if row]
