"""A stretch of a document as entries: paragraphs, list items, code blocks, headings and tables."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from rag_runtime.document import ParsedDocument, overlapping
from rag_runtime.sentences import Span, sentences, trim

REACH = 2500  # characters read on each side, since a list or a paragraph may begin or end outside a passage
LONGEST_SENTENCE = 900
LONGEST_HEADING = 50
LONGEST_TITLE = 80
MOST_TERMS = 4  # for one definition
SHORTEST_SECTION = 150
_MARKER = re.compile(
    r"[^\S\n]*(?:(?P<clause>\d{1,3}(?:\.\d{1,3})+\.?(?=\s+[^\sa-z\d]))"
    r"|(?P<step>(?:Step )?\d{1,2}[.)]|Step \d{1,2}:|\(\d{1,2}\))|(?P<letter>\(?(?:[a-z]|[ivx]{2,4})\)|[a-z]\.)"
    r"|(?P<bullet>[-*+•▪◦●–]|\[[ x]\]))[^\S\n]+(?=\S)"
)
_LINE_START = re.compile(r"^", re.MULTILINE)
_STOP = re.compile(r"[.!?…:;。！？।][\"'”’)\]*_]*$")
_ONLY_A_LABEL = re.compile(r"\W*(?:(?:Step|Section|Article|Clause|Table|Figure|Note) )?[\dIVXivx.]*[a-z]?\W*")
_LEANS_BACK = re.compile(
    r"\W*(?:It|Its|They|Their|He|His|She|Her|Th(?:is|ese|at|ose)(?! (?:paper|work|document|section|policy|manual)\b)"
    r"|Such|However|But|Otherwise|Instead|Then|Therefore|Thus|Hence|If (?:so|not|it|they)|In (?:that|this) case"
    r"|The (?:latter|former|same)|Both|Yes|No(?=[,.]))\b"
)

EntryKind = Literal[
    "heading", "paragraph", "clause", "step", "letter", "bullet", "term", "code", "table_header", "table_rows"
]
ITEMS = ("step", "letter", "bullet", "term")


class Entry(NamedTuple):
    start: int
    end: int
    kind: EntryKind
    indent: int = 0


def outline(parsed: ParsedDocument, start: int, end: int) -> list[Entry]:
    """Returns the entries of the span and of its surroundings, in order."""
    text = parsed.text
    entries: list[Entry] = []
    start, end = max(0, start - REACH), min(len(text), end + REACH)
    for block in overlapping(parsed.blocks, start, end):
        match block.kind:
            case "paragraph" | "generated":
                entries += _items(text, *_within(text, block[:2], start, end))
            case "sheet":
                entries.append(Entry(block.start, block.end, "heading"))
            case "navigation":
                pass
            case "code" if entries and _is_signature(text, entries[-1], block.start):
                entries.append(Entry(entries.pop().start, block.end, "code"))
            case kind:
                entries.append(Entry(block.start, block.end, kind))
    entries = _with_terms(text, entries)
    return [part for at, entry in enumerate(entries) for part in _as_heading(text, entry, entries[at + 1 : at + 2])]


def whole_sentences(text: str, entry: Entry) -> list[Span]:
    """Returns an entry's sentences, with a clause's number or a wrapped line joined to what follows it."""
    joined: list[Span] = []
    for start, end in sentences(text, entry.start, entry.end, longest=LONGEST_SENTENCE):
        before = text[slice(*joined[-1])] if joined else ""
        runs_on = text[start].islower() and not ends_in_a_stop(before) and end - start + len(before) < LONGEST_SENTENCE
        if joined and (runs_on or _ONLY_A_LABEL.fullmatch(before) or not any(map(str.isalnum, text[start:end]))):
            start = joined.pop()[0]
        joined.append((start, end))
    return joined


def announces(sentence: str) -> bool:
    """Returns whether it only says what comes next, as a lead-in, a question or an unmarked heading does."""
    return _is_title(sentence) or ends_in_a_colon(sentence) or sentence.rstrip("*_").endswith(("?", "？"))


def leans_back(sentence: str) -> bool:
    """Returns whether the sentence needs the one before it to be understood."""
    return bool(_LEANS_BACK.match(sentence))


def ends_in_a_stop(text: str) -> bool:
    return bool(_STOP.search(text[-6:]))


def ends_in_a_colon(text: str) -> bool:
    return text.rstrip("*_ ").endswith((":", "："))


def _within(text: str, paragraph: Span, start: int, end: int) -> Span:
    """Returns the part of a paragraph that lies in the stretch, without a sentence that an edge cuts through."""
    if start <= paragraph[0] and paragraph[1] <= end:
        return paragraph
    spans = sentences(text, max(start, paragraph[0]), min(end, paragraph[1]))
    spans = spans[paragraph[0] < start : len(spans) - (end < paragraph[1])]
    return (spans[0][0], spans[-1][1]) if spans else (start, start)


def _is_signature(text: str, above: Entry, code: int) -> bool:
    """Returns whether the entry is the first line of a definition in source code, which is parsed as its heading."""
    return (
        above.kind == "heading" and text.count("\n", above.end, code) == 1 and not text.startswith(("```", "~~~"), code)
    )


def _is_title(text: str) -> bool:
    return len(text) <= LONGEST_TITLE and not ends_in_a_stop(text)


def _with_terms(text: str, entries: list[Entry]) -> list[Entry]:
    """A list of definitions is parsed as plain items, in which a few short ones and a long one take turns."""
    shape = "".join(
        "-" if entry.kind != "bullet" else "t" if _is_title(text[entry.start : entry.end]) else "d" for entry in entries
    )
    pairs = list(re.finditer(rf"(?<!t)t{{1,{MOST_TERMS}}}(?=d)", shape))
    terms = {at for pair in pairs for at in range(*pair.span())} if len(pairs) > 1 else set()
    return [entry._replace(kind="term") if at in terms else entry for at, entry in enumerate(entries)]


def _as_heading(text: str, entry: Entry, following: list[Entry]) -> list[Entry]:
    """A short numbered line with a paragraph under it, such as "4. Finance", is a heading and not a step."""
    title = text[entry.start : entry.end].partition("\n")[0].rstrip()
    if entry.kind != "step" or len(title) > LONGEST_HEADING or ends_in_a_stop(title) or title.startswith("Step"):
        return [entry]
    rest = Entry(*trim(text, entry.start + len(title), entry.end), "paragraph")
    body = rest if rest.start < rest.end else next(iter(following), rest)
    if body.kind == "clause" and text.startswith(title.split()[0], body.start):  # "8. Liability" above 8.1
        return [entry._replace(kind="heading")]
    if (
        body.kind != "paragraph"
        or body.indent
        or body.end - body.start < SHORTEST_SECTION
        or text[body.start].islower()
    ):
        return [entry]
    return [Entry(entry.start, entry.start + len(title), "heading"), *[rest] * (body is rest)]


def _items(text: str, start: int, end: int) -> Iterator[Entry]:
    lines = sorted({start, *(line.start() for line in _LINE_START.finditer(text, start, end))})
    markers = {at: _MARKER.match(text, at, end) for at in lines}
    for first, stop in pairwise([*(at for at in lines if markers[at] or at == start), end]):
        left, right = trim(text, first, stop)
        if left < right:
            line = text[max(0, left - 40) : left].rpartition("\n")[2]
            kind = marker.lastgroup if (marker := markers[first]) else "paragraph"
            yield Entry(left, right, kind, 0 if line.strip() else len(line))  # type: ignore[arg-type]
