"""Reads source code, YAML and other settings as they are written. Each definition's first line is a heading."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Literal, Name, String

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.decoding import decode, without_blobs
from rag_assets.parsing.signatures import refuse_other_formats
from rag_assets.parsing.text.secrets import MASKED, masked, refuse_key_files
from rag_runtime.document import Block, ParsedDocument
from rag_runtime.sentences import trim

SETTINGS = ("yaml", "toml", "ini")
DEEPEST_HEADING = 3
SHORTEST_SUBSECTION = 200  # characters under a nested key
LONGEST_HEADING = 200
MINIFIED_LINE = 1000  # characters; most of a minified file is in such lines
_HOLDERS = {"class", "struct", "impl", "interface", "namespace", "module", "defmodule", "object", "trait", "service"}
_DEFINERS = _HOLDERS | {"func", "function", "fun", "fn", "def", "sub", "enum", "type", "message", "resource", "create"}
_SECTION = re.compile(r"\[+[^\[\]]+\]+\s*")
_METHOD = re.compile(r"\s*(?:\w+ )*\w+\(.*[{(]\s*|.*=>\s*[{(]\s*")
_CLOSER = re.compile(r"\s*(?:[)\]{}]|end\b)")


@dataclass
class _Line:
    """Holds a line on which a statement, a key or a comment starts."""

    start: int
    text: str
    indent: int
    is_preface: bool  # a comment or a decorator, which belongs to what follows
    keywords: set[str] = field(default_factory=set)
    defines: bool = False
    end: int = 0  # of all that is indented under it


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    refuse_other_formats(data, "text")
    source, is_data = decode(data, options), options.format in SETTINGS
    refuse_key_files(source, is_data=is_data)
    source = without_blobs(source)
    long_lines = sum(len(line) for line in source.split("\n") if len(line) > MINIFIED_LINE)
    if options.format in ("javascript", "css") and 2 * long_lines > len(source):
        raise UnreadableFileError("It is minified code, which is not indexed. Put its source in the folder.")
    text = masked(source, is_data=is_data or options.format == "bash")
    lines = _lines(text, options.format)
    return ParsedDocument(text, blocks=list(_blocks(text, lines, options.format)), warnings=[MASKED] * (text != source))


def _lines(text: str, language: str) -> list[_Line]:
    lines: list[_Line] = []
    line_end, in_text = -1, False
    options = {"startinline": "<?" not in text} if language == "php" else {}
    for at, token, value in get_lexer_by_name(language, **options).get_tokens_unprocessed(text + "\n"):
        if not value.strip():
            in_text = in_text and (token in String or token in Literal.Scalar)
            continue
        at += len(value) - len(value.lstrip())
        if at > line_end and not (in_text and token in String):
            start, line_end = text.rfind("\n", 0, at) + 1, (text.find("\n", at) + 1 or len(text) + 1) - 1
            if not text[start:at].strip():
                is_preface = token in Comment or token in Name.Decorator or value.startswith(("@", "#["))
                lines.append(_Line(start, text[start:line_end], at - start, is_preface))
        in_text = token in String and not value.endswith(("'", '"', "`"))
        if lines and at < lines[-1].start + len(lines[-1].text):
            lines[-1].keywords |= {value.strip().lower()} if token in Keyword else set()
            lines[-1].defines |= token in Name.Function or token in Name.Class or token in Name.Tag
    _find_ends(lines, len(text), language)
    return lines


def _find_ends(lines: list[_Line], length: int, language: str) -> None:
    open_lines: list[_Line] = []
    preface: int | None = None
    for line in lines:
        if line.is_preface:
            preface = line.start if preface is None else preface
            continue
        # A closing bracket, or an item of a YAML list, is level with the line that it belongs to.
        is_inside = _CLOSER.match(line.text) or (language == "yaml" and line.text.lstrip().startswith("- "))
        while open_lines and open_lines[-1].indent >= line.indent + (0.5 if is_inside else 0):
            open_lines.pop().end = line.start if preface is None else preface
        open_lines += [] if is_inside else [line]
        preface = None
    for line in open_lines:
        line.end = length


def _blocks(text: str, lines: list[_Line], language: str) -> Iterator[Block]:
    """Yields headings and code. Code that follows a definition has the level of the heading that it ends."""
    holders: list[_Line] = []
    done, closed = 0, 0

    def code(end: int) -> Iterator[Block]:
        nonlocal done, closed
        if (span := trim(text, done, end))[0] < span[1]:
            yield Block(*span, "code", closed)
            closed = 0
        done = max(done, end)

    for at, line in enumerate([*lines, _Line(len(text), "", 0, False)]):
        while holders and holders[-1].end <= line.start:
            yield from code(holders[-1].end)
            closed = len(holders)
            holders.pop()
        is_section = language in ("toml", "ini") and _SECTION.fullmatch(line.text)
        if is_section or (language not in ("toml", "ini") and _is_definition(line, holders, language, text)):
            first = at
            while (
                first
                and lines[first - 1].is_preface
                and "\n\n" not in text[lines[first - 1].start : lines[first].start]
            ):
                first -= 1
            yield from code(lines[first].start)
            closed = len(holders) + 1
            yield from code(line.start)
            yield Block(*trim(text, line.start, done := line.start + len(line.text)), "heading", len(holders) + 1)
            holders, closed = holders + [line] * (not is_section), 0
    yield from code(len(text))


def _is_definition(line: _Line, holders: list[_Line], language: str, text: str) -> bool:
    body = text[line.start + len(line.text) : min(line.end, line.start + len(line.text) + 2 * SHORTEST_SUBSECTION)]
    if line.is_preface or not body.strip() or len(holders) == DEEPEST_HEADING or len(line.text) > LONGEST_HEADING:
        return False
    if language == "yaml":
        return line.defines and (len(body) >= SHORTEST_SUBSECTION if line.indent else True)
    if (holders and not holders[-1].keywords & _HOLDERS) or (line.indent and not holders):
        return False
    is_statement = line.keywords & {"if", "for", "while", "switch", "with", "return", "import", "from"}
    return bool(line.keywords & _DEFINERS) or (
        not is_statement and (line.defines or bool(_METHOD.fullmatch(line.text)))
    )
