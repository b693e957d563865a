"""`structured`: overlapping windows of whole sentences within a section, under its title and headings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from rag_assets.chunking.anchors import anchors
from rag_assets.chunking.contract import Chunk, ChunkOptions, ChunkSource
from rag_assets.parsing.labels import header_text, heading_text
from rag_runtime.answering.evidence.tables import cells, table_head
from rag_runtime.document import Block, ParsedDocument, overlapping
from rag_runtime.sentences import Span, divide, sentences
from rag_runtime.store.schemas import HEADING_SEPARATOR

LONGEST_LABEL = 160
LONGEST_HEADER = 400
INNERMOST_HEADINGS = 3


@dataclass
class _Section:
    headings: list[str]
    blocks: list[Block] = field(default_factory=list)


def structured(source: ChunkSource, options: ChunkOptions) -> list[Chunk]:
    document, title = source.document, source.title
    tables = {
        block.start: _Table(document, before, block)
        for before, block in pairwise([None, *document.blocks])
        if block and block.kind == "table_rows"
    }
    chunks = []
    for section in _sections(document):
        labels = [label[:LONGEST_LABEL] for label in [title, *section.headings[-INNERMOST_HEADINGS:]] if label]
        path = HEADING_SEPARATOR.join({label.casefold(): label for label in labels}.values())
        for start, end in _windows(document.text, section.blocks, options.size, tables):
            own = (tables[block.start] for block in overlapping(section.blocks, start, end) if block.start in tables)
            context = next(filter(None, (table.context(start, end, path) for table in own)), "")
            chunks.append(Chunk(start, end, "\n".join(filter(None, [path, context]))))
    return chunks


class _Table:
    """Holds what names the figures in a table, which each of its chunks is indexed with."""

    def __init__(self, document: ParsedDocument, before: Block | None, rows: Block) -> None:
        self._text, self._head = document.text, table_head(document, rows[:2])
        has_header = before and before.kind == "table_header"
        self._header = header_text(document.text[before.start : before.end]) if before and has_header else ""

    def room(self, size: int) -> int:
        """Returns how much of a wide row a chunk may hold, for the names of its columns to fit beside it."""
        row = self._text[self._head.body[0] : self._head.body[0] + len(self._header)].partition("\n")[0]
        if len(self._header) <= LONGEST_HEADER or len(row) <= size:
            return size
        return max(size // 8, size * len(row) // len(self._header))

    def context(self, start: int, end: int, path: str) -> str:
        head, header = self._head, self._header
        caption = head.caption if start > head.start and head.caption not in path else ""
        row_start = self._text.rfind("\n", 0, start) + 1
        if len(header) > LONGEST_HEADER and start > row_start and start >= head.body[0]:  # the middle of a wide row
            first = self._text.count("|", row_start + 1, start)
            label = cells(self._text[row_start : min(start, row_start + LONGEST_LABEL)].lstrip("|"))[0]
            part = head.narrowed(range(first, first + self._text.count("|", start, end) + 1), label)
            return "\n".join(filter(None, [caption, label, " ".join(part.header)[: 2 * LONGEST_HEADER]]))
        return "\n".join(filter(None, [caption, header[:LONGEST_HEADER]]))


def _sections(document: ParsedDocument) -> Iterator[_Section]:
    """A heading with nothing under it opens the section that follows."""
    open_headings: list[tuple[int, str]] = []
    section = _Section([])
    for block in document.blocks:
        if _is_heading(block) or block.level:
            if section.blocks and not _leads_into(document.text, section.blocks[-1], block):
                yield section
                section = _Section([])
            open_headings = [heading for heading in open_headings if heading[0] < block.level]
            if _is_heading(block):
                open_headings.append((block.level, heading_text(document.text[block.start : block.end])))
            section.headings = [text for _, text in open_headings]
        section.blocks.append(block)
    if section.blocks:
        yield section


def _leads_into(text: str, last: Block, block: Block) -> bool:
    """Returns whether the block before is a bare heading, or the comment just above a definition."""
    is_comment = last.kind == "code" and last.level == block.level and text.count("\n", last.end, block.start) == 1
    return _is_heading(last) or is_comment


def _is_heading(block: Block) -> bool:
    return block.kind in ("heading", "sheet")


def _windows(text: str, blocks: Sequence[Block], size: int, tables: dict[int, _Table]) -> Iterator[Span]:
    """A long table goes by rows, without overlap, since a row needs its header and not its neighbours."""
    spans: list[Span] = []
    for block in blocks:
        if block.kind == "table_rows" and block.end - block.start > 2 * size:
            room = tables[block.start].room(size)
            rows = _units(text, block, room)
            if spans and (room < size or spans[-1][1] - spans[0][0] > size // 2):
                yield from _overlapping(text, spans, size)
            else:
                rows = spans + rows
            spans = []
            for first, stop in pairwise([*anchors(text, rows, closest=room // 2, farthest=room), len(rows)]):
                yield rows[first][0], rows[stop - 1][1]
        else:
            spans += _units(text, block, size)
    if spans:
        yield from _overlapping(text, spans, size)


def _units(text: str, block: Block, size: int) -> list[Span]:
    if block.kind in ("paragraph", "generated"):
        return sentences(text, block.start, block.end, longest=size)
    spans: list[Span] = []
    start = block.start
    for line in text[block.start : block.end].split("\n"):
        spans += divide(text, start, start + len(line), longest=size)
        start += len(line) + 1
    return spans


def _overlapping(text: str, spans: Sequence[Span], size: int) -> Iterator[Span]:
    reached = -1
    for first in anchors(text, spans, closest=size // 3, farthest=size * 3 // 4):
        last = max(first, reached)
        while last + 1 < len(spans) and spans[last + 1][1] - spans[first][0] <= size:
            last += 1
        if last > reached:
            yield spans[first][0], spans[last][1]
            reached = last
