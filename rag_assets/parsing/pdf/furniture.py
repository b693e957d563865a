"""Takes running headers, running footers and watermarks out of the text, and keeps each one once, set apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rag_assets.parsing.pdf.page import Line, Page
from rag_assets.parsing.pdf.rows import FIGURE, group_by_baseline

_MARGIN = 0.14  # of the page's height
_MAX_ROWS = 4
_NEARBY = 4  # pages; far enough for left and right pages to have their own headers
_NUMBER = re.compile(r"(?<![\d.,$])\d{1,4}(?![.,]?\d|%)")
_PAGE_NUMBER = re.compile(
    r"(?P<word>page |p\. ?|seite )?[-–— ]*(?:[a-z] ?[-–] ?)?(?P<number>\d{1,4}|[ivxl]{1,7})"
    r"(?: ?(?:of|/|von|de|sur) ?\d{1,4})?[-–— ]*",
    re.IGNORECASE,
)
_PAGE_MENTION = re.compile(r"\b(?:page|seite) \d+(?: ?(?:of|/|von) ?\d+)?|^\d{1,4}\s|\s\d{1,4}$", re.IGNORECASE)


class _EdgeRow(NamedTuple):
    page: int
    lines: list[Line]
    keys: list[Hashable]  # a running row shares one of these with the same row on other pages
    distance: float  # from its edge of the page
    set_apart: bool  # from the next row inward
    is_page_number: bool


def drop_furniture(pages: Sequence[Page], body_size: float) -> None:
    edges = []
    sightings: dict[Hashable, dict[int, float]] = defaultdict(dict)
    for page in pages:
        rows = group_by_baseline(page.lines)
        for at_top in (True, False):
            edge = _edge_rows(page, rows if at_top else rows[::-1], at_top, body_size)
            edges.append(edge)
            for row in edge:
                for key in row.keys:
                    sightings[key][row.page] = row.distance
    dropped: set[int] = set()
    for edge in edges:
        pending: list[Line] = []
        for row in edge:
            if not any(_is_running(row, sightings[key], len(pages)) for key in row.keys):
                break
            pending += row.lines
            if row.set_apart:
                dropped.update(map(id, pending))
    if len(dropped) < sum(len(page.lines) for page in pages):  # else the repeated text is all that the file says
        _set_apart(pages, dropped)
    marks = {id(line) for page in pages for line in _watermarks(page, body_size)}
    for page in pages if marks else ():
        page.turned += [line for line in page.lines if id(line) in marks]
        page.lines = [line for line in page.lines if id(line) not in marks]
    stamps = Counter(
        text for page in pages for text in {line.text for line in page.turned if line.size > 2 * body_size}
    )
    for page in reversed(pages):
        stamps.subtract({line.text for line in page.turned if line.size > 2 * body_size})
        page.turned = [line for line in page.turned if line.size <= 2 * body_size or not stamps[line.text]]


def _set_apart(pages: Sequence[Page], furniture: set[int]) -> None:
    """Keeps the first of each, unless it is a page number or only repeats the text, as a chapter's name does."""
    taken = {page.number: [line for line in page.lines if id(line) in furniture] for page in pages}
    for page in pages:
        page.lines = [line for line in page.lines if id(line) not in furniture]
    texts = Counter(line.text for lines in taken.values() for line in lines)
    known = {line.text.casefold() for page in pages for line in page.lines}
    for page in pages:
        for line in taken[page.number]:
            # What changes from page to page is the page's number.
            text = line.text if texts[line.text] > 1 else _PAGE_MENTION.sub("", line.text).strip(" |·•–—-,")
            key = (text if texts[line.text] > 1 else _NUMBER.sub("", text)).casefold().strip()
            if key and key not in known and not _PAGE_NUMBER.fullmatch(line.text):
                known.add(key)
                page.running.append(replace(line, text=text))


def _watermarks(page: Page, body_size: float) -> Iterator[Line]:
    """Yields the level lines that are printed across others, or are huge and faint."""
    for line in page.lines:
        if (line.faint or line.size > 2 * body_size) and 2 < len(line.text) < 80:
            top, width = line.baseline - 0.7 * line.size, line.x1 - line.x0
            crossed = (
                other
                for other in page.lines
                if top < other.baseline - 0.35 * other.size < line.baseline and other.text != line.text
                if min(other.x1, line.x1) - max(other.x0, line.x0) > 0.5 * min(width, other.x1 - other.x0)
            )
            is_huge = (
                line.faint and line.size > 3 * body_size and len(page.lines) > 5 and line.baseline > page.height / 3
            )
            if is_huge or any(
                other.size < line.size or not other.faint for other in crossed if other.size < 1.2 * line.size
            ):
                yield line


