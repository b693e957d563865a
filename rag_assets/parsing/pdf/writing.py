"""Writes a section as pieces of text, one for each printed line."""

import re

from rag_assets.parsing.builder import DocumentBuilder, Piece
from rag_assets.parsing.pdf.characters import SOFT_HYPHEN, is_right_to_left
from rag_assets.parsing.pdf.hyphens import LineJoiner
from rag_assets.parsing.pdf.page import Line, enclosing
from rag_assets.parsing.pdf.paragraphs import Section
from rag_assets.parsing.pdf.rows import FIGURE
from rag_assets.parsing.pdf.tables import Record
from rag_runtime.document import CELL_SEPARATOR

_MAX_INDENT = 40
_LOOSE_SIGN = re.compile(r"(?<=[$€£¥(]) | (?=[%)])")


def write_section(builder: DocumentBuilder, section: Section, joiner: LineJoiner) -> None:
    if section.table:
        header, body = section.table.header, section.table.body
        if is_right_to_left("".join(row.line.text for row in section.rows[:20])):
            header, body = (_mirrored(records, len(section.table.columns)) for records in (header, body))
        builder.add_pieces("table_header", [piece for record in header for piece in _record(record, joiner)])
        builder.add_pieces("table_rows", [piece for record in body for piece in _record(record, joiner)])
    elif section.kind == "code":
        builder.add_pieces("code", _code([row.line for row in section.rows]))
    elif section.kind == "heading":
        builder.add_pieces("heading", _prose(section, set(), joiner), level=section.level)
    else:
        builder.add_pieces("paragraph", _prose(section, section.breaks, joiner))


def _mirrored(records: list[Record], width: int) -> list[Record]:
    return [[*[[]] * (width - len(record)), *reversed(record)] for record in records]


def _prose(section: Section, breaks: set[int], joiner: LineJoiner) -> list[Piece]:
    lines = [row.line for row in section.rows]
    return [
        _piece(
            line.text + "\n" if after in breaks or after == len(lines) else joiner.ending(line.text, lines[after].text),
            line,
        )
        for after, line in enumerate(lines, 1)
    ]


def _code(lines: list[Line]) -> list[Piece]:
    left = min(line.x0 for line in lines)
    indents = [min(round((line.x0 - left) / (0.56 * line.size)), _MAX_INDENT) for line in lines]
    # Indentation ends the piece before, so that each box starts at printed text.
    return [
        _piece(line.text + "\n" + " " * indent, line) for line, indent in zip(lines, [*indents[1:], 0], strict=True)
    ]


def _record(record: Record, joiner: LineJoiner) -> list[Piece]:
    pieces: list[Piece] = []
    separators, baseline = "", 0.0
    for cell in record:
        for after, line in enumerate(cell, 1):
            text = " ".join(line.text.split())
            text = _LOOSE_SIGN.sub("", text) if " " in text and FIGURE.fullmatch(text) else text
            text = joiner.ending(text, cell[after].text) if after < len(cell) else text
            if not pieces:
                pieces.append(_piece(separators.lstrip() + text, line))
            elif abs(line.baseline - baseline) < 0.5 * line.size and (box := pieces[-1].box):
                whole = pieces[-1].text + separators + text.replace(SOFT_HYPHEN, "")
                pieces[-1] = Piece(whole, line.page, enclosing(box, line.box))
            else:
                pieces[-1] = pieces[-1]._replace(text=pieces[-1].text + separators)
                pieces.append(_piece(text, line))
            separators, baseline = "", line.baseline
        separators += CELL_SEPARATOR
    pieces[-1] = pieces[-1]._replace(text=pieces[-1].text + "\n")
    return pieces


def _piece(text: str, line: Line) -> Piece:
    return Piece(text.replace(SOFT_HYPHEN, ""), line.page, line.box)
