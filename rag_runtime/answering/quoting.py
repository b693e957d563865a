"""Writes an answer without an LLM, by quoting the evidence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from rag_runtime.answering.citing import Place, Sources
from rag_runtime.answering.evidence.candidates import Candidate
from rag_runtime.answering.evidence.outline import ITEMS, Entry, outline
from rag_runtime.answering.evidence.tables import lines, shown
from rag_runtime.answering.evidence.units import Unit
from rag_runtime.answering.markers import disarmed
from rag_runtime.answering.question.mentions import Mention
from rag_runtime.file_names import printable
from rag_runtime.results import Citation, Document, Passage
from rag_runtime.retrieval.search import Found, Query
from rag_runtime.sentences import Span, trim
from rag_runtime.store.schemas import HEADING_SEPARATOR

MORE = "(There is more in the source.)"
WRAPPED_WIDTH = 45


@dataclass
class _Quote:
    """One run of a document's text, with what must be said above it."""

    candidate: Candidate
    span: Span
    is_partial: bool
    rank: int  # of the best unit that it is part of
    preface: list[str] = field(default_factory=list)

    @property
    def place(self) -> Place:
        return Place(self.candidate.document, *self.span)


def quote(
    units: Sequence[Unit],
    searches: Sequence[Found],
    query: Query,
    conflicts: Sequence[Unit] = (),
    asked: Sequence[Mention] = (),
) -> tuple[str, list[Passage], list[Citation]]:
    """Returns the text, its passages and its citations. Text that is apart in a document is never run together."""
    snapshot, sources = searches[0].ranker.snapshot, Sources.of(searches)
    quotes = _quotes(units)
    _add_prefaces(
        quotes,
        snapshot.documents,
        always=any(one.kind == "identifier" and one.is_in(_heading(quotes[0].candidate)) for one in asked),
    )
    for old in _quotes(conflicts):
        old.preface = [f"Another version, {printable(snapshot.documents[old.candidate.document].document)}, differs:"]
        old.preface += old.candidate.table.header if old.candidate.table else ()
        quotes.append(old)
    for one in quotes:
        if query.max_chars:
            _keep_within_passage(one, searches)
        piece = one.candidate
        # From the piece to the span, so that a lead-in that stands apart joins the piece's passage.
        reach = (piece.start, piece.end) if not query.max_chars else one.span
        grown = Place(piece.document, min(reach[0], one.span[0]), max(reach[1], one.span[1]), piece.place)
        sources.include(grown, piece.table.caption if piece.table else "")
    sources.keep_within(query, searches[0].ranker.settings.passages, [one.place for one in quotes])
    passages, citations = sources.citations([one.place for one in quotes])
    text = ""
    for one, cited in zip(quotes, citations, strict=True):
        body = disarmed("\n".join([*one.preface, _shown(one)]))
        text += "\n" if one.candidate.table and not one.preface else "\n\n"
        text += f"{body}{chr(10) if body.endswith('```') else ' '}[{cited.marker}]" + f" {MORE}" * one.is_partial
    return text.strip(), passages, citations


def _quotes(units: Sequence[Unit]) -> list[_Quote]:
    """Returns the units' spans by section, the best first, with those that touch as one."""
    sections = list(dict.fromkeys(_section(unit.candidate) for unit in units))
    spans = [
        _Quote(unit.candidate, span, unit.is_partial and span == unit.spans[-1], rank)
        for rank, unit in enumerate(units)
        for span in unit.spans
    ]
    quotes: list[_Quote] = []
    for one in sorted(spans, key=lambda one: (sections.index(_section(one.candidate)), one.span)):
        last = quotes[-1] if quotes and _section(quotes[-1].candidate) == _section(one.candidate) else None
        if last and not one.candidate.parsed.text[last.span[1] : one.span[0]].strip():
            last.rank = min(last.rank, one.rank)
            if one.span[1] >= last.span[1]:
                last.span, last.is_partial = (last.span[0], one.span[1]), one.is_partial
        else:
            quotes.append(one)
    # A lead-in has the rank of its best item, so it stays above them all.
    quotes.sort(key=lambda one: (sections.index(_section(one.candidate)), one.rank, one.span))
    for one, following in pairwise(quotes):
        if _section(one.candidate) == _section(following.candidate):  # once for a section is enough
            one.is_partial, following.is_partial = False, one.is_partial or following.is_partial
    return quotes


