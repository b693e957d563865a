"""Reads the text in pictures that are pasted into a document, and passes over photographs, logos and icons."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

import numpy as np
from PIL import ImageOps
from PIL.Image import Image

from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.image_frames import Frames, legible
from rag_assets.parsing.ocr.pages import Picture, read_scans
from rag_assets.parsing.ocr.positions import positioned
from rag_assets.parsing.ocr.tesseract import Word
from rag_assets.parsing.pdf.layout import write_pages
from rag_runtime.document import ParsedDocument

SMALLEST = (20, 160)  # its shorter and its longer side, in pixels
FEWEST_WORDS = 3  # a logo has a name, or two
_MOST_BARE_FIGURES = 4
_WORD = re.compile(r"[^\W\d_]{3}")
_SURE = 80  # a line's mean confidence; the marks of a chart or an icon read as words with less
_PAPER_SHARE = 0.4  # of the pixels, in the three commonest shades of sixteen
_LEVEL_SHARE = 0.45  # of the pixels, which are like the one beside them


def is_large_enough(width: float, height: float) -> bool:
    return min(width, height) >= SMALLEST[0] and max(width, height) >= SMALLEST[1]


def may_hold_text(image: Image) -> bool:
    """Returns whether a greyscale picture has sharp marks on a level ground, as a screen or a sheet of paper has."""
    values = np.asarray(image.reduce(max(1, max(image.size) // 1200)), np.int16)
    steps = np.abs(np.diff(values))
    shades = np.sort(np.bincount(values.ravel() // 16))
    is_level = shades[-3:].sum() > _PAPER_SHARE * values.size and (steps <= 2).sum() > _LEVEL_SHARE * values.size
    return bool(is_level and (steps > 40).sum() > 100)


def read_screenshots(
    builder: DocumentBuilder,
    options: ParseOptions,
    numbers: Sequence[int],
    render: Callable[[int], Image | None],
    named: Callable[[Collection[int]], str],
) -> dict[int, ParsedDocument]:
    """Returns the text of each of those pictures that has more than a logo would."""

    def picture(number: int) -> Picture | None:
        if (image := render(number)) is None:
            return None
        is_dark = np.argmax(image.histogram()) < 110
        return Picture(*legible(ImageOps.invert(image) if is_dark else image))

    found = {}
    for scan in read_scans(builder, options, numbers, picture, named):
        reading = scan.reading._replace(lines=[line for line in scan.reading.lines if _is_sure(line)])
        words = [word for line in reading.lines for word in line if any(map(str.isalnum, word.text))]
        if len(words) >= FEWEST_WORDS:
            write_pages(own := DocumentBuilder(), [positioned(reading, 1, scan.pixels, scan.zoom)])
            document = own.build()
            # Large type in a picture does not head the text below the picture.
            blocks = [one._replace(kind="paragraph", level=0) if one.level else one for one in document.blocks]
            # Many figures with no word among them are the marks along a chart's axes.
            bare = [one for one in blocks if one.kind == "paragraph" and not _WORD.search(document.text, *one[:2])]
            if sum(len(document.text[one.start : one.end].split()) for one in bare) > _MOST_BARE_FIGURES:
                blocks = [one for one in blocks if one not in bare]
            found[scan.number] = ParsedDocument(document.text, blocks=blocks)
    return found


def read_picture_files(
    builder: DocumentBuilder, options: ParseOptions, files: Sequence[bytes]
) -> dict[int, ParsedDocument]:
    """Returns the text of pictures that are stored as image files, by their places in the list."""

    def render(number: int) -> Image | None:
        with suppress(UnreadableFileError):  # a drawing, such as SVG or EMF
            image = Frames(files[number]).page(1, "L")[0]
            return image if is_large_enough(*image.size) and may_hold_text(image) else None
        return None

    numbers = [number for number in range(len(files)) if render(number)]
    return read_screenshots(builder, options, numbers, render, lambda some: f"{len(some)} of its pictures")


def _is_sure(line: list[Word]) -> bool:
    return sum(word.confidence * len(word.text) for word in line) >= _SURE * sum(len(word.text) for word in line)
