"""Chooses the sentences at which windows start, from nearby text alone.

Counting a stride from the top of a section would let one edit shift every window below it. Here each
sentence has a rank that follows from its own first words, and the best ranked in a neighbourhood wins.
"""

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

from rag_runtime.sentences import Span

RANKED_CHARACTERS = 48


def anchors(text: str, spans: Sequence[Span], *, closest: int, farthest: int) -> list[int]:
    """Positions in `spans`, from 0. The sentences from one anchor up to the next span at most `farthest`."""
    starts = [start for start, _ in spans]
    ranks = [_rank(text, *span) for span in spans]
    ranks[0] = (2, 0)
    peaks = [
        at
        for at, start in enumerate(starts)
        if all(
            ranks[other] < ranks[at] or other == at
            for other in range(bisect_right(starts, start - closest), bisect_left(starts, start + closest))
        )
    ]
    chosen = []
    gaps = list(pairwise([*peaks, len(spans)]))
    while gaps:
        first, stop = gaps.pop()
        start, end = starts[first], spans[stop - 1][1]
        if end - start <= farthest or stop - first == 1:
            chosen.append(first)
            continue
        inside = range(first + 1, stop)
        roomy = [at for at in inside if start + closest <= starts[at] <= end - closest]
        # Equal ranks mean repeated text. Halving it keeps the cost linear.
        cut = max(roomy or inside, key=lambda at: (ranks[at], -abs(2 * starts[at] - start - end)))
        gaps += [(first, cut), (cut, stop)]
    return sorted(chosen)


def _rank(text: str, start: int, end: int) -> tuple[int, int]:
    opens_paragraph = "\n\n" in text[max(0, start - 4) : start]
    return opens_paragraph, zlib.crc32(text[start : min(end, start + RANKED_CHARACTERS)].encode())
