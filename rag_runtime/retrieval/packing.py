"""Spends a budget of characters on the best sentences of the best chunks, where whole chunks would waste it."""

from collections.abc import Callable, Iterable

from rag_runtime.retrieval.merging import GAP, GROWTH_LIMIT, Hit, adjoin
from rag_runtime.sentences import sentences

BUDGETS_CONSIDERED = 3
COVERAGE_WEIGHT = 0.3  # on the scale of hybrid_weighted's scores


def pack(
    hits: Iterable[Hit], text_of: Callable[[int], str], coverage: Callable[[str], float], budget: int
) -> list[Hit]:
    """A sentence scores as its best chunk, plus its share of the question's terms. Neighbours that are taken join."""
    units: list[tuple[Hit, int]] = []  # each with the length of its chunk
    seen: dict[int, list[tuple[int, int]]] = {}
    considered = 0
    for hit in hits:
        if considered >= BUDGETS_CONSIDERED * budget:
            break
        text, spans = text_of(hit.document), seen.setdefault(hit.document, [])
        overlapped = [span for span in spans if span[0] < hit.end and hit.start < span[1]]
        for left, right in _outside(hit.start, hit.end, overlapped):
            for start, end in sentences(text, left, right):
                score = hit.score + COVERAGE_WEIGHT * coverage(text[start:end])
                units.append((hit._replace(start=start, end=end, score=score), hit.end - hit.start))
                considered += end - start
        spans.append((hit.start, hit.end))

    chosen: list[tuple[Hit, int]] = []
    room = budget
    for unit, length in sorted(units, key=lambda pair: -pair[0].score):
        fits = unit.end - unit.start + GAP <= room
        if not fits and not chosen:
            return []
        if fits:
            chosen.append((unit, length))
            room -= unit.end - unit.start + GAP
        elif room < budget / 20:  # what is left would go to scraps
            break

    passages: list[Hit] = []
    for unit, length in sorted(chosen):
        last = passages[-1] if passages else None
        may_grow = last and last.document == unit.document and unit.end - last.start <= GROWTH_LIMIT * length
        if last and may_grow and adjoin(text_of(unit.document), last, unit):
            best, other = (last, unit) if last.score >= unit.score else (unit, last)
            rows = tuple(dict.fromkeys(best.rows + other.rows))
            passages[-1] = best._replace(start=last.start, end=unit.end, rows=rows)
        else:
            passages.append(unit)
    return sorted(passages, key=lambda hit: -hit.score)


def _outside(start: int, end: int, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    parts = []
    for left, right in sorted(spans):
        parts.append((start, left))
        start = max(start, right)
    return [(left, right) for left, right in [*parts, (start, end)] if left < right]
