"""Gets from MuPDF the lines of text that a page shows, and the shapes that are drawn with them."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pymupdf

from rag_assets.parsing.builder import Rectangle
from rag_assets.parsing.pdf.characters import RIGHT_TO_LEFT, UNSPACED_SCRIPT
from rag_assets.parsing.pdf.directions import Drawn, in_columns, in_reading_order
from rag_assets.parsing.pdf.page import enclosing
from rag_assets.parsing.pdf.rendering import is_too_large
from rag_assets.parsing.pdf.shapes import Boxes, Shapes
from rag_assets.parsing.pdf.visibility import Visibility

_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP | pymupdf.TEXT_COLLECT_VECTORS
_TEXT, _VECTOR = 0, 3


class Shown(NamedTuple):
    """Positions are on the page before it is turned for display."""

    lines: list[Drawn]
    rules: Boxes
    images: list[Rectangle]
    left_out: set[str]  # the looks of the text that is not among the lines


class _Layer:
    def __init__(self, source: pymupdf.Page, flags: int, overlays: list[Rectangle]) -> None:
        self.text = source.get_textpage(flags=flags)
        blocks = self.text.extractDICT()["blocks"]
        self.lines = _lines(blocks)
        self.spans = spans = [span for line in self.lines for span in line["spans"]]
        self.shapes = Shapes.of([block for block in blocks if block["type"] == _VECTOR])

        def draw(zoom: float) -> pymupdf.Pixmap:
            return source.get_pixmap(matrix=source.derotation_matrix * pymupdf.Matrix(zoom, zoom))

        self.visibility = Visibility(spans, self.shapes, np.array(overlays).reshape(-1, 4), draw, abs(source.rect))
        self.doubtful = {at for at in self.visibility.doubtful() if spans[at]["text"].strip()} if spans else set()


def shown_on(source: pymupdf.Page) -> Shown:
    images, overlays = _images(source) if source.get_images() else ([], [])
    layer = _Layer(source, _FLAGS | pymupdf.TEXT_LAZY_VECTORS, overlays)
    lines, spans, visibility, doubtful = layer.lines, layer.spans, layer.visibility, layer.doubtful
    # So as not to cut a line, MuPDF puts off the shapes that are drawn within it, and then shading seems to cover it.
    if doubtful and ((images and is_too_large(source)) or not _Layer(source, _FLAGS, overlays).doubtful):
        doubtful = set()
    alphabet = "".join(set("".join([span["text"] for span in spans])))
    left_out: set[str] = set()
    if doubtful or RIGHT_TO_LEFT.search(alphabet):
        detailed = (span for line in _lines(layer.text.extractRAWDICT()["blocks"]) for span in line["spans"])
        for span, same in zip(spans, detailed, strict=True):
            span["chars"] = same["chars"]
        for span, looks in ((spans[at], visibility.looks(at, spans[at]["chars"])) for at in doubtful):
            if set(looks) != {"plain"}:
                span["looks"] = looks
                left_out |= {look for look, one in zip(looks, span["chars"], strict=True) if one["c"].isalnum()}
        lines = [part for line in lines for part in _shown_parts(line)]
        lines = in_reading_order(lines) if RIGHT_TO_LEFT.search(alphabet) else lines
    return Shown(
        in_columns(lines) if UNSPACED_SCRIPT.search(alphabet) else lines, layer.shapes.rules(), images, left_out
    )


def _images(source: pymupdf.Page) -> tuple[list[Rectangle], list[Rectangle]]:
    """Returns where the page's images are, and those of them that are drawn over text."""
    images, overlays, texts = [], [], list[Rectangle]()
    for kind, box in source.get_bboxlog():
        if kind.endswith("text"):
            texts.append(box)
        elif kind in ("fill-image", "fill-imgmask"):
            images.append(box)
            x0, y0, x1, y1 = box
            overlays += [box] * any(x0 < one[2] and one[0] < x1 and y0 < one[3] and one[1] < y1 for one in texts)
    return images, overlays


def _lines(blocks: list[Drawn]) -> list[Drawn]:
    lines: list[Drawn] = []
    for block in (block for block in blocks if block["type"] == _TEXT):
        for line in block["lines"]:
            order, is_level = block["number"], line["dir"][0] > 0.99
            for span in line["spans"]:
                span["order"], span["is_level"] = order, is_level
            lines += _without_stamp(line) if len(line["spans"]) > 1 else [line] * len(line["spans"])
    return lines


def _without_stamp(line: Drawn) -> list[Drawn]:
    """Parts a line from a watermark that MuPDF has joined to its end."""
    *text, before, last = line["spans"]
    if last["size"] > 2.5 * before["size"] and last["bbox"][2] - last["bbox"][0] > 1.5 * last["size"]:
        return [line | {"spans": [*text, before]}, line | {"spans": [last]}]
    return [line]


def _shown_parts(line: Drawn) -> Iterator[Drawn]:
    """Yields the line with its looks, cut where text is hidden, since a correction may be printed there."""
    spans: list[Drawn] = []
    for span in line["spans"]:
        if "looks" not in span:
            spans.append(span)
            continue
        for look, group in groupby(zip(span["looks"], span["chars"], strict=True), lambda pair: pair[0]):
            characters = [one for _, one in group]
            text = "".join(one["c"] for one in characters)
            if look != "hidden":
                place = {"bbox": enclosing(*(one["bbox"] for one in characters)), "origin": characters[0]["origin"]}
                own = {"chars": characters} if look == "plain" else {"chars": [], "look": look}
                spans.append(span | {"text": text} | place | own)
            elif spans:
                yield line | {"spans": spans}
                spans = []
    if spans:
        yield line | {"spans": spans}
