"""Splits a page into regions, in reading order, each of which reads from top to bottom."""

from collections import Counter
from itertools import groupby, pairwise

from rag_assets.parsing.pdf.characters import UNSPACED_SCRIPT, is_right_to_left
from rag_assets.parsing.pdf.page import Line
from rag_assets.parsing.pdf.rows import FIGURE, group_by_baseline, joined

_MAX_DEPTH = 4
_TALL = 8  # rows
_MAX_GUTTERS = 4  # tried per region, which keeps the cost linear


def regions(lines: list[Line], depth: int = 0) -> list[list[Line]]:
    if depth < _MAX_DEPTH:
        for gutter in _likely_gutters(lines):
            if len(parts := _split(lines, gutter)) > 1:
                return [region for part in parts for region in regions(part, depth + 1)]
    return [lines] if lines else []


def _likely_gutters(lines: list[Line]) -> list[float]:
    """Just left of where several lines of words start, well inside the page."""
    left = min((line.x0 for line in lines), default=0)
    starts = Counter(int(line.x0) for line in lines if line.x0 > left + 7 * line.size and _is_wordy(line))
    common = [x for x, count in starts.most_common(_MAX_GUTTERS) if count > 1]
    # The commonest start may be an indented one, with bullets or numbers hanging to its left.
    clearest = (
        min(range(x - 2, x - 45, -6), key=lambda at: sum(line.x0 < at < line.x1 for line in lines)) for x in common
    )
    return list(dict.fromkeys([*clearest, *(x - 2 for x in common[:1])]))


def _split(lines: list[Line], gutter: float) -> list[list[Line]]:
    """Bands that span the gutter, alternating with the two sides of bands that are set in columns."""
    drawn = {id(line): index for index, line in enumerate(lines)}
    parts: list[list[Line]] = [[]]
    rows = group_by_baseline(lines)
    for spanning, group in groupby(rows, lambda row: any(line.x0 < gutter < line.x1 for line in row)):
        band = list(group)
        start, end = (0, 0) if spanning else _extent(band, gutter, drawn, followed=band[-1] is not rows[-1])
        inside = sorted((line for row in band[start:end] for line in row), key=lambda line: drawn[id(line)])
        sides = [[line for line in inside if line.x0 < gutter], [line for line in inside if line.x0 >= gutter]]
        switches = sum((one.x0 < gutter) != (other.x0 < gutter) for one, other in pairwise(inside))
        if all(sides) and _are_columns(sides[0], sides[1], switches):
            parts[-1] += [line for row in band[:start] for line in row]
            parts += sides[::-1] if is_right_to_left("".join(line.text for line in inside[:20])) else sides
            parts.append([line for row in band[end:] for line in row])
        else:
            parts[-1] += [line for row in band for line in row]
    return [sorted(part, key=lambda line: drawn[id(line)]) for part in parts if part]


def _extent(band: list[list[Line]], gutter: float, drawn: dict[int, int], followed: bool) -> tuple[int, int]:
    """The band without the authors' names above its columns, or the next section's heading below them."""
    gaps = [(below[0].baseline - above[0].baseline) / below[0].size for above, below in pairwise(band)]
    start = max((index + 1 for index, gap in enumerate(gaps[:5]) if gap > 3.2 and index < len(gaps) / 4), default=0)
    order = [[drawn[id(line)] for line in row] for row in band]
    if start and max(map(max, order[:start])) > min(map(min, order[start:])):
        start = 0  # drawn with the columns, so the gap is only a figure
    trailing = followed and gaps and gaps[-1] > 1.8 and band[-1][-1].x0 < gutter
    return start, len(band) - bool(trailing)


def _are_columns(left: list[Line], right: list[Line], switches: int) -> bool:
    """Columns of text, as against the columns of a table. `switches` counts how often drawing changed sides."""
    sides = [group_by_baseline(left), group_by_baseline(right)]
    # Either side may hold further columns, so only the start of each row is measured.
    widths = [max(row[0].x1 for row in side) - min(row[0].x0 for row in side) for side in sides]
    balanced = widths[0] < 1.6 * widths[1] and widths[1] < 2 * widths[0]
    if switches <= 3:  # drawn one side after the other, which a table seldom is
        if min(map(len, sides)) < _TALL:  # but the stacked headings of its columns are
            start_level = abs(sides[0][0][0].baseline - sides[1][0][0].baseline) < 2.5 * left[0].size
            further_cells = sum(not _is_wordy(line) for side in sides for row in side for line in row[1:])
            undivided = further_cells < 0.3 * sum(map(len, sides))
            if not (balanced and start_level and undivided and len(sides[0]) > 2):
                return False
        wordy = min(sum(any(map(_is_wordy, row)) for row in side) / len(side) for side in sides)
        figures = sum(bool(FIGURE.fullmatch(line.text)) for line in right) / len(right)
        levels = {round(line.baseline) for line in left}
        in_step = all(round(line.baseline) in levels for line in right)
        return wordy > 0.25 and (not in_step or (figures < 0.4 and max(map(_filled_share, sides)) > 0.4))
    # A table of prose is drawn cell by cell; columns are drawn whole, or else strictly line by line.
    if 6 < switches < 1.5 * min(map(len, sides)) and len(left) + len(right) < 10 * switches:
        return False
    return balanced and all(len(side) > 2 and _filled_share(side) > 0.55 and _flows(side) for side in sides)


def _filled_share(rows: list[list[Line]]) -> float:
    """The share of rows in which words run on to the right edge."""
    width = max(row[0].x1 - row[0].x0 for row in rows)
    return sum(_is_wordy(row[0]) and row[0].x1 - row[0].x0 > 0.7 * width for row in rows) / len(rows)


def _flows(rows: list[list[Line]]) -> bool:
    """In a table, each row starts afresh, with a capital or a digit."""
    starts = [joined(row).text[0] for row in rows]
    return sum(not (start.isupper() or start.isdigit()) for start in starts) > 0.25 * len(rows)


def _is_wordy(line: Line) -> bool:
    if line.x1 - line.x0 < 6 * line.size or line.monospaced:
        return False
    return (line.text.count(" ") > 1 and not line.text[:6].strip("$(),.% ").isdigit()) or bool(
        UNSPACED_SCRIPT.search(line.text)
    )
