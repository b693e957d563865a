"""Reads Markdown. The text is kept as it was written, less its front matter and what is struck out or not shown."""

import re
from collections.abc import Iterator
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table

from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.decoding import decode, without_blobs
from rag_assets.parsing.fields import read_fields
from rag_assets.parsing.inline import Look, Run, as_shown, looks_in, omissions
from rag_assets.parsing.labels import heading_text
from rag_assets.parsing.signatures import refuse_other_formats
from rag_assets.parsing.text.plain_text import paragraphs
from rag_runtime.document import Block, BlockKind, ParsedDocument
from rag_runtime.sentences import trim

LONGEST_HEADING = 200  # a paragraph above a rule is, to Markdown, a heading
_FRONT_MATTER = re.compile(r"---[ \t]*\n(?!---|[ \t]*\n)(.*?)\n(?:---|\.\.\.)[ \t]*(?:\n+|\Z)", re.DOTALL)
_KINDS: dict[str, BlockKind] = {
    "heading_open": "heading",
    "fence": "code",
    "thead_open": "table_header",
    "tbody_open": "table_rows",
}
_WITHIN_PARAGRAPH = r"(?:(?!\n[ \t]*\n).){1,2000}?"
_INLINE = re.compile(
    r"(?P<ticks>`++)[^\n]{1,500}?(?P=ticks)|\\[~<`]"
    rf"|(?<!~)~~(?![\s~])(?P<tildes>{_WITHIN_PARAGRAPH})(?<![\s~])~~(?!~)"
    rf"|<(?:del|s|strike)(?: [^<>]{{0,200}})?>(?P<tag>{_WITHIN_PARAGRAPH})</(?:del|s|strike)>"
    r"|<!--(?P<comment>.{0,20000}?)-->"
    rf"|<(?P<name>span|div|p) [^<>]{{0,200}}display: ?none[^<>]{{0,200}}>(?P<styled>{_WITHIN_PARAGRAPH})</(?P=name)>"
    r"|<sup>(?P<sup>[^<\n]{1,20})</sup>|<sub>(?P<sub>[^<\n]{1,20})</sub>",
    re.DOTALL | re.IGNORECASE,
)
_MAY_HAVE_LOOKS = re.compile(r"~~|<(?:!--|s|del)|display:", re.IGNORECASE)
_LOOKS: dict[str | None, Look] = {
    "tildes": "struck",
    "tag": "struck",
    "comment": "hidden",
    "styled": "hidden",
    "sup": "raised",
    "sub": "lowered",
}


def _table_without_cells(state: StateBlock, start: int, end: int, is_probe: bool) -> bool:
    """Finds a table as the library's rule does, without its three tokens for each cell, which can take gigabytes."""
    stop = start + 2
    is_table = table(state, start, min(stop, end), is_probe)
    if is_table and not is_probe:
        parent, state.parentType = state.parentType, "table"
        enders = state.md.block.ruler.getRules("blockquote")
        while stop < end and state.sCount[stop] >= state.blkIndent and not state.is_code_block(stop):
            is_blank = not state.src[state.bMarks[stop] : state.eMarks[stop]].strip()  # a no-break space is blank too
            if is_blank or any(ends(state, stop, end, True) for ends in enders):
                break
            stop += 1
        if stop > start + 2:
            state.push("tbody_open", "tbody", 0).map = [start + 2, stop]
        state.parentType, state.line = parent, stop
    return is_table


_BLOCKS_ONLY = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
_BLOCKS_ONLY.block.ruler.at("table", _table_without_cells, {"alt": ["paragraph", "reference"]})


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    refuse_other_formats(data, "text")
    return markdown_document(decode(data, options))


def markdown_document(text: str) -> ParsedDocument:
    fields, warnings = None, []
    if front := _FRONT_MATTER.match(text):
        try:
            fields = read_fields(front[1])
        except ValueError as error:
            warnings.append(f"The front matter is not valid YAML ({error}), so it is indexed as text.")
        if fields is not None and text[front.end() :].strip():
            text = text[front.end() :]
    if _MAY_HAVE_LOOKS.search(text):
        runs = list(_runs(text))
        text, warnings = "".join(as_shown(runs)), warnings + omissions(looks_in(runs))
    text = without_blobs(text)
    blocks: list[Block] = []
    for block in _marked_blocks(text):
        blocks += [*paragraphs(text, blocks[-1].end if blocks else 0, block.start), block]
    blocks += paragraphs(text, blocks[-1].end if blocks else 0, len(text))
    first = next((block for block in blocks[:3] if block.kind == "heading" and block.level == 1), None)
    title = heading_text(text[first.start : first.end]) if first else ""
    return ParsedDocument(text, title, blocks, fields=fields or {}, warnings=warnings)


def _runs(text: str) -> Iterator[Run]:
    """Yields the text in runs by their looks. Marks within code are text."""
    done = 0
    offsets = _line_starts(text)
    code = [
        offsets[line]
        for one in _BLOCKS_ONLY.parse(text)
        if one.type in ("fence", "code_block")
        for line in one.map or ()
    ]
    edges = [0, *code, len(text)]
    for found in (one for prose in zip(edges[::2], edges[1::2], strict=True) for one in _INLINE.finditer(text, *prose)):
        if (kind := found.lastgroup) in _LOOKS:
            yield Run(text[done : found.start()])
            yield Run(found[kind or 0], _LOOKS[kind])
            done = found.end()
    yield Run(text[done:])


def _marked_blocks(text: str) -> Iterator[Block]:
    offsets = _line_starts(text)
    for token in _BLOCKS_ONLY.parse(text):
        if (kind := _KINDS.get(token.type)) and token.map:
            last = token.map[1] + (kind == "table_header")  # with the line of dashes
            start, end = trim(text, offsets[token.map[0]], min(offsets[last], len(text)))
            if kind != "heading":
                yield Block(start, end, kind)
            elif end - start <= LONGEST_HEADING and token.level == 0:
                yield Block(start, end, kind, int(token.tag[1]))


def _line_starts(text: str) -> list[int]:
    return [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
