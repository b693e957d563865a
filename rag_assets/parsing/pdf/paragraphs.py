"""Groups rows into paragraphs, lists and code, and rejoins the paragraphs that a page or a column cut."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import Literal

from rag_assets.parsing.pdf.characters import BULLETS, SOFT_HYPHEN, ends_sentence, is_right_to_left
from rag_assets.parsing.pdf.page import Line
from rag_assets.parsing.pdf.rows import LIST_MARKER, Row
from rag_assets.parsing.pdf.tables import Table

CAPTION = re.compile(r"(?:Table|Figure|Fig\.|Chart|Listing|Abbildung|Tabelle) ?[A-Z]?\d", re.IGNORECASE)

_MAX_INTERRUPTIONS = 8  # footnotes, captions and tables between the two halves of a sentence


@dataclass(slots=True)
class Section:
    """The rows of one block."""

    kind: Literal["heading", "paragraph", "code", "table", "aside"]
    rows: list[Row]
    level: int = 0
    breaks: set[int] = field(default_factory=set)  # the rows that start on a new line
    runs_on: bool = False  # its last row reaches the edge of the column
    opens_region: bool = False
    table: Table | None = None

    @property
    def text(self) -> str:
        return " ".join(row.line.text for row in self.rows)


@dataclass(frozen=True, slots=True)
class Measure:
    """How the text of a region is set."""

    left: float
    right: float
    leading: float  # between baselines, in font sizes

    @classmethod
    def of(cls, rows: list[Row]) -> "Measure":
        lines = [row.line for row in rows]
        wraps = [(b.baseline - a.baseline) / b.size for a, b in pairwise(lines) if _is_mid_sentence(a, b)]
        leading = min(max(median(wraps), 1.1), 2.5) if wraps else 1.35
        return cls(min(line.x0 for line in lines), max(line.x1 for line in lines), leading)

    def is_filled(self, line: Line, following: str = "") -> bool:
        """Whether the line ended for lack of room."""
        room = line.x0 - self.left if is_right_to_left(line.text) else self.right - line.x1
        word = 0.6 * line.size * min(len(following.partition(" ")[0]) + 1, 20)
        return room < word + 0.1 * (self.right - self.left) and line.x1 - line.x0 > 8 * line.size


def group_rows(rows: list[Row], measure: Measure, detect_code: bool) -> list[Section]:
    sections: list[Section] = []
    for row in rows:
        is_code = detect_code and row.line.monospaced
        last = sections[-1] if sections else None
        joint = _joint(last, row, is_code, measure) if last else None
        if last is None or joint is None:
            last = Section("heading" if row.level else "code" if is_code else "paragraph", [], row.level)
            sections.append(last)
        elif joint == "\n":
            last.breaks.add(len(last.rows))
        last.rows.append(row)
        last.runs_on = measure.is_filled(row.line) and not row.has_leader
    return sections


def rejoin(sections: list[Section]) -> list[Section]:
    """Whatever stood between the halves of a sentence comes after the paragraph."""
    whole: list[Section] = []
    since_break = 0
    for section in sections:
        since_break = 0 if section.opens_region else since_break + 1
        start = _first_half(whole, section, since_break) if since_break < _MAX_INTERRUPTIONS else None
        if start:
            start.breaks.update(len(start.rows) + index for index in section.breaks)
            start.rows += section.rows
            start.runs_on = section.runs_on
            since_break = _MAX_INTERRUPTIONS
        else:
            whole.append(section)
    return whole


def _first_half(earlier: list[Section], section: Section, since_break: int) -> Section | None:
    first = section.rows[0]
    if section.kind != "paragraph" or first.has_leader or LIST_MARKER.match(first.line.text):
        return None
    for distance, candidate in enumerate(reversed(earlier[-_MAX_INTERRUPTIONS:])):
        last = candidate.rows[-1].line
        if candidate.kind in ("heading", "code") or first.line.page - last.page > 1:
            return None
        is_float = candidate.kind != "paragraph" or (distance and CAPTION.match(candidate.rows[0].line.text))
        if is_float or last.size < 0.93 * first.line.size or CAPTION.match(candidate.rows[0].line.text):
            continue
        if distance < since_break or ends_sentence(last.text) or last.size > 1.07 * first.line.size:
            return None
        if first.line.text[0].islower():
            return candidate if candidate.runs_on or (distance == 0 and not candidate.rows[-1].has_leader) else None
        is_likely = candidate.runs_on and not since_break and last.bold == first.line.bold
        is_cut_by_table = distance and any(other.kind == "table" for other in earlier[-distance:])
        return candidate if is_likely and not is_cut_by_table and not CAPTION.match(first.line.text) else None
    return None


def _joint(section: Section, row: Row, is_code: bool, measure: Measure) -> str | None:
    """A space where the row continues a line, a line break where it continues the block, and else None."""
    above, line = section.rows[-1].line, row.line
    if row.level or section.level:
        return " " if row.continues_heading else None
    gap = (line.baseline - above.baseline) / max(line.size, above.size)
    close = gap < 1.14 * measure.leading + 0.03
    if section.kind == "code":
        return "\n" if is_code and gap < 2.7 else None
    if section.rows[-1].has_leader:
        return "\n" if gap < 2.6 and (row.has_leader or close) else None
    filled = measure.is_filled(above, line.text)
    unfinished = filled and not ends_sentence(above.text)
    if is_code:
        return " " if close and unfinished else None
    if LIST_MARKER.match(line.text) and (line.text[0] in BULLETS or not (unfinished and close) or section.breaks):
        in_list = LIST_MARKER.match(section.rows[max(section.breaks, default=0)].line.text)
        return "\n" if (close or (in_list and gap < 2.2)) and not (line.bold or above.bold) else None
    if abs(line.size - above.size) > 0.12 * line.size:
        return " " if close and unfinished and line.text[0].islower() else None
    if _is_mid_sentence(above, line) and (filled or above.bold == line.bold) and (close or (filled and gap < 1.75)):
        return " "
    if not close and not (line.bold and above.bold and gap < 1.45):
        return None
    if above.bold != line.bold:
        return " " if unfinished and (above.bold or not row.line.text.istitle()) and len(above.text) > 50 else None
    if ends_sentence(above.text):
        is_indented = 0.8 * line.size < line.x0 - above.x0 < 5 * line.size and len(section.rows) > 1
        if is_indented and len(section.rows) - 1 not in section.breaks:
            return None
        return " " if filled else "\n"
    is_short = above.x1 - above.x0 < 0.6 * (measure.right - measure.left) and not filled
    return "\n" if is_short and not above.text.endswith(("-", ",", SOFT_HYPHEN)) else " "


def _is_mid_sentence(above: Line, line: Line) -> bool:
    starts_low = line.text[0].islower() or (line.text[0].isalpha() and not line.text[0].isupper())
    return starts_low and len(above.text) > 15 and not line.monospaced and not ends_sentence(above.text)
