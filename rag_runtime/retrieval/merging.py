"""Turns ranked chunks, which may overlap, into spans that do not, within a count and a budget."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from rag_runtime.sentences import Span, divide, sentences, trim

# A passage stops growing at this many times the length of the chunk that would join it.
GROWTH_LIMIT = 4
GAP = 2  # the white space that joining two spans may take in


class Hit(NamedTuple):
    document: int
    start: int
    end: int
    score: float
    rows: tuple[int, ...]  # the chunks that it is made of, best first


def merge(
    hits: Iterable[Hit],
    text_of: Callable[[int], str],
    context_of: Callable[[int], str],
    count: int | None,
    budget: int | None,
) -> list[Hit]:
    """Takes hits until one would exceed the count or the budget. A merged span keeps its best rank.

    Hits join if they overlap, or if they follow each other and their contexts show them to be in one section.
    """
    kept: dict[int, Hit] = {}
    ranks_in: dict[int, list[int]] = defaultdict(list)
    spent = 0
    for rank, hit in enumerate(hits):
        text = text_of(hit.document)
        for near in map(kept.__getitem__, ranks_in[hit.document]):
            if adjoin(text, near, hit) and context_of(near.rows[0]) == context_of(hit.rows[0]) != "":
                hit = hit._replace(start=min(hit.start, near.end - 1), end=max(hit.end, near.start + 1))  # to overlap
        touched = [other for other in ranks_in[hit.document] if _overlap(kept[other], hit)]
        others = [kept[other] for other in touched]
        start, end = _uncovered(hit, others)
        if start >= end:
            continue
        whole = (start, end)
        if budget is not None and spent + end - start > budget:
            grows_left = bool(others) and all(other.start >= end for other in others)
            start, end = _shortened(text, start, end, budget - spent, keep_end=grows_left, must_keep=not kept)
        if start < end:
            piece = hit._replace(start=start, end=end)
            joined = _joined([*others, piece])
            bridges = all(other.start <= end and other.end >= start for other in others)
            if others and bridges and joined.end - joined.start <= GROWTH_LIMIT * (hit.end - hit.start):
                for other in touched[1:]:
                    ranks_in[hit.document].remove(other)
                    del kept[other]
                kept[touched[0]] = joined
                spent += joined.end - joined.start - sum(other.end - other.start for other in others)
            elif len(kept) == count:
                break
            elif not any(_overlap(other, piece) for other in others):
                left, right = trim(text, start, end)
                if left < right:
                    kept[rank] = hit._replace(start=left, end=right)
                    ranks_in[hit.document].append(rank)
                    spent += right - left
        if (start, end) != whole:
            break
    return list(kept.values())


def _overlap(one: Hit, other: Hit) -> bool:
    return one.start < other.end and other.start < one.end


def adjoin(text: str, one: Hit, other: Hit) -> bool:
    """Returns whether at most a little white space lies between two hits that do not overlap."""
    left, right = min(one.end, other.end), max(one.start, other.start)
    return 0 <= right - left <= GAP and not text[left:right].strip()


def _uncovered(hit: Hit, others: list[Hit]) -> Span:
    """The hit without what the others hold of its two ends."""
    start = max((other.end for other in others if other.start <= hit.start), default=hit.start)
    return start, min((other.start for other in others if other.end >= hit.end), default=hit.end)


def _joined(hits: list[Hit]) -> Hit:
    return hits[0]._replace(
        start=min(hit.start for hit in hits),
        end=max(hit.end for hit in hits),
        rows=tuple(row for hit in hits for row in hit.rows),
    )


def _shortened(text: str, start: int, end: int, room: int, *, keep_end: bool, must_keep: bool) -> Span:
    """The whole sentences that fit. Only the first hit is ever cut within a sentence."""
    spans = sentences(text, start, end)
    if keep_end:
        return min((left for left, _ in spans if end - left <= room), default=end), end
    cut = max((right for _, right in spans if right - start <= room), default=start)
    return next(divide(text, start, end, longest=room)) if cut == start and must_keep else (start, cut)
