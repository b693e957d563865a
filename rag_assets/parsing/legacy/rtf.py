"""Reads RTF through striprtf, which knows no formatting. So that is first written into the text, as marks."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, get_args

from striprtf.striprtf import rtf_to_text

from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.inline import BLACK, WHITE, Look, Run, as_shown, blends_in, looks_in, omissions, tick, unseen
from rag_assets.parsing.sheets.tables import SheetWriter, with_merged
from rag_assets.parsing.signatures import mislabelled
from rag_runtime.document import ParsedDocument

LONGEST_MARKUP = 50_000_000  # characters, without pictures
DEEPEST_GROUP = 1000
_LOOKS: tuple[Look, ...] = get_args(Look)
_LOOK, _CELL, _LEVEL = "\x01", "\x02", "\x03"  # the first and the last are followed by a digit
_CELL_END = re.compile(rf"([^{_CELL}]*){_CELL}(-?\d+)(m?){_CELL}")  # its text, its left edge, and m if merged upward
_PICTURE_DATA = re.compile(rb"[\da-fA-F]{64}[\da-fA-F\r\n]{192,}+")
_TOKEN = re.compile(r"\\([a-z]{1,32})(-?\d{1,10})? ?|\\.|[{}]", re.DOTALL)
_HEADING_STYLE = re.compile(r"\{\\s(\d+)[^;{}]*[ }](?:heading (\d)|(title));", re.IGNORECASE)
_COLOURS = re.compile(r"\\colortbl([^{}]*)")
_FORM_FIELD = re.compile(r"\{\\field\b(?:(?!\\field\b).){0,400}?\\formfield\b(.{0,20000}?)\}\s*\}\s*\}", re.DOTALL)
_SWITCHES = {"strike": "struck", "striked": "struck", "deleted": "deleted", "v": "hidden", "intbl": "in_table"}
_SWITCHES |= dict.fromkeys(("cbpat", "shp"), "shaded")
_SCRIPTS = {"super": "raised", "up": "raised", "sub": "lowered", "dn": "lowered", "nosupersub": "plain"}
_ALIKE_EDGES = 50  # twips
_ASIDES = {"shptxt": "", "annotation": "Comment: "}  # striprtf skips them, so they are written again at the end
_REPLACED = {"nestcell": " ", "footnote": "\\plain  (", "chftn": ""}


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    if not data.lstrip().startswith(b"{\\rtf"):
        raise mislabelled("text or data of another kind", "RTF")
    if len(data := _PICTURE_DATA.sub(b"", data)) > LONGEST_MARKUP:
        raise UnreadableFileError(f"It has more than the limit of {LONGEST_MARKUP:,} characters of RTF. Split it.")
    source = _FORM_FIELD.sub(lambda field: _form_state(field[1]) + field[0], data.decode("latin-1"))
    text = rtf_to_text("".join(_marked(source)), errors="replace")
    first, *rest = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").split(_LOOK)
    runs = [Run(first), *(Run(part[1:], _LOOKS[int(part[0])]) for part in rest if part[1:])]
    # The ends of cells and of paragraphs stay, whatever their look.
    runs = [
        Run(part, run.look if at % 2 == 0 else "plain")
        for run in runs
        for at, part in enumerate(re.split(f"(\n|{_CELL}[^{_CELL}]*{_CELL}|{_LEVEL}\\d)", run.text))
        if part
    ]
    builder = DocumentBuilder()
    builder.warnings += omissions(looks_in(runs))
    _write(builder, "".join(as_shown(runs)).split("\n"))
    document = builder.build()
    title = next((document.text[one.start : one.end] for one in document.blocks[:1] if one.kind == "heading"), "")
    return builder.build(title=title)


def _write(builder: DocumentBuilder, lines: list[str]) -> None:
    for is_table, group in groupby(lines, lambda line: _CELL in line):
        levelled = [(re.findall(f"{_LEVEL}(\\d)", line), re.sub(f"{_LEVEL}\\d", "", line)) for line in group]
        if is_table:
            _write_table(builder, [_CELL_END.findall(line) for _, line in levelled])
        for levels, line in () if is_table else levelled:
            level = int(levels[-1]) if levels else 0
            builder.add("heading" if level else "paragraph", " ".join(line.split()).replace(" )", ")"), level=level)


def _write_table(builder: DocumentBuilder, cells: list[list[tuple[str, str, str]]]) -> None:
    rows = [{int(edge) // _ALIKE_EDGES: text.strip() for text, edge, _ in row if text.strip()} for row in cells]
    merged, tops = {}, dict[int, int]()
    for number, row in enumerate(cells, 1):
        for column, is_merged in ((int(edge) // _ALIKE_EDGES, mark) for _, edge, mark in row):
            tops[column] = tops.get(column, number) if is_merged else number
            merged[tops[column], column] = number
    places = {column: place for place, column in enumerate(sorted(set().union(*rows)))}
    numbered = ({places[column]: text for column, text in row.items()} for row in rows)
    spans = {(top, places[column]): last for (top, column), last in merged.items() if last > top and column in places}
    SheetWriter(builder).write(with_merged(enumerate(numbered, 1), spans))


def _marked(source: str) -> Iterator[str]:
    """Yields the source again, with a mark wherever the look changes, a cell ends or a heading does."""
    styles = {int(number): int(level or 0) + 1 for number, level, _ in _HEADING_STYLE.findall(source)}
    listed = (re.findall(r"\d+", entry) for entry in "".join(_COLOURS.findall(source)[:1]).split(";"))
    colours = {at: [*map(int, numbers[-3:])] for at, numbers in enumerate(listed) if len(numbers) >= 3}
    stack: list[dict[str, Any]] = [{}]
    done, look, asides = 0, "plain", list[str]()
    edges, merges, column = [0], set[int](), 0  # of the row that is being read
    for token in _TOKEN.finditer(source):
        word, value, state, written = token[1], int(token[2] or 1), stack[-1], token[0]
        if written == "{":
            if len(stack) > DEEPEST_GROUP:
                raise UnreadableFileError("Its groups are nested too deeply. Open it and save it again.")
            stack.append(state | {"is_note": False, "aside": None})
        elif written == "}" and len(stack) > 1:
            written = ")}" if stack.pop().get("is_note") else written
            if state.get("aside"):
                asides.append(f"\\par {state['aside'][0]}{source[state['aside'][1] : token.start()]}")
            if len(stack) == 1:
                written = "".join(part for one in asides for part in _marked(f"{{{one}}}")) + written
        elif word == "plain":
            stack[-1] = {name: state.get(name) for name in ("in_table", "level", "shaded", "is_note", "aside")}
        elif word == "pard":
            state.update(in_table=False, level=0, shaded=False)
        elif word in _SWITCHES:
            state[_SWITCHES[word]] = bool(value)
        elif word in _SCRIPTS:
            state["script"] = _SCRIPTS[word] if value else "plain"
        elif word in ("cf", "highlight", "cb", "chcbpat"):
            state[word if word in ("cf", "highlight") else "shading"] = colours.get(value)
        elif word == "s":
            state["level"] = styles.get(value, 0)
        elif word == "line" and state.get("in_table"):
            written = " "
        elif word in _ASIDES:
            state["aside"] = _ASIDES[word], token.end()
        elif word == "par":
            is_inline = state.get("in_table") or state.get("is_note")
            written = " " if is_inline else f"{_LEVEL}{min(state.get('level') or 0, 9)}{written}"
        elif word == "trowd":
            edges, merges = [0], set()
        elif word in ("cellx", "clvmrg"):
            edges.append(value) if word == "cellx" else merges.add(len(edges) - 1)
        elif word == "cell":
            edge = edges[column] if column < len(edges) else edges[-1] + 1000 * column
            written, column = f"{_CELL}{edge}{'m' * (column in merges)}{_CELL}", column + 1
        elif word == "row":
            column = 0
        elif word in _REPLACED:
            written, state["is_note"] = _REPLACED[word], state.get("is_note") or word == "footnote"
        yield source[done : token.start()] + written
        done = token.end()
        if look != (look := _look(stack[-1])):
            yield f"{_LOOK}{_LOOKS.index(look)}"
    if len(stack) > 1:
        raise UnreadableFileError("It is cut off or damaged. Download or copy it again.")


def _look(state: dict[str, Any]) -> str:
    page = None if state.get("shaded") or state.get("in_table") else WHITE
    paper = state.get("highlight") or state.get("shading") or page
    if state.get("hidden"):
        return "hidden"
    if paper and blends_in(state.get("cf") or (BLACK if state.get("highlight") else None), paper):
        return unseen(paper)
    return "struck" if state.get("struck") or state.get("deleted") else state.get("script", "plain")


def _form_state(field: str) -> str:
    found = {name: int(value) for name, value in re.findall(r"\\ff(type|res|defres)(\d+)", field)}
    chosen = found.get("defres", 0) if found.get("res", 25) == 25 else found["res"]  # 25 stands for the default
    entries = re.findall(r"\\ffl ([^{}]*)", field)
    return tick(bool(chosen)) if found.get("type") == 1 else "".join(entries[chosen : chosen + 1])
