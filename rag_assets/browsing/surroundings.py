"""Finds what a person would read around a span: its page or slide, its table or its section."""

from collections.abc import Iterator
from itertools import groupby, islice, takewhile

from rag_runtime import Answer, Index, Passage, RagError
from rag_runtime.document import Block, ParsedDocument, overlapping
from rag_runtime.errors import UnknownDocumentError
from rag_runtime.sentences import Span

REACH = 1500  # characters on each side, where a section or a table is longer
_HEADINGS = ("sheet", "heading")


def document_of(index: Index, passage: Passage) -> ParsedDocument:
    """Returns the passage's document as it is served now, unless the passage is no longer at its place in it."""
    try:
        document = index.parsed(passage.document)
    except UnknownDocumentError:
        raise RagError("This document is no longer indexed. Ask again.") from None
    if document.text[passage.start : passage.end] != passage.text:
        raise RagError("This document has changed since the reply. Ask again.")
    return document


def quoted(answer: Answer, passage: Passage) -> list[Span]:
    """Returns the spans that the answer quotes from the passage, or all of the passage if it quotes none."""
    spans = [(one.start, one.start + len(one.quote)) for one in answer.citations if one.passage == passage]
    return spans or [(passage.start, passage.end)]


def around(document: ParsedDocument, start: int, end: int) -> Span:
    """Returns the pages that hold the span or, without pages, its section as far as that is within reach."""
    end = min(max(end, start + 1), len(document.text))
    if pages := document.pages_of(start, end):
        # Only the run of text that holds the span: a page's running footer lies at the end of the document.
        for is_wanted, run in groupby(document.pages, lambda span: span.page in pages):
            spans = list(run)
            if is_wanted and start < spans[-1].end:
                is_last = document.pages[-1].page <= pages[-1] == max(span.page for span in document.pages)
                return min(start, spans[0].start), len(document.text) if is_last else max(end, spans[-1].end)
    first, last = _break_before(document, start - REACH), _break_after(document, end + REACH)
    headings = [block for block in overlapping(document.blocks, first, last) if block.kind in _HEADINGS]
    first = max([first, *(block.start for block in headings if block.start <= start)])
    return min(first, start), max(end, min([last, *(block.start for block in headings if block.start >= end)]))


def before(document: ParsedDocument, shown: Span) -> Span | None:
    """Returns what comes just before the span that is shown, or None at the document's start."""
    if not (end := len(document.text[: shown[0]].rstrip())):
        return None
    if document.pages:
        return around(document, end - 1, end)[0], end
    return _break_before(document, end - 2 * REACH), end


def after(document: ParsedDocument, shown: Span) -> Span | None:
    """Returns what comes just after the span that is shown, or None at the document's end."""
    if (start := len(document.text) - len(document.text[shown[1] :].lstrip())) == len(document.text):
        return None
    if document.pages:
        return start, around(document, start, start + 1)[1]
    return start, _break_after(document, start + 2 * REACH)


def pages_in(document: ParsedDocument, shown: Span) -> list[int]:
    """Returns the pages that are shown, without those whose running footers follow the last page."""
    spans = overlapping(document.pages, *shown)
    return sorted({span.page for span in spans if span.page >= spans[0].page})


def blocks_in(document: ParsedDocument, shown: Span) -> Iterator[Block]:
    """Yields the blocks, cut to the span. Rows from the middle of a table come under its header."""
    start, end = shown
    blocks = overlapping(document.blocks, start, end)
    if blocks and blocks[0].kind == "table_rows":
        earlier = overlapping(document.blocks, 0, blocks[0].start) if blocks[0].start else ()
        yield from takewhile(lambda block: block.kind == "table_header", islice(reversed(earlier), 1))
    for block in blocks:
        yield block._replace(start=max(start, block.start), end=min(end, block.end))


def headings_above(document: ParsedDocument, position: int) -> list[str]:
    """Returns the sheet and the headings that the position lies under, outermost first."""
    trail: list[Block] = []
    for block in takewhile(lambda block: block.start < position, document.blocks):
        if block.kind in _HEADINGS:
            trail = [*(one for one in trail if one.level < block.level), block]
    return [document.text[block.start : block.end].lstrip("# ") for block in trail]


def _break_before(document: ParsedDocument, position: int) -> int:
    """Returns the start of the line there or, within a very long one, of the word."""
    if position <= 0:
        return 0
    found = (document.text.rfind(mark, max(0, position - REACH), position) + 1 for mark in "\n ")
    return next(filter(None, found), position) if position > REACH else document.text.rfind("\n", 0, position) + 1


def _break_after(document: ParsedDocument, position: int) -> int:
    """Returns the end of the line there or, within a very long one, of the word."""
    found = (document.text.find(mark, position, position + REACH) for mark in "\n ")
    return (
        len(document.text)
        if position + REACH >= len(document.text)
        else next((at for at in found if at >= 0), position)
    )