def _section(piece: Candidate) -> tuple[int, str, object]:
    return piece.document, piece.place, (piece.table.start, piece.table.header) if piece.table else None


def _heading(piece: Candidate) -> str:
    return piece.place.partition(HEADING_SEPARATOR)[2]


def _short_place(piece: Candidate, *, with_title: bool) -> str:
    """Returns the innermost heading, and those above it that have a number, such as a version's."""
    title, *headings = piece.place.replace("¶", "").split(HEADING_SEPARATOR)
    kept = [heading for heading in headings[:-1] if re.search(r"\d\.\d|\d{4}", heading)] + headings[-1:]
    return HEADING_SEPARATOR.join([title] * with_title + kept)


def _add_prefaces(quotes: list[_Quote], known: Sequence[Document], *, always: bool) -> None:
    """Says where each quote is from if they are from several places, and gives each table its caption and header."""
    documents = {one.candidate.document for one in quotes}
    titles = {known[number].title for number in documents}
    names_places = always or len({_section(one.candidate)[:2] for one in quotes}) > 1
    for _, group in groupby(quotes, lambda one: _section(one.candidate)):
        first, *others = group
        piece = first.candidate
        caption = piece.table.caption if piece.table else ""
        place = _short_place(piece, with_title=len(documents) > 1)
        if len(documents) > len(titles):  # two versions, say, which only their paths tell apart
            place = HEADING_SEPARATOR.join(
                filter(None, [printable(known[piece.document].document), _short_place(piece, with_title=False)])
            )
        # Steps or rows with nothing above them do not say what they are for.
        is_bare = (
            not caption
            if piece.table
            else any(one.start == first.span[0] and one.kind in ITEMS for one in piece.entries)
        )
        if (names_places or is_bare) and place and place not in caption:
            first.preface.append(f"{place.removesuffix(caption).removesuffix(HEADING_SEPARATOR).rstrip(':')}:")
        if piece.table:
            first.preface += filter(None, [caption, *piece.table.header])
            last_group = None
            for one in (first, *others):
                if one.candidate.group and one.candidate.group != last_group:
                    one.preface.append(shown(piece.parsed.text[slice(*one.candidate.group)]))
                last_group = one.candidate.group


def _keep_within_passage(one: _Quote, searches: Sequence[Found]) -> None:
    """Cuts a quote to the passage that was found, since a budget of characters does not let it grow."""
    piece = one.candidate
    hits = (hit for found in searches for hit in found.hits if hit.document == piece.document)
    hit = next(hit for hit in hits if hit.start < piece.end and piece.start < hit.end)
    start, end = one.span if one.span[0] < hit.end and hit.start < one.span[1] else (piece.start, piece.end)
    span = trim(piece.parsed.text, max(start, hit.start), min(end, hit.end))
    one.is_partial |= span != one.span
    one.span = span


def _shown(one: _Quote) -> str:
    """Returns the span with its wrapped lines joined. Items, rows and code keep their own lines."""
    parsed, (start, end) = one.candidate.parsed, one.span
    entries = [entry for entry in outline(parsed, start, end) if entry.start < end and start < entry.end]
    label = f"{table.label} | " if (table := one.candidate.table) and table.label else ""
    return label + "\n".join(
        _entry_shown(parsed.text, entry._replace(start=max(start, entry.start), end=min(end, entry.end)))
        for entry in entries
    )


def _entry_shown(text: str, entry: Entry) -> str:
    written = text[entry.start : entry.end]
    if entry.kind == "code":
        opening = "" if written.startswith("```") else "```\n"
        return opening + written + ("" if written[3:].endswith("```") else "\n```")
    if entry.kind.startswith("table"):
        return "\n".join(shown(text[slice(*line)]) for line in lines(text, entry.start, entry.end))
    parts = written.lstrip("#" * (entry.kind == "heading")).split("\n")
    # A line that ends well short of a wrap was ended on purpose.
    joined = "".join(
        " ".join(part.split()) + (" " if len(part) >= WRAPPED_WIDTH or after.lstrip()[:1].islower() else "\n")
        for part, after in zip(parts, [*parts[1:], ""], strict=True)
    )
    return " " * min(entry.indent, 4) + joined.strip()
