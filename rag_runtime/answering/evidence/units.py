"""Grows a piece of text into the unit that answers: the list with its lead-in, all the steps, the whole clause."""

import re
from dataclasses import dataclass
from itertools import takewhile

from rag_runtime.answering.evidence.candidates import Candidate
from rag_runtime.answering.evidence.lists import explains, item_at, lead_in, list_around
from rag_runtime.answering.evidence.outline import Entry, announces, ends_in_a_colon, leans_back, whole_sentences
from rag_runtime.answering.evidence.tables import lines
from rag_runtime.answering.question.need import Need
from rag_runtime.sentences import Span, divide
from rag_runtime.store.schemas import HEADING_SEPARATOR

# In characters.
LONGEST_UNIT = 1200
SHORT_SECTION = 600
SHORT_LIST = 300
LONGEST_OPENING = 240
SHORT_SENTENCE = 120
MOST_STEPS_BACK = 2
HEADING_COVERAGE = 0.6  # of the question's terms
_QUALIFIES = re.compile(
    r"\W*(?:However|But|Except|Unless|Otherwise|Only|Exception|Warning|Caution)\b"
    r"|\W*(?:This|That|These|It|They)\b[^.]{0,40}\b(?:not|no longer|only|unless|except|never|false|untrue)\b"
)
_FOOTNOTE_MARK = re.compile(r"(?<![*])[*†‡](?![*\w])")
_SIGNATURE = re.compile(r"(?:[\w\[\], .]+ = )?[\w.]+ ?\([^()]*\)")
_CONTINUES = re.compile(r"\W*(?:It|They|This)\b")


@dataclass(frozen=True)
class Unit:
    candidate: Candidate  # that it grew from
    spans: tuple[Span, ...]  # in order; between two, something may be left out
    is_partial: bool = False  # its list, table or code goes on beyond what is quoted

    @property
    def words(self) -> str:
        return " ".join(word for span in self.spans for word in self.candidate.parsed.text[slice(*span)].split())

    @property
    def in_context(self) -> str:
        """Its words under its headings, and under its table's caption and header."""
        return "\n".join([self.candidate.place, self.candidate.label, self.words])


def unit_of(candidate: Candidate, need: Need) -> Unit:
    """Returns the smallest whole that holds the piece and can be read alone without misleading."""
    entry = candidate.entry
    if candidate.table:
        return Unit(candidate, ((candidate.start, candidate.end), *_footnotes(candidate)))
    if need.kind == "steps" and (section := _short_section(candidate.entries, candidate.at)):
        return Unit(candidate, (section,))
    if need.kind == "steps" and (steps := _procedure(candidate, need)):
        return steps
    if items := list_around(candidate.entries, candidate.at):
        return _from_list(candidate, need, items)
    if entry.kind == "code":
        return _from_code(candidate)
    is_short_clause = entry.kind == "clause" and entry.end - entry.start <= SHORT_SECTION
    start, end = entry[:2] if is_short_clause else _with_neighbours(candidate)
    end, is_partial = _with_what_follows(candidate, start, end)
    return Unit(candidate, (*_signature(candidate, start), (start, end)), is_partial)


def _signature(candidate: Candidate, start: int) -> list[Span]:
    """Returns the line just above a description that names its function, as a reference manual has it."""
    text, entries, at = candidate.parsed.text, candidate.entries, candidate.at
    above = entries[at - 1].start if at and entries[at - 1].kind in ("code", "paragraph") else candidate.entry.start
    for line in reversed(list(lines(text, max(above, start - SHORT_LIST), start))):
        if _SIGNATURE.fullmatch(text, *line) and text[line[0] - 1 : line[0]] in ("", "\n"):
            return [line]
    return []


def _footnotes(candidate: Candidate) -> list[Span]:
    """Returns the notes under a table that the row's marks point to, if the row is near enough to cite with them."""
    text, marks = candidate.parsed.text, tuple(_FOOTNOTE_MARK.findall(candidate.text))
    below = takewhile(lambda entry: entry.kind in ("paragraph", "bullet"), candidate.entries[candidate.at + 1 :][:3])
    notes = (span for entry in below for span in lines(text, entry.start, entry.end)) if marks else ()
    return [
        span for span in notes if text[slice(*span)].lstrip("\\").startswith(marks) and span[1] - span[0] <= SHORT_LIST
    ]


