"""Finds sentences. Each boundary depends only on the text around it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from rag_runtime.document import CELL_SEPARATOR

Span = tuple[int, int]

_STOP = re.compile(r"""[.!?…।؟](?:["'”’»)\]]{1,3}|\[\d{1,3}\])?(?=\s)|[。！？][”’」』）]?""")
_ABBREVIATION = re.compile(
    r"(?<![\w'’])(?:[^\W\d]|mrs?|ms|dr|prof|st|nos?|nr|vs|inc|corp|co|ltd|jr|sr|figs?|eq|al|approx|cf|vol|pp|sec|bzw|ca"
    r"|jan|feb|apr|aug|sept?|oct|nov|dec)\Z",
    re.IGNORECASE,
)
_LIST_ITEM = re.compile(r"\s*(?:[-*+•▪◦–]|\(?\w{1,2}[.)])\s")
_LIST_NUMBER = re.compile(r"\s*\d{1,3}\.")
_LINE = re.compile(r"^.*$", re.MULTILINE)
_CLAUSE_END = re.compile(r"[;:,]\s|[，；、]")
_SPACE = re.compile(r"\s")
_WRAPPED_WIDTH = range(45, 130)


def sentences(text: str, start: int = 0, end: int | None = None, *, longest: int = 512) -> list[Span]:
    """Spans without outer white space. A table row counts as a sentence; one over `longest` is divided."""
    part = text[start:end]
    cuts = [0, *_boundaries(part), len(part)]
    return [
        (start + left, start + right) for span in pairwise(cuts) for left, right in divide(part, *span, longest=longest)
    ]


def divide(text: str, start: int, end: int, *, longest: int) -> Iterator[Span]:
    """Cuts a span into pieces of at most `longest`: after a clause if it can, else between words."""
    start, end = trim(text, start, end)
    while end - start > longest:
        breaks = _CLAUSE_END.finditer(text, start + longest // 2, start + longest)
        cut = max((found.end() for found in breaks), default=0) or max(
            (found.start() for found in _SPACE.finditer(text, start, start + longest + 1)), default=start + longest
        )
        yield trim(text, start, cut)
        start, end = trim(text, cut, end)
    if start < end:
        yield start, end


def trim(text: str, start: int, end: int) -> Span:
    while start < end and text[start].isspace():
        start += 1
    while start < end and text[end - 1].isspace():
        end -= 1
    return start, end


def _boundaries(text: str) -> Iterator[int]:
    previous = ""
    for found in _LINE.finditer(text):
        line = found.group()
        if not _continues(previous, line):
            yield found.start()
        if CELL_SEPARATOR not in line:
            for stop in _STOP.finditer(text, found.start(), found.end() + 1):
                if _ends_sentence(text, stop) and not _LIST_NUMBER.fullmatch(text, found.start(), stop.end()):
                    yield stop.end()
        previous = line


def _continues(previous: str, line: str) -> bool:
    """Whether the break between two lines is only a wrap."""
    if not previous.strip() or not line.strip() or _LIST_ITEM.match(line):
        return False
    return len(previous) in _WRAPPED_WIDTH and CELL_SEPARATOR not in previous and CELL_SEPARATOR not in line


def _ends_sentence(text: str, stop: re.Match[str]) -> bool:
    return stop.group() != "." or not _ABBREVIATION.search(text, max(0, stop.start() - 7), stop.start())
