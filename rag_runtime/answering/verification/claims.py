"""Divides a text into the claims that it makes."""

import re
from bisect import bisect_right
from dataclasses import dataclass

from rag_runtime.answering.verification.framing import asserted_part, is_framing, opens_a_list
from rag_runtime.sentences import sentences

_NUMBERS = r"\d{1,3}(?: ?(?:,|;|&|and|[–-]) ?\d{1,3})*"
_CITATION = re.compile(
    rf"`[^`\n]*`| ?(?:[\[【](?:\^|doc|source|passage)? ?({_NUMBERS})[\]】](?!\()"
    rf"|\((?:passages?|sources?) ({_NUMBERS})\))",
    re.IGNORECASE,
)
_NO_PROSE = re.compile(r"^[ \t]*(?:```\w*|Sources?: \S.{,100}?\.[a-z]{2,8}\b(?:;.*)?)[ \t]*$", re.MULTILINE)
_ITEM = re.compile(r"(?:[-*+•]\s|(?:step )?\d{1,2}[.):](?:\s|$))+", re.IGNORECASE)
_LAYOUT = re.compile(rf"^\s*(?:#+\s|{_ITEM.pattern})+|\*\*|__", re.IGNORECASE)
_LINK = re.compile(r"\[([^\]\n]+)\]\([^)\s]+\)")
LONGEST_BARE_ITEM = 3  # words; it asserts nothing without its lead-in


@dataclass(frozen=True)
class Statement:
    text: str  # the sentence, without its markers
    start: int
    end: int
    markers: list[int]
    asserted: str  # without layout and framing, and for a bare item of a list, with its lead-in


def statements(text: str) -> list[Statement]:
    """Returns the sentences that assert something about the world, each with the markers in it or next to it."""
    markers = [found for found in _CITATION.finditer(text) if found[1] or found[2]]
    bare = _NO_PROSE.sub(lambda found: " " * len(found[0]), _without_citations(text, keeps_length=True))
    spans = sentences(bare, longest=len(text) or 1)
    starts, cited = [start for start, _ in spans], [dict[int, None]() for _ in spans]
    for marker in markers if spans else ():
        following = bisect_right(starts, marker.start())
        # One that opens a line belongs to what follows it there.
        opens_line = not text[text.rfind("\n", 0, marker.start()) + 1 : marker.start()].strip()
        leads = opens_line and following < len(starts) and "\n\n" not in text[marker.end() : starts[following]]
        numbers = map(int, re.findall(r"\d+", marker[1] or marker[2]))
        cited[following if leads else max(0, following - 1)] |= dict.fromkeys(numbers)
    found, lead_in = [], ""
    for (start, end), own in zip(spans, cited, strict=True):
        written = _without_citations(text[start:end]).strip()
        sentence = _LAYOUT.sub("", written).strip()
        asserted = asserted_part(_LINK.sub(r"\1", sentence))
        if not _ITEM.match(written):
            lead_in = opens_a_list(asserted)
        elif lead_in and len(asserted.split()) <= LONGEST_BARE_ITEM and not asserted.endswith(":"):
            asserted = f"{lead_in} {asserted.rstrip('.')}."
        if not is_framing(asserted, is_heading=written.startswith("#"), is_cited=bool(own)):
            found.append(Statement(sentence, start, end, list(own), asserted))
    return found


def _without_citations(text: str, *, keeps_length: bool = False) -> str:
    return _CITATION.sub(lambda found: " " * len(found[0]) * keeps_length if found[1] or found[2] else found[0], text)