def _section(entries: list[Entry], at: int) -> list[Entry]:
    """Returns the entries under the same heading, or none if that heading is out of reach."""
    headings = [number for number, entry in enumerate(entries) if entry.kind == "heading"]
    above = [number for number in headings if number < at]
    return entries[above[-1] + 1 : next((number for number in headings if number > at), None)] if above else []


def _procedure(candidate: Candidate, need: Need) -> Unit | None:
    """Returns the numbered steps of a section whose heading is what was asked, though a remark on them matched best."""
    entries, text = candidate.entries, candidate.parsed.text
    steps = [entry for entry in _section(entries, candidate.at) if entry.kind == "step"]
    heading = need.held(candidate.place.rpartition(HEADING_SEPARATOR)[2])
    if len(steps) < 2 or candidate.entry.kind != "paragraph" or need.coverage(heading) < HEADING_COVERAGE:
        return None
    first = entries.index(steps[0])
    items = list_around(entries, first) or range(first, first + 1)
    ends = [entry.end for entry in entries[first : items.stop]]
    end = max([ends[0], *(one for one in ends if one - steps[0].start <= LONGEST_UNIT)])
    return Unit(candidate, (*lead_in(text, entries, first, or_any=True), (steps[0].start, end)), end < ends[-1])


def _short_section(entries: list[Entry], at: int) -> Span | None:
    section = _section(entries, at)
    if not section or any(entry.kind.startswith("table") for entry in section):
        return None
    return (section[0].start, section[-1].end) if section[-1].end - section[0].start <= SHORT_SECTION else None


def _from_code(candidate: Candidate) -> Unit:
    """Returns code under the sentence that introduces it or, like a function's signature, above its description."""
    text, entries, at = candidate.parsed.text, candidate.entries, candidate.at
    above, span = lead_in(text, entries, at), (candidate.start, candidate.end)
    is_whole = span == candidate.entry[:2]
    below = [entry for entry in entries[at + 1 : at + 2] if entry.kind == "paragraph" and is_whole and not above]
    if below:
        sentences = whole_sentences(text, below[0])
        full = [one for one in sentences[:3] if not announces(text[slice(*one)])]
        span = (span[0], full[0][1]) if full else span
    return Unit(candidate, (*above, span), not is_whole)


def _from_list(candidate: Candidate, need: Need, items: range) -> Unit:
    """Returns the whole list if it is short or is what was asked for, and otherwise the one item under its lead-in."""
    text, entries = candidate.parsed.text, candidate.entries
    start, end = entries[items.start].start, entries[items.stop - 1].end
    announced, introduced = (lead_in(text, entries, items.start, or_any=or_any) for or_any in (False, True))
    above, item = item_at(entries, items, candidate.at)
    in_item = need.held("\n".join(text[slice(*span)] for span in (*above, item)))
    in_heading = need.held("\n".join([candidate.place, *(text[slice(*span)] for span in introduced)]))
    is_procedure = need.kind == "steps" and candidate.entry.kind == "step"
    is_open = need.kind in ("steps", "list", "definition", "other")
    wants_all = is_procedure or (is_open and need.coverage(in_item - in_heading) <= need.coverage(in_heading) / 2)
    if end - start <= (LONGEST_UNIT if wants_all else SHORT_LIST):
        return Unit(candidate, (*introduced, (start, end)))
    if wants_all and items.start and item[1] - start <= LONGEST_UNIT:
        ends = (entry.end for entry in entries[items.start : items.stop] if entry.kind != "term")
        return Unit(candidate, (*introduced, (start, max(one for one in ends if one - start <= LONGEST_UNIT))), True)
    if announces(text[slice(*item)]) and any(entry.kind == "term" for entry in entries[items.start : items.stop]):
        item = (item[0], next((entry.end for entry in entries[: items.stop] if entry.start > item[1]), item[1]))
    is_cut = item[1] - item[0] > SHORT_SECTION
    if is_cut:
        left, right = (
            (candidate.start, candidate.end) if candidate.entry.kind == "code" else _with_neighbours(candidate)
        )
        # An entry says what it is, and its default, at its start.
        opening = [
            span
            for span in whole_sentences(text, candidate.entry)[:2]
            if span[1] <= min(left, item[0] + LONGEST_OPENING)
        ]
        above += [(opening[0][0], opening[-1][1])] if opening and above else []
        item = (left, _with_what_follows(candidate, left, right)[0])
    # A definition stands by itself, where a step or a listed thing is one of several.
    is_defined = bool(above) and entries[candidate.at - 1].kind == "term"
    return Unit(candidate, (*announced * (not is_defined), *above, item), is_cut or (len(items) > 1 and not is_defined))


