"""Cuts the passages into the pieces that might answer: sentences, rows of tables and blocks of code."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rag_runtime.answering.evidence.lists import lead_in, list_around, terms_above
from rag_runtime.answering.evidence.outline import Entry, ends_in_a_colon, leans_back, outline, whole_sentences
from rag_runtime.answering.evidence.tables import (
    TableHead,
    as_statement,
    group_of,
    is_group_label,
    lines,
    shown,
    table_head,
)
from rag_runtime.answering.evidence.wide_rows import asked_columns, is_wide, parts_of_row
from rag_runtime.document import ParsedDocument
from rag_runtime.retrieval.merging import Hit
from rag_runtime.retrieval.search import Found
from rag_runtime.sentences import Span, divide

CHUNKS_READ = 8
LONGEST_CODE = 700
LONGEST_ROW = 1200


@dataclass(frozen=True, eq=False)
class Candidate:
    document: int
    start: int
    end: int
    row: int  # of the best chunk that it is in
    rank: int  # of that chunk among those read
    place: str  # the title and the headings above it
    parsed: ParsedDocument
    entries: list[Entry]  # the outline around it
    at: int  # which of the entries it is in
    table: TableHead | None = None

    @cached_property
    def text(self) -> str:
        return self.parsed.text[self.start : self.end]

    @cached_property
    def group(self) -> Span | None:
        """The row that names its group in the table."""
        return (
            group_of(self.parsed.text, self.table, (self.start, self.end))
            if self.table and not self.table.label
            else None
        )

    @property
    def entry(self) -> Entry:
        return self.entries[self.at]

    @cached_property
    def label(self) -> str:
        """What is written elsewhere and says what the piece is about: a table's caption and header, or a lead-in."""
        text = self.parsed.text
        if self.table:
            group = shown(text[slice(*self.group)]) if self.group else ""
            return "\n".join(filter(None, [self.table.caption, *self.table.header, group, self.table.label]))
        if self.entry.kind in ("paragraph", "clause", "heading"):
            # A heading that the parser did not know for one is missing from the place.
            above = next((entry for entry in reversed(self.entries[: self.at]) if entry.kind == "heading"), None)
            title = text[above.start : above.end] if above else ""
            return title if title[:1].isdigit() and title not in self.place else ""
        if defined := terms_above(self.entries, self.at):
            return " ".join(text[entry.start : entry.end][2:] for entry in defined)
        items = list_around(self.entries, self.at)
        return "".join(text[slice(*span)] for span in lead_in(text, self.entries, items.start if items else self.at))

    @cached_property
    def antecedent(self) -> str:
        """The sentence before, if this one opens with "It" or the like."""
        if self.table or not leans_back(self.text):
            return ""
        before = [span for span in whole_sentences(self.parsed.text, self.entry) if span[1] <= self.start]
        return self.parsed.text[slice(*before[-1])] if before else ""

    @property
    def is_example(self) -> bool:
        """Whether it is code, or the sentence that introduces code."""
        is_lead_in = self.end == self.entry.end and ends_in_a_colon(self.text)
        return any(entry.kind == "code" for entry in self.entries[self.at : self.at + 1 + is_lead_in])

    @property
    def for_models(self) -> str:
        """The piece as a model should read it, with what it needs from around it."""
        if not self.table:
            return "\n".join(filter(None, [self.place, self.label, self.antecedent, self.text]))
        group = shown(self.parsed.text[slice(*self.group)]) if self.group else ""
        row = f"{self.table.label} | {self.text}" if self.table.label else self.text
        return "\n".join(filter(None, [self.place, self.table.caption, group, as_statement(self.table.header, row)]))


def candidates_in(found: Found, count: int = CHUNKS_READ) -> list[Candidate]:
    """Returns each piece of the best chunks once.

    Headings repeat a question without answering it, so they are returned only for want of anything else.
    """
    pieces: dict[tuple[int, int], Candidate] = {}
    for rank, row in enumerate(found.best_rows(count)):
        for hit in (hit for hit in found.hits if row in hit.rows):
            for piece in _pieces(found, hit, row, rank):
                pieces.setdefault((piece.document, piece.start), piece)
    worded = [piece for piece in pieces.values() if any(map(str.isalnum, piece.text))]
    return [piece for piece in worded if piece.entry.kind not in ("heading", "table_header", "term")] or list(
        pieces.values()
    )


def _pieces(found: Found, hit: Hit, row: int, rank: int) -> Iterator[Candidate]:
    """Yields the pieces that lie, at least in part, both in the chunk and in its passage."""
    chunks, snapshot = found.ranker.chunks, found.ranker.snapshot
    parsed = snapshot.parsed(hit.document)
    place = chunks.context(row).partition("\n")[0] or snapshot.documents[hit.document].title
    first, last = max(hit.start, int(chunks.starts[row])), min(hit.end, int(chunks.ends[row]))
    entries = outline(parsed, first, last)
    for at, entry in enumerate(entries):
        if entry.start < last and first < entry.end:
            head = table_head(parsed, entry[:2]) if entry.kind == "table_rows" else None
            rows = list(lines(parsed.text, *_whole_lines(parsed.text, head.body, first, last))) if head else []
            if head and any(is_wide(head, one, LONGEST_ROW) for one in rows):
                asked = asked_columns(head, found.ranker.question)
                for span, own in (
                    part for one in rows for part in parts_of_row(parsed.text, head, one, asked, (first, last))
                ):
                    yield Candidate(hit.document, *span, row, rank, place, parsed, entries, at, own)
                continue
            for start, end in _spans(parsed.text, entry, head, first, last):
                if start < last and first < end:
                    yield Candidate(hit.document, start, end, row, rank, place, parsed, entries, at, head)


def _whole_lines(text: str, block: Span, first: int, last: int) -> Span:
    end = found if (found := text.find("\n", last)) >= 0 else len(text)
    return max(block[0], text.rfind("\n", 0, first) + 1), min(block[1], end)


def _spans(text: str, entry: Entry, head: TableHead | None, first: int, last: int) -> Iterator[Span]:
    """Yields the entry's pieces. Of a table or of code, which may be very long, only those from `first` to `last`."""
    start, end = _whole_lines(text, entry[:2], first, last)
    if head:
        rows = list(lines(text, max(start, head.body[0]), end))
        for row in [row for row in rows if not is_group_label(text[slice(*row)])] or rows:
            yield from divide(text, *row, longest=LONGEST_ROW)
    elif entry.kind in ("code", "heading", "table_header"):
        is_short = entry.end - entry.start <= LONGEST_CODE
        yield from divide(text, *(entry[:2] if is_short else (start, end)), longest=LONGEST_CODE)
    else:
        yield from whole_sentences(text, entry)
