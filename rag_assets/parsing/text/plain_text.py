"""Reads TXT. The text is kept as it was written."""

import re
from collections.abc import Iterator

from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.decoding import decode, without_blobs
from rag_assets.parsing.signatures import refuse_other_formats
from rag_assets.parsing.text.secrets import refuse_key_files
from rag_runtime.document import Block, ParsedDocument
from rag_runtime.sentences import trim

_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
# A short first line that stands alone, or is underlined, and does not end as a sentence does.
_TITLE = re.compile(r"\s*([^\n]{0,159}[^\s.!,;:。！])[^\S\n]*\n(?:[=-]{3,}\n|[^\S\n]*\n)\s*\S")
_UNDERLINED = re.compile(r"([^\n]{0,99}\w[^\n]{0,9})\n(?:(={3,})|-{3,})[^\S\n]*(?:\n|\Z)")
_CAPITALS = re.compile(r"(?:[\d.]+ )?[^\W\d]{2}[^\n]{0,70}[\w)]")


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    refuse_other_formats(data, "text")
    refuse_key_files(text := decode(data, options), is_data=False)
    text = without_blobs(text)
    title = _TITLE.match(text)
    blocks = [part for block in paragraphs(text, 0, len(text)) for part in _with_heading(text, block)]
    return ParsedDocument(text, " ".join(title[1].split()) if title else "", blocks)


def paragraphs(text: str, start: int, end: int) -> Iterator[Block]:
    for cut in [*(blank.start() for blank in _BLANK_LINE.finditer(text, start, end)), end]:
        left, right = trim(text, start, cut)
        if left < right:
            yield Block(left, right, "paragraph")
        start = cut


def _with_heading(text: str, block: Block) -> list[Block]:
    """An underlined first line is a heading, and so is a lone line in capitals."""
    if underlined := _UNDERLINED.match(text, block.start, block.end):
        heading = Block(*trim(text, *underlined.span()), "heading", 1 if underlined[2] else 2)
        return [heading, *paragraphs(text, underlined.end(), block.end)]
    if _CAPITALS.fullmatch(text, block.start, block.end) and text[block.start : block.end].isupper():
        return [block._replace(kind="heading", level=2)]
    return [block]