def _with_neighbours(candidate: Candidate) -> Span:
    """Adds the sentences that this one leans on, and those after it that limit it or say what it means."""
    text = candidate.parsed.text
    spans = whole_sentences(text, candidate.entry)
    first = last = own = next((number for number, span in enumerate(spans) if span[1] > candidate.start), 0)
    while first > max(0, own - MOST_STEPS_BACK) and leans_back(text[slice(*spans[first])]):
        first -= 1
    while last + 1 < len(spans) and spans[last + 1][1] - spans[first][0] <= LONGEST_UNIT:
        sentence = text[slice(*spans[last])]
        is_brief = last == own and len(sentence) <= SHORT_SENTENCE and _CONTINUES.match(text, *spans[last + 1])
        if not (announces(sentence) or is_brief or _QUALIFIES.match(text, *spans[last + 1])):
            break
        last += 1
        if ends_in_a_colon(sentence):  # the lines under it are a list without marks
            last = max(last, sum(span[1] - spans[first][0] <= SHORT_SECTION for span in spans) - 1)
    return spans[first][0], spans[last][1]


def _with_what_follows(candidate: Candidate, start: int, end: int) -> tuple[int, bool]:
    """Returns where the list, code, table or paragraph that the span introduces ends, and whether it had to be cut."""
    text, entries, at = candidate.parsed.text, candidate.entries, candidate.at
    last = whole_sentences(text, Entry(start, end, "paragraph"))[-1]
    while end == entries[at].end and (stop := _introduced(candidate, at, last)):
        kind = entries[at + 1].kind
        parts = [span for entry in entries[at + 1 : stop] for span in _parts(text, entry)]
        room = SHORT_SECTION if kind in ("table_header", "table_rows", "paragraph") else LONGEST_UNIT
        kept = [span for span in parts if span[1] - end <= room] or parts[:1]
        if not kept:
            break
        end, at, last = kept[-1][1], stop - 1, kept[-1]
        if len(kept) < len(parts):
            return end, True
        is_a_title = kind == "paragraph" and announces(text[slice(*last)]) and end - start < SHORT_LIST
        if not (is_a_title or ends_in_a_colon(text[slice(*last)])) or end - start > LONGEST_UNIT:
            break
    return end, False


def _introduced(candidate: Candidate, at: int, sentence: Span) -> int | None:
    """Returns the entry before which what follows that entry's last sentence stops belonging to it, if any does."""
    text, entries = candidate.parsed.text, candidate.entries
    if at + 1 == len(entries) or (following := entries[at + 1]).kind == "heading":
        return None
    is_owned = explains(text, sentence, following) or (entries[at].kind, following.kind) == ("clause", "letter")
    if not (is_owned or announces(text[slice(*sentence)]) or _QUALIFIES.match(text, following.start, following.end)):
        return None
    if following.kind == "clause":
        # Any clause belongs to a paragraph that announces it, and 4.2.1 belongs to 4.2.
        own = entries[at]
        prefix = f"{text[own.start : own.end].split()[0].rstrip('.')}." if own.kind == "clause" else ""
        under = list(
            takewhile(lambda one: one.kind == "clause" and text.startswith(prefix, one.start), entries[at + 1 :])
        )
        return at + 1 + len(under) if under else None
    items = list_around(entries, at + 1)
    if items and items.start > at:
        return items.stop
    return min(len(entries), at + 2 + (following.kind == "table_header"))


def _parts(text: str, entry: Entry) -> list[Span]:
    """Returns the places at which an entry may be cut short."""
    if entry.kind in ("code", "table_rows"):
        spans = lines(text, entry.start, min(entry.end, entry.start + 3 * LONGEST_UNIT))
        return [part for span in spans for part in divide(text, *span, longest=LONGEST_UNIT)]
    is_long = entry.kind == "paragraph" or entry.end - entry.start > LONGEST_UNIT
    return whole_sentences(text, entry) if is_long else [entry[:2]]
