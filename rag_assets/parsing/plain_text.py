"""TXT. The text is kept as it was written."""

import re
from collections.abc import Iterator

from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.decoding import decode
from rag_runtime.document import Block, ParsedDocument
from rag_runtime.sentences import trim

_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
# A short first line that stands alone, or is underlined, and does not end as a sentence does.
_TITLE = re.compile(r"\s*([^\n]{0,159}[^\s.!,;:。！])[^\S\n]*\n(?:[=-]{3,}\n|[^\S\n]*\n)\s*\S")


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    text = decode(data, options)
    title = _TITLE.match(text)
    return ParsedDocument(text, " ".join(title[1].split()) if title else "", list(paragraphs(text, 0, len(text))))


def paragraphs(text: str, start: int, end: int) -> Iterator[Block]:
    for cut in [*(blank.start() for blank in _BLANK_LINE.finditer(text, start, end)), end]:
        left, right = trim(text, start, cut)
        if left < right:
            yield Block(left, right, "paragraph")
        start = cut
