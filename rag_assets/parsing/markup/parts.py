"""A document as a list of blocks to be, which can still be reordered and added to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.decoding import without_blobs
from rag_runtime.document import BlockKind, ParsedDocument

_NOT_A_WORD = re.compile(r"\W+")
_PICTURE = re.compile("\U0010fe00(\\d+)\U0010fe01")
_ONLY_A_BULLET = re.compile(r"- *")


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


def slide_parts(parts: Sequence[Part], page: int) -> list[Part]:
    """Returns a slide's parts with its title first, wherever it is placed, as one heading however many lines it has."""
    heading = Part("heading", " ".join(part.text for part in parts if part.kind == "heading"), 1)
    return [part._replace(page=page) for part in (heading, *(part for part in parts if part.kind != "heading"))]


def first_heading(parts: Sequence[Part]) -> str:
    return next((part.text for part in parts[:3] if part.kind == "heading" and part.level == 1), "")


class Pictures:
    """Keeps a document's pictures, each of which leaves a mark in the text where its own text will go."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}

    def mark(self, data: bytes) -> str:
        return f"\U0010fe00{self._numbers.setdefault(data, len(self._numbers))}\U0010fe01"

    def read(self, builder: DocumentBuilder, options: ParseOptions) -> dict[int, ParsedDocument]:
        if not self._numbers:
            return {}
        from rag_assets.parsing.ocr.screenshots import read_picture_files  # which imports the PDF layout

        return read_picture_files(builder, options, list(self._numbers))


def marks_in(text: str) -> str:
    return "".join(found[0] for found in _PICTURE.finditer(text))


def without_marks(text: str) -> str:
    return _PICTURE.sub("", text)


def assemble(
    parts: Iterable[Part],
    title: str,
    warnings: Iterable[str],
    *,
    has_pictures: bool,
    page_count: int = 0,
    pictures: tuple[Pictures, ParseOptions] | None = None,
) -> ParsedDocument:
    """Writes the parts, with each picture's text after the part that holds its mark, and menus last."""
    builder = DocumentBuilder()
    builder.warnings += warnings
    texts = pictures[0].read(builder, pictures[1]) if pictures else {}
    marked: list[str] = []
    for part in sorted(parts, key=lambda part: part.kind == "navigation"):
        text = without_blobs(without_marks(part.text))
        if not _ONLY_A_BULLET.fullmatch(text):
            builder.add(part.kind, text, level=part.level, page=part.page)
        marked += _PICTURE.findall(part.text)
        while marked and part.kind != "table_header":
            if picture := texts.pop(int(marked.pop(0)), None):
                builder.add_document(picture, page=part.page)
    document = builder.build(title=without_marks(title), page_count=page_count)
    if has_pictures and not (document.text or document.warnings):
        only = "It holds only pictures, in which no text was read. Export it as a PDF to have them read as scans."
        return replace(document, warnings=[only])
    return document
