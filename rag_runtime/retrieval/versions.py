"""Of two versions of a document, puts the passage of the one in force before its counterpart in the other."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from rag_runtime.retrieval.analysis import terms
from rag_runtime.retrieval.editions import Edition, without_version
from rag_runtime.retrieval.merging import Hit
from rag_runtime.retrieval.ranking import Ranker

HITS_CHECKED = 10
COMPARED_CHARACTERS = 5000
# Shares of their terms that two documents, or two passages, must have in common.
ALIKE_DOCUMENTS = 0.25
ALIKE_PASSAGES = 0.25
_ASKS_FOR_THE_OLD = re.compile(
    r"\b(?:previous|former|superseded|draft|old|older|earlier)(?: \w+){0,2}?"
    r" (?:version|edition|policy|handbook|rules)\b"
    r"|\b(?:formerly|used to be)\b",
    re.IGNORECASE,
)


def preferred_versions(ranker: Ranker, hits: Sequence[Hit]) -> dict[int, int]:
    """Maps each of the best hits' documents that has a better version among the hits to that version.

    The better one is the one that the question names, and otherwise the one in force.
    """
    snapshot, question = ranker.snapshot, ranker.question

    @cache
    def edition(number: int) -> Edition:
        return Edition.of(snapshot.documents[number], snapshot.parsed(number).text)

    def path_of(number: int) -> str:
        return without_version(snapshot.documents[number].document.rpartition(".")[0])

    def is_better(one: int, other: int) -> bool:
        if edition(one).is_named_in(question) != edition(other).is_named_in(question):
            return edition(one).is_named_in(question)
        if _ASKS_FOR_THE_OLD.search(question):
            one, other = other, one
        return edition(one).supersedes(edition(other))

    def are_versions(one: int, other: int) -> bool:
        # Contracts from one template share a title and most words, so a title alone is not enough.
        is_stated = edition(one).replaces_another != edition(other).replaces_another
        texts = (snapshot.parsed(number).text[:COMPARED_CHARACTERS] for number in (one, other))
        return is_stated or (path_of(one) == path_of(other) and _likeness(*texts) >= ALIKE_DOCUMENTS)

    namesakes = defaultdict(list)
    labels = {
        number: {path_of(number), without_version(snapshot.documents[number].title)} - {""}
        for number in dict.fromkeys(hit.document for hit in hits)
    }
    for number, own in labels.items():
        for label in own:
            namesakes[label].append(number)
    preferred = {}
    for number in dict.fromkeys(hit.document for hit in hits[:HITS_CHECKED]):
        best = number
        for other in sorted({other for label in labels[number] for other in namesakes[label][:HITS_CHECKED]}):
            if other != number and is_better(other, best) and are_versions(other, number):
                best = other
        if best != number:
            preferred[number] = best
    return preferred


def counterparts(ranker: Ranker, hits: Sequence[Hit], preferred: dict[int, int]) -> dict[int, int]:
    """Maps the chunks of the other versions to the preferred version's chunks on the same matter."""

    def likeness(old: Hit, new: Hit) -> float:
        heading = ranker.chunks.heading(old.rows[0])
        same_heading = bool(heading) and heading == ranker.chunks.heading(new.rows[0])
        return same_heading + _likeness(ranker.body(old.rows[0]), ranker.body(new.rows[0]))

    pairs = {}
    for old in hits[: 2 * HITS_CHECKED]:
        if old.document in preferred:
            others = [new for new in hits if new.document == preferred[old.document]][: 2 * HITS_CHECKED]
            scores = [likeness(old, new) for new in others]
            if max(scores) >= ALIKE_PASSAGES:
                pairs[old.rows[0]] = others[scores.index(max(scores))].rows[0]
    return pairs


def in_version_order(hits: Sequence[Hit], pairs: dict[int, int]) -> list[Hit]:
    """Moves each counterpart up to just before the chunk that it replaces, and gives it that chunk's score."""
    by_row = {hit.rows[0]: hit for hit in hits}
    ordered: dict[int, Hit] = {}
    for row, hit in by_row.items():
        if row in pairs:
            ordered.setdefault(pairs[row], by_row[pairs[row]]._replace(score=hit.score))
        ordered.setdefault(row, hit)
    return list(ordered.values())


def _likeness(one: str, other: str) -> float:
    ours, theirs = set(terms(one)), set(terms(other))
    return len(ours & theirs) / max(1, len(ours | theirs))
