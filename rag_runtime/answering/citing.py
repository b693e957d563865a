"""Gives each quoted span a numbered passage that holds it whole."""

from collections.abc import Sequence
from typing import NamedTuple

from rag_runtime.results import Citation, Passage
from rag_runtime.retrieval.merging import Hit
from rag_runtime.retrieval.search import Found, Query, passage_of
from rag_runtime.retrieval.snapshot import Snapshot


class Place(NamedTuple):
    document: int
    start: int
    end: int
    context: str = ""
    score: float = 0
    copies: tuple[str, ...] = ()


class Sources:
    """The passages of an answer: those that were found, grown where a list or a clause runs past their ends."""

    def __init__(self, snapshot: Snapshot, places: Sequence[Place]) -> None:
        self._snapshot = snapshot
        self._places: list[Place] = []
        for place in places:
            self.include(place)

    @classmethod
    def of(cls, searches: Sequence[Found]) -> "Sources":
        """Takes the passages of the searches in turn, so that each side of a comparison has its best ones first."""
        places = sorted(
            (rank, side, Place(hit.document, hit.start, hit.end, passage.context, hit.score, (*passage.copies,)))
            for side, found in enumerate(searches)
            for rank, (hit, passage) in enumerate(zip(found.hits, found.passages, strict=True))
        )
        return cls(searches[0].ranker.snapshot, [place for _, _, place in places])

    def include(self, place: Place, caption: str = "") -> None:
        """Joins the place to the passages that it overlaps, or adds it as a new one."""
        touched = [at for at, other in enumerate(self._places) if _overlap(place, other)]
        if touched:
            parts = [place, *(self._places[at] for at in touched)]
            place = parts[1]._replace(start=min(one.start for one in parts), end=max(one.end for one in parts))
        if caption and caption not in place.context + " ".join(self._text(place).split()):
            place = place._replace(context=f"{place.context}\n{caption}")
        self._places = [other for at, other in enumerate(self._places) if at not in touched]
        self._places.insert(touched[0] if touched else len(self._places), place)

    def keep_within(self, query: Query, count: int, cited: Sequence[Place]) -> None:
        """Drops the last passages that are not cited until the query's limits hold."""
        most = query.k or (len(self._places) if query.max_chars else count)
        for place in [place for place in reversed(self._places) if not any(_overlap(place, one) for one in cited)]:
            characters = sum(one.end - one.start for one in self._places)
            if len(self._places) > most or characters > (query.max_chars or characters):
                self._places.remove(place)

    def passages(self) -> list[Passage]:
        return [
            passage_of(self._snapshot, Hit(*place[:3], place.score, ()), place.context, place.copies)
            for place in self._places
        ]

    def citations(self, quoted: Sequence[Place]) -> tuple[list[Passage], list[Citation]]:
        """Returns the passages, and a citation for each of the places, which must have been included."""
        passages = self.passages()
        holders = [next(at for at, other in enumerate(self._places) if _overlap(place, other)) for place in quoted]
        cited = zip(holders, quoted, strict=True)
        return passages, [Citation(at + 1, passages[at], self._text(place), place.start) for at, place in cited]

    def _text(self, place: Place) -> str:
        return self._snapshot.parsed(place.document).text[place.start : place.end]


def _overlap(one: Place, other: Place) -> bool:
    return one.document == other.document and one.start < other.end and other.start < one.end
