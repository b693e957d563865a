"""Cuts a row that is too wide to quote into the cells that a question asks for, each under its own column's name."""

from collections.abc import Iterator

from rag_runtime.answering.evidence.tables import TableHead, cell_spans
from rag_runtime.retrieval.analysis import terms
from rag_runtime.sentences import Span

WIDEST_HEADER = 700  # characters
FEWEST_COLUMNS = 12
CELLS_TOGETHER = 8


def is_wide(head: TableHead, row: Span, longest: int) -> bool:
    is_long = row[1] - row[0] > longest or any(len(line) > WIDEST_HEADER for line in head.header)
    return is_long and any(len(names) > FEWEST_COLUMNS for names in head.columns)


def asked_columns(head: TableHead, question: str) -> list[int]:
    """Returns the few columns whose names fit the question best, or none if many fit it alike."""
    asked = set(terms(question))
    names = (" ".join(row[at] for row in head.columns if at < len(row)) for at in range(max(map(len, head.columns))))
    held = (set(terms(name)) for name in names)
    fits = [len(own & asked) ** 2 / len(own) if own and at else 0 for at, own in enumerate(held)]
    best = max(fits)
    columns = [at for at, fit in enumerate(fits) if best and fit >= 0.9 * best]
    return columns if len(columns) <= CELLS_TOGETHER else []


def parts_of_row(
    text: str, head: TableHead, row: Span, asked: list[int], found: Span
) -> Iterator[tuple[Span, TableHead]]:
    """Yields the cells in the columns that are asked for or, with none, runs of those in the span that was found."""
    spans = cell_spans(text, row)
    label = text[slice(*spans[0])]
    runs = [range(at, at + 1) for at in asked if at < len(spans)]
    for columns in runs or (
        range(at, min(at + CELLS_TOGETHER, len(spans))) for at in range(0, len(spans), CELLS_TOGETHER)
    ):
        filled = [at for at in columns if spans[at][0] < spans[at][1]]
        if filled and (runs or (spans[filled[0]][0] < found[1] and found[0] < spans[filled[-1]][1])):
            yield (spans[filled[0]][0], spans[filled[-1]][1]), head.narrowed(range(filled[0], filled[-1] + 1), label)
