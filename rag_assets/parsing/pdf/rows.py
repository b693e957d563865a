"""Groups the lines that share a baseline into a row of cells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import inf
from operator import attrgetter

from rag_assets.parsing.pdf.characters import BULLETS, SOFT_HYPHEN, is_right_to_left
from rag_assets.parsing.pdf.page import Line, enclosing

LIST_MARKER = re.compile(rf"[{BULLETS}]|(?:[-–—*o]|\(?(?:\d{{1,2}}|[a-zA-Z]|[ivx]{{2,4}})[.)]|\[\d{{1,3}}\])(?= |$)")
FIGURE = re.compile(r"[-–−+(~$€£¥ ]*(?:\d[\d.,]*|\.\d+|[-–—−]+|n/?[am]|N/?[AM])[ %)x*]*(?:\(\w\)|\^\d+|bps|pts)?")

_SECTION_NUMBER = re.compile(r"(?:\d{1,2}(?:\.\d+)*\.?|(?:[A-Z][A-Za-z]+ )?(?:\d{1,2}[A-Z]?|[A-Z]|[IVX]+)[.:]\d*)$")
_OPENER = re.compile(r"[$€£¥(]+")
_CLOSER = re.compile(r"\) ?%?|% ?\)?")
_STRAY_CURRENCY = re.compile(r"(.*[\d)%—–]) +([$€£¥])")
_LEADER = re.compile(r"(?: ?[.·…]){4,} ?")


@dataclass(slots=True)
class Row:
    cells: list[Line]  # from left to right
    line: Line  # all the cells as one
    has_leader: bool = False  # an entry of a table of contents or an index
    level: int = 0  # set where the outline names this row as a heading
    continues_heading: bool = False


def group_by_baseline(lines: Iterable[Line]) -> list[list[Line]]:
    groups: list[list[Line]] = []
    baseline, size = -inf, 0.0  # of the largest line in the last group
    for line in sorted(lines, key=attrgetter("baseline")):
        # A raised or lowered small line belongs with its larger neighbour, but a drop capital spans several rows.
        small, large = (line.size, size) if line.size < size else (size, line.size)
        drop = line.baseline - baseline
        if drop < 0.48 * large and drop < 0.8 * small:
            groups[-1].append(line)
            if line.size <= size:
                continue
        else:
            groups.append([line])
        baseline, size = line.baseline, line.size
    return [sorted(group, key=attrgetter("x0")) for group in groups]


def make_row(lines: list[Line]) -> Row:
    cells = _cells(lines) if len(lines) > 1 else lines
    line = joined(cells)
    has_leader = not line.monospaced and sum(map(line.text.count, ".·…")) > 3 and bool(_LEADER.search(line.text))
    if has_leader:
        cells = [part for cell in cells for part in _without_leader(cell)] or cells
        line = replace(joined(cells), x1=line.x1)
    elif "  " in line.text and not line.monospaced:
        line = replace(line, text=" ".join(line.text.split()))
    return Row(cells, line, has_leader)


def joined(lines: list[Line], separator: str = " ") -> Line:
    if len(lines) == 1:
        return lines[0]
    main = max(lines, key=lambda line: len(line.text))
    texts = [line.text for line in lines]
    box = enclosing(*(line.box for line in lines))
    text = separator.join(reversed(texts) if is_right_to_left("".join(texts)) else texts)
    worded = [line for line in lines if len(line.text) > 1] or lines
    bold, monospaced = all(line.bold for line in worded), all(line.monospaced for line in worded)
    x1 = max(line.x1 for line in lines)
    return Line(text, lines[0].x0, x1, main.baseline, main.size, main.page, box, bold, monospaced)


def _cells(lines: list[Line]) -> list[Line]:
    cells: list[Line] = []
    for line in _with_currency_signs_apart(lines):
        separator = _separator(cells[-1], line, len(cells) == 1 and line is lines[-1]) if cells else None
        if cells and line.text == cells[-1].text and abs(line.x0 - cells[-1].x0) < 0.15 * line.size:
            continue  # printed twice, to look bold
        if separator is None:
            cells.append(line)
        else:
            cells[-1] = joined([cells[-1], line], separator)
    return cells


def _with_currency_signs_apart(lines: list[Line]) -> Iterable[Line]:
    """A column's "$" often stands closer to the figure before it than to its own."""
    for line in lines:
        if line.text[-1] in "$€£¥" and line is not lines[-1] and (match := _STRAY_CURRENCY.fullmatch(line.text)):
            yield replace(line, text=match[1], x1=line.x1 - 1.2 * line.size)
            yield replace(line, text=match[2], x0=line.x1 - 0.5 * line.size)
        else:
            yield line


def _separator(left: Line, right: Line, only_pair: bool) -> str | None:
    """What joins two neighbours into one cell, or None where they are two cells."""
    gap = (right.x0 - left.x1) / max(left.size, right.size)
    if _OPENER.fullmatch(left.text) and FIGURE.fullmatch(right.text):
        return ""
    if _CLOSER.fullmatch(right.text) and FIGURE.fullmatch(left.text) and gap < 3:
        return ""
    if FIGURE.fullmatch(right.text) or _OPENER.fullmatch(right.text):
        if FIGURE.fullmatch(left.text) or gap > 0.35:
            return None
    elif _is_marker(left, right, gap, only_pair):
        return " "
    if gap > 0.6:
        return None
    return "" if -0.3 < gap < 0.1 and not left.text.endswith(SOFT_HYPHEN) else " "


def _is_marker(left: Line, right: Line, gap: float, only_pair: bool) -> bool:
    """A list's bullet or a heading's number. Among other cells, a dash stands for zero."""
    if gap < 5 and LIST_MARKER.fullmatch(left.text):
        return only_pair or left.text not in "-–—"
    is_near = gap < (8 if left.bold else 1.6)
    return only_pair and is_near and left.bold == right.bold and bool(_SECTION_NUMBER.match(left.text))


def _without_leader(cell: Line) -> list[Line]:
    """The text on each side of the dots."""
    parts = [part.strip() for part in _LEADER.split(cell.text)]
    if len(parts) == 1:
        return [cell]
    label, end = " ".join(filter(None, parts[:-1])), parts[-1]
    end_x0 = cell.x1 - 0.5 * cell.size * len(end)
    label_x1 = min(cell.x0 + 0.45 * cell.size * len(label), end_x0 - cell.size)
    return [part for part in (replace(cell, text=label, x1=label_x1), replace(cell, text=end, x0=end_x0)) if part.text]
