"""Checks that evidence is about the names, years, versions and identifiers that the question gives."""

import re
from collections.abc import Sequence

from rag_runtime.answering.evidence.candidates import Candidate
from rag_runtime.answering.evidence.lists import terms_above
from rag_runtime.answering.question.mentions import Mention
from rag_runtime.results import Document

AROUND = 700  # characters on each side of a quote, within its section
COVER_PAGE = 1500


def lacking(mentions: Sequence[Mention], candidate: Candidate, document: Document, quoted: str = "") -> list[Mention]:
    """Returns the mentions that are not in the piece, its context or its document's name."""
    if not mentions:
        return []
    own = f"{candidate.label}\n{quoted or candidate.text}"
    near = f"{document.document}\n{document.title}\n{candidate.place}\n{own}"
    return [one for one in mentions if not (one.is_in(near) or _is_around(one, candidate, own, near))]


def has_rival(mention: Mention, text: str) -> bool:
    """Returns whether the text gives another year, or another identifier of the same form, in place of this one."""
    if mention.kind == "name" or mention.is_in(text):
        return False
    form = r"(?:1[5-9]|20)\d\d" if mention.kind == "year" else re.sub(r"\d+", r"\\d+", re.escape(mention.text))
    form = re.sub(r"(?<= )[A-Z]$", "[A-Z]", form)
    if mention.kind == "identifier" and mention.text.isdigit():  # any figure would pass for a rival
        form = rf"[A-Za-z]{{3,}} \d{{{len(mention.text)}}}"
    return bool(re.search(rf"\b{form}\b", text, re.IGNORECASE))


def is_labelled_by(mention: Mention, candidate: Candidate) -> bool:
    """Returns whether the piece is the clause, row or section with that identifier, and does not only refer to it."""
    opening = candidate.parsed.text[(at := candidate.start if candidate.table else candidate.entry.start) : at + 40]
    label = " ".join(opening.strip("|*_# ").split()[: 1 + opening[:1].isalpha()])
    if terms_above(candidate.entries, candidate.at):
        label = candidate.label
    return mention.kind == "identifier" and mention.is_in(f"{label}\n{candidate.place.rpartition('›')[2]}")


def _is_around(mention: Mention, candidate: Candidate, own: str, near: str) -> bool:
    """Text often names its subject once and then goes on. The other rows of a table are about other things."""
    if has_rival(mention, own):
        return False
    parsed, entries = candidate.parsed, candidate.entries
    first = candidate.table.start if candidate.table else candidate.start
    headings = [entry.start for entry in entries if entry.kind == "heading"]
    start = max([first - AROUND, *(at for at in headings if at <= first)])
    end = min([candidate.end + AROUND, *(at for at in headings if at > candidate.start)])
    prose = [entry for entry in entries if entry.kind != "table_rows" and entry.start < end and start < entry.end]
    if mention.kind == "identifier":
        prose = [entry for entry in prose if entry.start <= candidate.start]
    around = "\n".join([near, *(parsed.text[max(start, entry.start) : min(end, entry.end)] for entry in prose)])
    if mention.kind != "name":
        return mention.is_in(around)
    # A report says "we", and gives its owner's name on the cover.
    if len(parsed.pages) > 2:
        around += f"\n{parsed.text[: min(parsed.pages[0].end, COVER_PAGE)]}"
    words = mention.words_in(around)
    # A person who has been named in full goes by the surname afterwards.
    return all(words) or (words[-1] and mention.text in parsed.text)
