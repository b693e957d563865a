"""`structured`: overlapping windows of whole sentences within a section, under its title and headings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from rag_assets.chunking.anchors import anchors
from rag_assets.chunking.contract import Chunk, ChunkOptions, ChunkSource
from rag_assets.parsing.labels import header_text, heading_text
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
    headers = {
        rows.start: header_text(document.text[header.start : header.end])[:LONGEST_HEADER]
        for header, rows in pairwise(document.blocks)
        if (header.kind, rows.kind) == ("table_header", "table_rows")
    }
    chunks = []
    for section in _sections(document):
        labels = [label[:LONGEST_LABEL] for label in [title, *section.headings[-INNERMOST_HEADINGS:]] if label]
        path = HEADING_SEPARATOR.join({label.casefold(): label for label in labels}.values())
        for start, end in _windows(document.text, section.blocks, options.size):
            tables = (headers.get(block.start) for block in overlapping(section.blocks, start, end))
            header = next(filter(None, tables), "")
            chunks.append(Chunk(start, end, "\n".join(filter(None, [path, header]))))
    return chunks


def _sections(document: ParsedDocument) -> Iterator[_Section]:
    """A heading with nothing under it opens the section that follows."""
    open_headings: list[tuple[int, str]] = []
    section = _Section([])
    for block in document.blocks:
        if _is_heading(block):
            if section.blocks and not _is_heading(section.blocks[-1]):
                yield section
                section = _Section([])
            open_headings = [heading for heading in open_headings if heading[0] < block.level]
            open_headings.append((block.level, heading_text(document.text[block.start : block.end])))
            section.headings = [text for _, text in open_headings]
        section.blocks.append(block)
    if section.blocks:
        yield section


def _is_heading(block: Block) -> bool:
    return block.kind in ("heading", "sheet")


def _windows(text: str, blocks: Sequence[Block], size: int) -> Iterator[Span]:
    """A long table goes by rows, without overlap, since a row needs its header and not its neighbours."""
    spans: list[Span] = []
    for block in blocks:
        if block.kind == "table_rows" and block.end - block.start > 2 * size:
            rows = _units(text, block, size)
            if spans and spans[-1][1] - spans[0][0] > size // 2:
                yield from _overlapping(text, spans, size)
            else:
                rows = spans + rows
            spans = []
            for first, stop in pairwise([*anchors(text, rows, closest=size // 2, farthest=size), len(rows)]):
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
