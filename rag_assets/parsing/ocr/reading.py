"""Finds which way up a picture reads, and which of the words that Tesseract saw in it are real."""

import re
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from rag_assets.parsing.ocr.tesseract import ONE_BLOCK, Word, detect_turn, read_lines

VERSION = 1  # raise it when a Reading changes, so that cached ones are not used

_SURE = 75  # a word's confidence
_PLAUSIBLE = 40  # a line's mean confidence, on a page that is known to hold text
_SURE_TURN = 3
_MOST_LABELS = 400  # characters
_CELL = re.compile(r"\d|\w{2}")
_INK = 60  # grey levels away from the paper


class Reading(NamedTuple):
    lines: list[list[Word]]  # on the picture turned upright
    turn: int = 0  # clockwise, in degrees
    doubtful: bool = False  # much that looked like text was left out
    pictorial: bool = False  # it shows more than its words

    @property
    def is_picture(self) -> bool:
        """A photograph or a chart, as against a page of text."""
        return self.pictorial and _length(self.lines) < _MOST_LABELS

    @classmethod
    def from_json(cls, value: list[Any]) -> "Reading":
        return cls([[Word(*word) for word in line] for line in value[0]], *value[1:])


def read_picture(image: Image.Image, languages: str, is_upright: bool = False) -> Reading:
    """Reads a greyscale image, and finds which way up it is unless that is known."""
    if not _ink(image).any():
        return Reading([])
    turn, lines = (0, read_lines(image, languages)) if is_upright else _upright(image, languages)
    image = image.rotate(-turn, expand=True)
    lines = lines or read_lines(image, languages, ONE_BLOCK)  # a word or two do not pass for a page
    is_text = _sure_share(lines) > 0.4 and _sure_length(lines) > 20
    kept = [line for line in lines if _is_real(line, is_text)]
    rest = _without(image, kept)
    left_over = float(_ink(rest).mean())
    if is_text and left_over:
        kept += _missed_cells(rest, kept, languages)
    lost = _length(lines) - _length(kept)
    return Reading(kept, turn, lost > max(60, 0.25 * _length(lines)), left_over > 0.02 or not kept)


def _upright(image: Image.Image, languages: str) -> tuple[int, list[list[Word]]]:
    """Most pages are upright, so the other turns are tried only where the text reads badly."""
    tried = {0: read_lines(image, languages)}
    if _sure_share(tried[0]) < 0.6:
        likely, confidence = detect_turn(image)
        for turn in [likely] if confidence > _SURE_TURN else dict.fromkeys([likely, 90, 270, 180]):
            if turn not in tried:
                tried[turn] = read_lines(image.rotate(-turn, expand=True), languages)
            if _sure_share(tried[turn]) >= 0.6:
                break
    return max(tried.items(), key=lambda trial: _sure_length(trial[1]))


def _is_real(line: list[Word], among_text: bool) -> bool:
    confidence = sum(word.confidence * len(word.text) for word in line) / _length([line])
    letters = max(sum(map(str.isalnum, word.text)) for word in line)
    if among_text:
        return confidence >= (_PLAUSIBLE if letters > 2 else _SURE)
    # Texture and edges read as short words, some of them with confidence.
    return confidence >= _SURE and (letters > 3 or (confidence > 90 and _sure_length([line]) > 2))


def _missed_cells(rest: Image.Image, lines: list[list[Word]], languages: str) -> list[list[Word]]:
    """Tesseract takes a table's short cells for specks. What lies on the rows of other text is read again."""
    words = [line[-1] for line in lines if line[0].upright]
    slope = median(word.slope for word in words) if words else 0

    def level(word: Word) -> float:
        """Where its baseline meets the left edge."""
        return word.baseline - slope * (word.box[0] + word.box[2]) / 2

    rows = Image.new("1", rest.size)
    for word in words:
        middle = level(word) - word.size / 3
        ImageDraw.Draw(rows).line((0, middle, rest.width, middle + slope * rest.width), 1, round(1.4 * word.size))
    rest = Image.composite(rest, Image.new("L", rest.size, _paper(rest)), rows)
    if not _ink(rest).any():
        return []
    missed = []
    for line in read_lines(rest, languages, ONE_BLOCK):
        beside = min(words, key=lambda word: abs(level(word) - level(line[0])))
        missed.append(
            [
                word._replace(size=beside.size, slope=slope)
                for word in line
                if word.confidence >= _SURE and _CELL.search(word.text)
                if abs(level(beside) - level(word)) < 0.4 * beside.size < word.box[3] - word.box[1]
            ]
        )
    return [line for line in missed if line]


def _without(image: Image.Image, lines: list[list[Word]]) -> Image.Image:
    rest, paper = image.copy(), _paper(image)
    draw = ImageDraw.Draw(rest)
    for x0, y0, x1, y1 in (word.box for line in lines for word in line):
        draw.rectangle((x0 - 3, y0 - 3, x1 + 3, y1 + 3), paper)
    return rest


def _paper(image: Image.Image) -> int:
    return int(np.argmax(image.histogram()))


def _ink(image: Image.Image) -> np.ndarray:
    """A fainter threshold applies where nothing is dark, as on a faded page."""
    distance = np.abs(np.asarray(image.reduce(2), np.int16) - _paper(image))
    return np.asarray(distance > (_INK if distance.max() > 2 * _INK else _INK / 3))


def _length(lines: list[list[Word]]) -> int:
    return sum(len(word.text) for line in lines for word in line)


def _sure_length(lines: list[list[Word]]) -> int:
    words = (word for line in lines for word in line if word.upright and word.confidence >= _SURE)
    return sum(len(word.text) for word in words if any(map(str.isalnum, word.text)))


def _sure_share(lines: list[list[Word]]) -> float:
    return _sure_length(lines) / max(_length(lines), 1)
