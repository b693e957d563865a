"""The tables of a spreadsheet or CSV file, read back whole from its parsed text."""

from collections.abc import Iterator
from functools import cached_property, reduce
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rag_runtime.answering.computed.columns import Column
from rag_runtime.answering.evidence.tables import cells
from rag_runtime.document import CELL_SEPARATOR, Block
from rag_runtime.file_names import printable
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.sentences import Span

SHEET_FORMATS = ("csv", "tsv", "xlsx", "xls", "ods")
CACHED_CHARACTERS = 50_000_000
_TOTAL = r"(?i)^((grand |sub-? ?)?totals?|sum|average|mean)( ?\(.*\))?:?$"
_MAYBE_A_TOTAL = r"(?i)^(sub-?)?total\b|\b(sub)?total:?$"


class Table:
    """A header and its rows. Columns are read when they are first needed."""

    def __init__(self, document: int, path: str, sheet: str, text: str, header: Block, body: Block) -> None:
        self.document, self.path, self.sheet = document, path, sheet
        self.header: Span = header[:2]
        self.body: Span = body[:2]
        self._text = text
        self.names = _column_names(text[header.start : header.end])

    @property
    def title(self) -> str:
        return printable(f"{self.path}, sheet {self.sheet}" if self.sheet else self.path)

    @cached_property
    def columns(self) -> dict[str, Column]:
        width = len(self.names)
        # Empty cells at a row's end are not written, and nor is the space before a first bar.
        padded = pc.binary_join_element_wise(
            pc.replace_substring_regex(self._lines, r"^\|", " |"), CELL_SEPARATOR * width, ""
        )
        parts = pc.split_pattern(padded, CELL_SEPARATOR, max_splits=width)
        return {
            name: Column(name, pc.utf8_trim_whitespace(pc.list_element(parts, at)))
            for at, name in enumerate(self.names)
        }

    @cached_property
    def overlong_rows(self) -> int:
        """How many rows have more cells than the header, so that theirs may be under the wrong names."""
        return int(pc.sum(pc.greater_equal(pc.count_substring(self._lines, CELL_SEPARATOR), len(self.names))).as_py())

    @cached_property
    def is_data(self) -> pa.Array:
        """For each row, whether it is neither a total nor the header again."""
        first, *others = self.columns.values()
        totals = [pc.match_substring_regex(column.cells, _TOTAL) for column in (first, *others[:1])]
        if filled := [column.is_filled for column in others if column.kind == "text"]:
            labels_nothing = pc.invert(reduce(pc.or_, filled))
            totals = [
                pc.and_(self.may_be_total, labels_nothing),
                totals[0],
                *(pc.and_(one, pc.invert(first.is_filled)) for one in totals[1:]),
            ]
        return pc.invert(reduce(pc.or_, totals, pc.equal(self._lines, self._text[slice(*self.header)])))

    @cached_property
    def may_be_total(self) -> pa.Array:
        """For each row, whether its label says so, or it is the last and adds up the three or more above it."""
        first, *others = self.columns.values()
        labelled = pc.match_substring_regex(first.cells, _MAYBE_A_TOTAL).to_numpy(zero_copy_only=False)
        for values in (column.values for column in others if column.kind == "number" and len(labelled) > 3):
            last, above = values[-1].as_py(), pc.sum(values[:-1]).as_py()
            labelled[-1] |= bool(last and above and abs(last - above) < 0.005 and last > pc.max(values[:-1]).as_py())
        return pa.array(labelled)

    def span(self, row: int) -> Span:
        return int(self._starts[row]), int(self._starts[row + 1]) - 1

    @cached_property
    def _lines(self) -> pa.Array:
        return pa.array(self._text[slice(*self.body)].split("\n"), pa.string())

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum(np.concatenate([[self.body[0]], pc.utf8_length(self._lines).to_numpy() + 1]), dtype=np.int64)


_tables: WeakKeyDictionary[Snapshot, dict[int, list[Table]]] = WeakKeyDictionary()


def is_sheet(snapshot: Snapshot, number: int) -> bool:
    return snapshot.documents[number].metadata.get("format") in SHEET_FORMATS


def tables_of(snapshot: Snapshot, number: int) -> list[Table]:
    """Returns a document's tables that have a header. They are kept for the next question, up to a limit."""
    held = _tables.setdefault(snapshot, {})
    if (tables := held.get(number)) is None:
        if sum(table.body[1] - table.body[0] for own in list(held.values()) for table in own) > CACHED_CHARACTERS:
            held.clear()
        tables = held[number] = list(_read(snapshot, number))
    return tables


def _read(snapshot: Snapshot, number: int) -> Iterator[Table]:
    parsed, sheet = snapshot.parsed(number), ""
    for block, following in pairwise(parsed.blocks):
        if block.kind == "sheet":
            sheet = parsed.text[block.start : block.end]
        elif (block.kind, following.kind) == ("table_header", "table_rows"):
            yield Table(number, snapshot.documents[number].document, sheet, parsed.text, block, following)


def _column_names(header: str) -> list[str]:
    """Returns a distinct name for each column. A name in an upper row stands for the columns up to the next one."""
    *groups, own = [cells(line) for line in header.split("\n")]
    names: list[str] = []
    for at in range(max(map(len, [own, *groups]))):
        above = [next(filter(None, reversed(row[: at + 1])), "") for row in groups]
        name = " ".join(filter(None, [*above, *own[at : at + 1]])) or f"column {at + 1}"
        names.append(f"{name} ({at + 1})" if name in names else name)
    return names
