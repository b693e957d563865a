"""Puts into reading order the scripts that do not run from left to right: Arabic, Hebrew, and columns of Japanese."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from rag_assets.parsing.pdf.characters import RIGHT_TO_LEFT, UNSPACED_SCRIPT

Drawn = dict[str, Any]  # a line, a span or a character, as MuPDF gives them

DOWN = (0.0, 1.0)
_BRACKETS = str.maketrans("()[]{}«»", ")(][}{»«")
# A line's characters are written as their classes. These are the runs that go against its direction: in a line
# from right to left, once it is reversed, Latin words with the numbers after them, and numbers by themselves.
_LEFT_TO_RIGHT = re.compile(r"[LD][LDT,N]*L|L|T?D(?:,?D)*T?")
_RIGHT_TO_LEFT = re.compile(r"R(?:[RDT,N]*R)?")
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "D", "AN": "D", "ET": "T", "CS": ",", "ES": ","}
_VERTICAL_FORMS = re.compile("[\ufe10-\ufe48]")
_FEWEST_IN_COLUMN = 3


def in_reading_order(lines: Sequence[Drawn]) -> list[Drawn]:
    """Joins the level lines on each baseline that has right-to-left script, and orders their characters by place."""
    rows: dict[int, list[Drawn]] = {}
    level = sorted((line for line in lines if line["dir"][0] > 0.99 or line["dir"][0] < -0.99), key=_baseline)
    row: list[Drawn] = []
    for line in level:
        if row and _baseline(line) - _baseline(row[0]) > 0.3 * line["spans"][0]["size"]:
            row = []
        row.append(line)
        rows[id(line)] = row
    ordered = []
    for line in lines:
        row = rows.get(id(line), [])
        if not any(RIGHT_TO_LEFT.search(span["text"]) for one in row for span in one["spans"]):
            ordered.append(line)
        elif line is row[0]:
            ordered += _reordered(row)
    return ordered


def in_columns(lines: Sequence[Drawn]) -> list[Drawn]:
    """Joins single characters that are set one under another into lines that run down the page."""
    runs = [[line] for line in lines[:1]]
    for above, line in pairwise(lines):
        runs[-1].append(line) if _is_below(above, line) else runs.append([line])
    texts = ["".join(span["text"] for line in run for span in line["spans"]) for run in runs]
    is_script = [2 * len(UNSPACED_SCRIPT.findall(text)) > len(text) for text in texts]
    columns = [len(run) >= _FEWEST_IN_COLUMN and script for run, script in zip(runs, is_script, strict=True)]
    is_vertical = 2 * sum(len(text) for text, column in zip(texts, columns, strict=True) if column) > sum(
        map(len, texts)
    )
    joined = []
    for run, text, script, column in zip(runs, texts, is_script, columns, strict=True):
        if column or (is_vertical and script and len(text) <= 2):
            x0s, y0s, x1s, y1s = zip(*(span["bbox"] for line in run for span in line["spans"]), strict=True)
            box = (x0s[0], min(y0s), x1s[0], max(y1s))
            text = _VERTICAL_FORMS.sub(lambda form: unicodedata.normalize("NFKC", form[0]), text)
            span = run[0]["spans"][0] | {"text": text, "bbox": box, "origin": box[:2]}
            run = [{"dir": DOWN, "spans": [span]}]
        joined += run
    return joined


def _is_below(above: Drawn, line: Drawn) -> bool:
    one, other = above["spans"][0], line["spans"][0]
    size, is_turned = one["size"], DOWN in (above["dir"], line["dir"])
    is_narrow = all(each["spans"][-1]["bbox"][2] - each["spans"][0]["bbox"][0] < 1.5 * size for each in (above, line))
    step = other["bbox"][1] - (above["spans"][-1]["bbox"][3] - size if is_turned else one["bbox"][1])
    return bool(is_narrow and abs(other["bbox"][0] - one["bbox"][0]) < 0.8 * size and 0.2 * size < step < 1.7 * size)


def _baseline(line: Drawn) -> float:
    return float(max(line["spans"], key=lambda span: span["size"])["origin"][1])


def _reordered(row: list[Drawn]) -> Iterator[Drawn]:
    glyphs = sorted((glyph for line in row for glyph in _glyphs(line)), key=lambda glyph: glyph[0] + glyph[1])
    cells: list[list[tuple[float, float, str, Drawn]]] = [[]]
    for glyph in (glyph for glyph in glyphs if glyph[2].strip()):
        gap = (glyph[0] - cells[-1][-1][1]) / glyph[3]["size"] if cells[-1] else 0
        if gap > 1.2:
            cells.append([])
        elif gap > 0.17:
            cells[-1].append((glyph[0], glyph[0], " ", glyph[3]))
        cells[-1].append(glyph)
    for cell in filter(None, cells):
        span = max((glyph[3] for glyph in cell), key=lambda span: span["size"])
        box = (cell[0][0], span["bbox"][1], cell[-1][1], span["bbox"][3])
        yield {"dir": (1.0, 0.0), "spans": [span | {"text": _logical([glyph[2] for glyph in cell]), "bbox": box}]}


def _glyphs(line: Drawn) -> Iterator[tuple[float, float, str, Drawn]]:
    """Yields each glyph's left and right edges, letters and span. A ligature's further letters have no width."""
    characters = [(one, span) for span in line["spans"] for one in span["chars"]]
    glyphs = [[*one["bbox"][::2], one["c"], span] for one, span in characters if _has_width(one)]
    for one, _ in characters if glyphs else ():
        if not _has_width(one):
            x, is_mark = one["bbox"][0], unicodedata.combining(one["c"][0])
            owner = min(glyphs, key=lambda glyph: abs(x - ((glyph[0] + glyph[1]) / 2 if is_mark else glyph[1])))
            owner[2] = owner[2] + one["c"] if is_mark else owner[2][0] + one["c"] + owner[2][1:]
    yield from map(tuple, glyphs)


def _has_width(character: Drawn) -> bool:
    return bool(character["bbox"][2] - character["bbox"][0] > 0.01) and not unicodedata.combining(character["c"][0])


def _logical(visual: list[str]) -> str:
    """Takes glyphs from left to right."""
    classes = "".join(_CLASSES.get(unicodedata.bidirectional(glyph[0]), "N") for glyph in visual)
    if is_reversed := classes.count("R") >= classes.count("L"):
        visual, classes = visual[::-1], classes[::-1]
    for run in (_LEFT_TO_RIGHT if is_reversed else _RIGHT_TO_LEFT).finditer(classes):
        visual[run.start() : run.end()] = visual[run.start() : run.end()][::-1]
    text = "".join(visual)
    # Some programs give a mirrored bracket the character that it looks like, and others the one that it stands for.
    return text.translate(_BRACKETS) if re.match(r"[^()]*\)[^()]*\(", text) else text