def _edge_rows(page: Page, rows: list[list[Line]], at_top: bool, body_size: float) -> list[_EdgeRow]:
    """The rows, from the edge inward, that would be furniture if they recurred."""
    edge: list[_EdgeRow] = []
    for index, lines in enumerate(rows[:_MAX_ROWS]):
        first, inward = lines[0], rows[index + 1] if index + 1 < len(rows) else []
        text = " ".join(" ".join(line.text for line in lines).split())
        distance = first.baseline if at_top else page.height - first.baseline
        gap = abs(inward[0].baseline - first.baseline) / first.size if inward else page.height
        offset = _page_offset(text, page.number)
        in_margin = distance < _MARGIN * page.height
        # Pages printed from HTML carry their number right under the text, wherever that ends.
        if offset is not None and (in_margin or not at_top):
            certain = in_margin and gap > 2 and (offset == 0 or text.lower().startswith("page "))
            edge.append(_EdgeRow(page.number, lines, [(at_top, offset)], -1 if certain else 0, gap > 1.3, True))
            continue
        if not (in_margin or at_top or index) and gap > 2.5 and len(lines) > 1 and lines[-1].text.isdecimal():
            label = text.removesuffix(lines[-1].text)
            key = (label, _page_offset(lines[-1].text, page.number))
            return [_EdgeRow(page.number, lines, [key], 0, True, False)]
        if not in_margin or _is_table_row(lines, inward, gap) or (not inward and len(lines) == 1 and len(text) > 60):
            break
        keys: list[Hashable] = [(at_top, text)]
        # Large type or a full stop: it is "Chapter 2" or "See Figure 2." that happens to be on page 2.
        if first.size < 1.15 * body_size and inward and not text.endswith("."):
            for number in _NUMBER.finditer(text[:200]):
                if not at_top or not first.bold or "page" in text.lower():
                    keys.append((at_top, text[: number.start()], int(number[0]) - page.number, text[number.end() :]))
            if len(lines) > 1 and gap > 2 and not index:  # a changing section name beside the page number
                ends = lines if at_top or lines[1].x0 - first.x1 > 3 * first.size else lines[1:]  # not a footnote
                offsets = (_page_offset(line.text, page.number) for line in (ends[0], ends[-1]))
                keys += [(at_top, offset) for offset in offsets if offset is not None]
        edge.append(_EdgeRow(page.number, lines, keys, distance, gap > 1.7, False))
    return edge


def _is_running(row: _EdgeRow, sightings: dict[int, float], page_count: int) -> bool:
    nearby = [page for page in range(row.page - _NEARBY, row.page + _NEARBY + 1) if page in sightings]
    if row.is_page_number:
        return row.distance < 0 or len(nearby) > 1
    level = [page for page in nearby if sightings[page] <= 0 or abs(sightings[page] - row.distance) < 6]
    if len(sightings) > page_count / 2:
        return len(level) > 1 or len(sightings) > 4
    # A bold line that tops a few pages is a heading where it first appears.
    is_sentence = row.lines[-1].text.endswith(".") and row.lines[-1].text[-4:-1].islower()
    return len(level) > 2 and not is_sentence and not (row.lines[0].bold and level[0] == row.page)


def _is_table_row(lines: list[Line], inward: list[Line], gap: float) -> bool:
    if sum(bool(FIGURE.fullmatch(line.text)) for line in lines) > 1:
        return True
    return len(lines) > 1 and len(inward) >= len(lines) and gap < 2.6 and (len(lines) > 2 or lines[0].bold or gap < 2)


def _page_offset(text: str, page: int) -> int | None:
    """How far a printed page number is from the page's place in the file; None if the text is not one."""
    if not (match := _PAGE_NUMBER.fullmatch(text)):
        return None
    if match["number"].isdigit():
        return int(match["number"]) - page
    values = [{"i": 1, "v": 5, "x": 10, "l": 50}.get(letter, 1) for letter in match["number"].lower()]
    return sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True)) - page
