"""Runs Tesseract on one picture."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from PIL.Image import Image

from rag_assets.parsing.builder import Rectangle
from rag_assets.parsing.pdf.characters import clean
from rag_assets.parsing.scratch import scratch_folder

FAULTS = (RuntimeError, OSError, ElementTree.ParseError)  # pytesseract's errors and its timeout are among these
PAGE, ONE_BLOCK = 3, 6  # Tesseract's modes of page segmentation

_TIMEOUT = 240
_SIZE_PER_HEIGHT = 1.08  # a font's size, to the distance from its descenders to its ascenders


class Word(NamedTuple):
    """Measured in pixels."""

    text: str
    confidence: float  # from 0 to 100
    box: Rectangle
    baseline: float  # under the word's middle
    size: float
    slope: float  # of its line
    upright: bool  # else it runs up or down the picture


def read_lines(image: Image, languages: str, mode: int = PAGE) -> list[list[Word]]:
    page = ElementTree.fromstring(_run(image, "hocr", languages, f"--psm {mode} -c tessedit_create_hocr=1"))
    lines = (list(_words(line)) for line in page.iterfind(".//{*}p/{*}span"))
    return [line for line in lines if line]


def detect_turn(image: Image) -> tuple[int, float]:
    """The clockwise turn that sets the picture upright, and Tesseract's confidence in it."""
    try:
        report = _run(image, "osd", "osd", "--psm 0").decode()
    except RuntimeError as error:
        if getattr(error, "status", None) != 1:  # 1 is too little text, or no "osd" pack
            raise
        return 0, 0
    found = re.search(r"Rotate: (\d+)\s+Orientation confidence: ([\d.]+)", report)
    return (int(found[1]), float(found[2])) if found else (0, 0)


def _run(image: Image, output: str, languages: str, flags: str) -> bytes:
    from pytesseract.pytesseract import run_tesseract  # loads pandas, which born-digital files can do without

    os.environ["OMP_THREAD_LIMIT"] = "1"  # its own threads make it several times slower
    with scratch_folder() as folder:
        base = folder / "page"
        image.save(f"{base}.pgm")  # compressing a PNG would take a fifth as long as reading it
        run_tesseract(f"{base}.pgm", str(base), "", languages, flags, timeout=_TIMEOUT)
        return Path(f"{base}.{output}").read_bytes()


def _words(line: ElementTree.Element) -> Iterator[Word]:
    shape = _properties(line)
    left, top, right, bottom = shape["bbox"]
    slope, offset = shape.get("baseline", (0, 0))
    size = _SIZE_PER_HEIGHT * max(shape.get("x_size", [bottom - top])[0], 1)
    # A line that runs down the picture is read as vertical writing, with no angle stated.
    upright = "textangle" not in shape and bottom - top < max(right - left, 2 * size)
    for word in line:
        if text := clean("".join(word.itertext())).strip().strip("_"):  # rules read as underscores
            found = _properties(word)
            x0, y0, x1, y1 = found["bbox"]
            baseline = bottom + offset + slope * ((x0 + x1) / 2 - left)
            yield Word(text, found["x_wconf"][0], (x0, y0, x1, y1), baseline, size, slope, upright)


def _properties(element: ElementTree.Element) -> dict[str, list[float]]:
    pairs = re.findall(r"(\w+)((?: -?[\d.]+(?:e[-+]\d+)?)+)", element.get("title", ""))
    return {name: [float(value) for value in values.split()] for name, values in pairs}
