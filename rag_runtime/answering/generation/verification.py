"""Checks a generated answer against the passages that were sent."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from rag_runtime.answering.markers import MARKER, markers_in
from rag_runtime.results import REFUSAL, Citation, Passage
from rag_runtime.retrieval.analysis import terms
from rag_runtime.sentences import Span, sentences

_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?")
_DECLINES = re.compile(
    r"\bI (do not|don['’]t) know\b|\bI (cannot|can['’]t|am unable to) (answer|find)"
    r"|\b(passages?|documents?|context)( provided)? (do|does)( not|n['’]t) "
    r"(contain|mention|say|provide|include|answer)",
    re.IGNORECASE,
)
_LIST_NUMBER = re.compile(r"^\s*\d{1,2}[.)]\s")


@dataclass
class _Claim:
    text: str
    markers: list[int]


def is_refusal(text: str) -> bool:
    """The fixed sentence however dressed, or a short reply in the usual words. One that cites a claim is an answer."""
    letters, wanted = (re.sub(r"[\W\d_]+", "", one.casefold()) for one in (text, REFUSAL))
    if letters == wanted:
        return True
    return not markers_in(text) and (wanted in letters or (len(text) < 250 and bool(_DECLINES.search(text))))


def verify(text: str, passages: Sequence[Passage]) -> tuple[list[Citation], list[str]]:
    """A citation for each marker of each claim, and a warning for whatever has no support."""
    citations: list[Citation] = []
    warnings: list[str] = []
    claims = list(_claims(text))
    all_cited = {marker for claim in claims for marker in claim.markers}
    for claim in claims:
        supported = False
        for marker in claim.markers:
            passage = passages[marker - 1]
            (start, end), shared = _support(claim.text, passage)
            supported |= shared
            if (citation := Citation(marker, passage, passage.text[start:end], passage.start + start)) not in citations:
                citations.append(citation)
        if not claim.markers and not claim.text.endswith(":") and not claim.text.startswith("#"):
            warnings.append(f'This claim has no citation: "{claim.text}"')
        elif claim.markers and not supported and len(terms(claim.text)) > 2:
            warnings.append(f'This claim shares no word with the passages that it cites: "{claim.text}"')
        sources = (passages[marker - 1] for marker in claim.markers or all_cited)
        known = _numbers(" ".join(f"{source.context} {source.text}" for source in sources))
        warnings += [
            f'The number {written} is in no passage cited for it: "{claim.text}"'
            for value, written in _numbers(claim.text).items()
            if value not in known
        ]
    return citations, warnings


def _claims(text: str) -> Iterator[_Claim]:
    """Sentences with their markers. Markers that follow a full stop belong to the sentence before."""
    markers = markers_in(text)
    bare = list(text)
    for marker in markers:
        bare[marker.start() : marker.end()] = " " * len(marker[0])
    spans = sentences("".join(bare), longest=len(text) or 1)
    for number, (start, end) in enumerate(spans):
        reach = range(start if number else 0, spans[number + 1][0] if number + 1 < len(spans) else len(text))
        own = [int(marker[1]) for marker in markers if marker.start() in reach]
        words = _LIST_NUMBER.sub("", re.sub(rf" ?{MARKER.pattern}", "", text[start:end])).strip()
        if own or any(character.isalnum() for character in words):
            yield _Claim(words, list(dict.fromkeys(own)))


def _support(claim: str, passage: Passage) -> tuple[Span, bool]:
    """The sentence that shares most with the claim, and whether any shares a word. Rare words count most."""
    spans = sentences(passage.text)
    wanted = set(terms(claim))
    shared = [wanted.intersection(terms(passage.text[start:end])) for start, end in spans]
    weights = {term: (1 + term[0].isdigit()) / sum(term in other for other in shared) for term in set().union(*shared)}
    scores = [sum(weights[term] for term in sorted(found)) for found in shared]
    return spans[scores.index(max(scores))], bool(weights)


def _numbers(text: str) -> dict[Decimal, str]:
    return {Decimal(written.replace(",", "")): written for written in _NUMBER.findall(text)}
