"""Names pages in a warning."""

from collections.abc import Iterable
from itertools import groupby


def page_list(pages: Iterable[int]) -> str:
    """Such as "page 2" or "pages 1-3, 7"."""
    numbers = sorted(set(pages))
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    ranges = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"pages {ranges}" if len(numbers) > 1 else f"page {ranges}"
