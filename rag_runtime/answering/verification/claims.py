"""Divides a text into the claims that it makes."""

import re
from bisect import bisect_right
from dataclasses import dataclass

from rag_runtime.answering.markers import MARKER, markers_in
from rag_runtime.results import REFUSAL
from rag_runtime.sentences import sentences

_LAYOUT = re.compile(r"^\s*(?:#+\s|[-*+•]\s|(?:step )?\d{1,2}[.):](?:\s|$))+|\*\*|__", re.IGNORECASE)
_SOURCE_LINE = re.compile(r"^[ \t]*Sources?: \S.{,100}?\.[a-z]{2,8}\b(?:[;,].*)?$", re.MULTILINE)  # it names a file
_SOURCES = (
    r"(?:(?:the|these|those) )?(?:(?:information|details) (?:\w+ )?(?:in|from) ?)?(?:the )?"
    r"(?:(?:given|provided|above|available) )?(?:(?:passages?|documents?|context|sources?|texts?|information)\b"
    r"(?: (?:provided|given|above))?)?"
)
_ATTRIBUTION = re.compile(
    rf"\b(?:based on|according to|as (?:\w+ed|shown|per)(?: in| by)?) {_SOURCES} ?(?:,|(?=[.:)])|$)", re.IGNORECASE
)
_ABOUT_THE_SOURCES = re.compile(
    r"\b(?:passages?|documents?|context|sources?)(?: provided| given)? (?:\w+ )?(?:do(?:es)?(?: not|n['’]t)|did not) "
    r"(?:\w+ly )?(?:contain|mention|say|provide|include|answer|specify|state|give|offer|address|explain|discuss)"
    r"|\b(?:no|not|none|neither|cannot|unable|insufficient)\b.{,120}\b(?:the|these|given|provided) passages?\b"
    r"|\b(?:unable to|cannot|can['’]t) (?:answer|determine)\b|\bI (?:do not|don['’]t) know\b",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"\W*(?:(?:sure|certainly|of course|okay|thanks?(?: you)?|good luck)\W*$|(?:I )?hope (?:this|that)\b"
    r"|(?:please )?(?:let me know|feel free)\b"
    r"|I(?:['’]d| would|['’]m| am) (?:be )?(?:happy|glad|sorry)\b|I apologi[sz]e)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Statement:
    text: str  # the sentence, without its markers
    start: int
    end: int
    markers: list[int]
    asserted: str  # without list marks, and without words that only say where it comes from


def statements(text: str) -> list[Statement]:
    """Returns the sentences that assert something about the world, each with the markers in it or next to it.

    Headings, lead-ins, questions, courtesies and remarks on what the passages lack are not claims.
    """
    markers = markers_in(text)
    bare = list(text)
    for marker in markers:
        bare[marker.start() : marker.end()] = " " * len(marker[0])
    for label in _SOURCE_LINE.finditer("".join(bare)):
        bare[label.start() : label.end()] = " " * len(label[0])
    spans = sentences("".join(bare), longest=len(text) or 1)
    starts, cited = [start for start, _ in spans], [dict[int, None]() for _ in spans]
    for marker in markers if spans else ():
        line_start = text.rfind("\n", 0, marker.start()) + 1
        following = bisect_right(starts, marker.start())
        # One that opens a line belongs to what follows it there.
        opens_line = following < len(starts) and not text[line_start : marker.start()].strip()
        leads = opens_line and "\n\n" not in text[marker.end() : starts[following]]
        cited[following if leads else max(0, following - 1)][int(marker[1])] = None
    found = []
    for (start, end), own in zip(spans, cited, strict=True):
        written = re.sub(rf" ?{MARKER.pattern}", "", text[start:end]).strip()
        sentence = _LAYOUT.sub("", written).strip()
        asserted = " ".join(_ATTRIBUTION.sub("", sentence).split())
        if _says_something(asserted) and not _is_framing(written, sentence, is_cited=bool(own)):
            found.append(Statement(sentence, start, end, list(own), asserted))
    return found


def _says_something(asserted: str) -> bool:
    """A bare yes or no cannot be checked without its question."""
    return any(map(str.isalnum, asserted)) and not re.fullmatch(r"(?i)\W*(yes|no)\W*", asserted)


def _is_framing(written: str, sentence: str, *, is_cited: bool) -> bool:
    if is_cited or any(map(str.isdigit, sentence)):
        return False
    if written.startswith("#") or sentence.endswith((":", "?", "：", "？")):
        return True
    return sentence == REFUSAL or bool(_COURTESY.match(sentence) or _ABOUT_THE_SOURCES.search(sentence))
