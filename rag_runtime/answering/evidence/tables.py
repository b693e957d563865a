"""Finds what names the figures in a table's row: its caption and units, its header, and the group that it is in."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise, takewhile

from rag_runtime.answering.evidence.outline import ends_in_a_colon, ends_in_a_stop, outline, whole_sentences
from rag_runtime.document import ParsedDocument
from rag_runtime.sentences import Span, trim

MOST_HEADER_ROWS = 3  # that a parser took for data
ROWS_SAMPLED = 5
MOST_CAPTION_LINES = 3
LONGEST_CAPTION = 260
LONGEST_TITLE = 110
GROUP_REACH = 1500
_LINE = re.compile(r"[^\n]+")
_RULE = re.compile(r"[|: -]+")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_FIGURE = re.compile(r"[^\w]{0,4}(?!(?:19|20)\d\d\W*(?:\(\d\))?$|0{3}\W*$)\d[\d\W]*(?:[a-z]{1,2})?")
_UNITS = re.compile(r"\bin (?:\S+ )?(?:thousands|millions|billions)\b", re.IGNORECASE)
_ABOUT_A_TABLE = re.compile(r"\b(table|below|as follows|following|thousands|millions|billions)\b", re.IGNORECASE)


@dataclass(frozen=True)
class TableHead:
    caption: str
    header: tuple[str, ...]  # its lines
    start: int  # of the caption, or of the table if it has none
    body: Span  # the rows of data
    label: str = ""  # the row's first cell, where only some of a wide row's columns are meant

    @cached_property
    def columns(self) -> list[list[str]]:
        """Holds the cells of each of the header's lines."""
        return [cells(line) for line in self.header]

    def narrowed(self, columns: range, label: str) -> "TableHead":
        """Returns the head of a table that has only the first column and those, for the row with that label."""
        kept = [0, *(column for column in columns if column)]
        header = tuple(" | ".join(row[at] if at < len(row) else "" for at in kept).strip() for row in self.columns)
        return replace(self, header=header, label=label if columns.start else "")


def table_head(parsed: ParsedDocument, rows: Span) -> TableHead:
    """Reads the top of the table whose block of rows this is."""
    text = parsed.text
    above = [entry for entry in outline(parsed, rows[0], rows[0] + 1) if entry.end <= rows[0]]
    header: list[Span] = []
    if above and above[-1].kind == "table_header":
        header = list(lines(text, *above.pop()[:2]))
    top = list(islice(lines(text, *rows), MOST_HEADER_ROWS + ROWS_SAMPLED))
    more = list(takewhile(lambda line: _names_columns(text[slice(*line)]), top))
    has_figures = any(_FIGURE.fullmatch(cell) for line in top[len(more) :] for cell in cells(text[slice(*line)])[1:])
    if has_figures and len(more) <= MOST_HEADER_ROWS:
        header, rows = header + more, (top[len(more)][0], rows[1])
    caption: list[Span] = []
    for entry in reversed(above[-MOST_CAPTION_LINES:]):
        if entry.kind not in ("paragraph", "heading", "letter", "step", "clause"):
            break
        start, end = whole_sentences(text, entry)[-1]
        last, is_whole = text[start:end], start == entry.start
        is_title = len(last) <= LONGEST_TITLE and not ends_in_a_stop(last)
        if not (is_title or ends_in_a_colon(last) or _ABOUT_A_TABLE.search(last)):
            break
        if caption and (
            not is_title
            or sum(right - left for left, right in caption) + len(last) > LONGEST_CAPTION
            or ends_in_a_colon(last)
        ):
            break
        caption.insert(0, (start, end))
        if entry.kind == "heading" or not is_whole:
            break
    if not any(_UNITS.search(text, *span) for span in caption + header):
        section = takewhile(lambda entry: entry.kind == "paragraph", reversed(above[-MOST_CAPTION_LINES:]))
        spans = (span for entry in section for span in whole_sentences(text, entry))
        units = (span for span in spans if _UNITS.search(text, *span) and span[1] - span[0] <= LONGEST_TITLE)
        caption = sorted({*caption, *islice(units, 1)})
    words = " ".join(word for span in caption for word in text[slice(*span)].lstrip("#").split())
    if len(words) > LONGEST_CAPTION:  # the units stand at its end
        words = "… " + words[-LONGEST_CAPTION:].partition(" ")[2]
    return TableHead(
        words, tuple(shown(text[slice(*line)]) for line in header), (caption + header + [rows])[0][0], rows
    )


def group_of(text: str, head: TableHead, row: Span) -> Span | None:
    """Returns the nearest row above that has a label and no figures, such as "Current assets", unless it has ended."""
    if is_group_label(text[slice(*row)]) or not any(map(_FIGURE.fullmatch, cells(text[slice(*row)]))):
        return None
    start = max(head.body[0], text.rfind("\n", 0, max(0, row[0] - GROUP_REACH)) + 1)
    for line in reversed(list(lines(text, start, row[0]))):
        if is_group_label(text[slice(*line)]):
            return line
        if cells(text[slice(*line)])[0].casefold().startswith("total"):
            break
    return None


def as_statement(header: Sequence[str], row: str) -> str:
    """Returns a row with each value beside its column's name, which a model reads better than a grid."""
    names, (label, *values) = [cells(line) for line in header], cells(row)
    columns = [" ".join(line[at] for line in names if at < len(line) and line[at]) for at in range(len(values) + 1)]
    pairs = [f"{name}: {value}" if name else value for name, value in zip(columns[1:], values, strict=True) if value]
    return f"{columns[0]} {label}. {', '.join(pairs)}".strip()


def lines(text: str, start: int, end: int) -> Iterator[Span]:
    """Yields a table's lines, but for Markdown's rule under the header."""
    for line in _LINE.finditer(text, start, end):
        if not _RULE.fullmatch(line[0]):
            yield trim(text, *line.span())


def cells(row: str) -> list[str]:
    # A Markdown row is closed by a bar at each end. In any other, a bar at the start follows an empty cell.
    inner = row[1:-1] if row.startswith("|") and row.endswith("|") else row
    return [cell.strip() for cell in _CELL_EDGE.split(inner)]


def cell_spans(text: str, row: Span) -> list[Span]:
    is_closed = text[row[0]] == "|" == text[row[1] - 1]
    start, end = row[0] + is_closed, row[1] - is_closed
    edges = [start - 1, *(edge.start() for edge in _CELL_EDGE.finditer(text, start, end)), end]
    return [trim(text, left + 1, right) for left, right in pairwise(edges)]


def shown(row: str) -> str:
    return " ".join(" | ".join(cells(row)).split()).rstrip("| ")


def is_group_label(row: str) -> bool:
    label, *values = cells(row)
    return bool(label) and not any(values)


def _names_columns(row: str) -> bool:
    label, *values = cells(row)
    is_dated = any(re.search(r"\b(?:19|20)\d\d\b|000|(?i:\bended\b)", value) for value in values)
    return any(values) and not any(map(_FIGURE.fullmatch, values)) and (is_dated or not label or label[0] == "(")
