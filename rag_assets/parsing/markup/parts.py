"""A document as a list of blocks to be, which can still be reordered and added to."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rag_assets.parsing.builder import DocumentBuilder
from rag_runtime.document import BlockKind, ParsedDocument

_NOT_A_WORD = re.compile(r"\W+")


class Part(NamedTuple):
    kind: BlockKind
    text: str
    level: int = 0
    page: int = 0


def missed_paragraphs(paragraphs: Iterable[Sequence[str]], parts: Iterable[Part]) -> list[str]:
    """Those of the source's paragraphs, given as runs of text, that have a run which no part holds."""
    held = _NOT_A_WORD.sub("", "".join(part.text for part in parts))
    missed, position = {}, 0
    for runs in paragraphs:
        for run in runs:
            letters = _NOT_A_WORD.sub("", run)
            # The order is mostly kept, so looking on from the last match keeps this linear.
            if (found := held.find(letters, position)) < 0 and (found := held.rfind(letters)) < 0:
                missed["".join(runs)] = True
                break
            position = found
    return list(missed)


def first_heading(parts: Sequence[Part]) -> str:
    return next((part.text for part in parts[:3] if part.kind == "heading" and part.level == 1), "")


def assemble(
    parts: Iterable[Part], title: str, warnings: Iterable[str], *, has_pictures: bool, page_count: int = 0
) -> ParsedDocument:
    builder = DocumentBuilder()
    builder.warnings += warnings
    written = [part for part in parts if part.text.strip()]
    for part in written:
        builder.add(part.kind, part.text, level=part.level, page=part.page)
    if has_pictures and not written:
        builder.warnings.append("It holds only pictures, which are not read. Export it as a PDF, to be read by OCR.")
    return builder.build(title=title, page_count=page_count)
