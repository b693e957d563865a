"""Finds the text that a slide does not show: switched off, beside the slide, covered, or in the colour behind it."""

from collections.abc import Iterator
from typing import Any

from rag_assets.parsing.builder import Rectangle

_PAPER = ("bg1", "FFFFFF")
_OPAQUE_RECTANGLE = (
    "self::p:sp/p:spPr[a:prstGeom/@prst='rect'][a:solidFill[not(.//a:alpha)] or "
    "(not(a:noFill or a:solidFill or a:gradFill) and ../p:style/a:fillRef/@idx > 0)][not(a:xfrm/@rot)]"
)
_FILLED = "p:spPr[a:solidFill or a:gradFill or a:blipFill or a:pattFill] | p:style/a:fillRef[@idx > 0]"
_MOST_SHAPES = 500  # that are compared with one another


def unseen_runs(slide: Any, width: int, height: int) -> Iterator[Any]:
    yield from slide.element.xpath(".//*[*/p:cNvPr[@hidden='1' or @hidden='true']]//a:r")
    shapes = [(shape.element, box) for shape in list(slide.shapes)[:_MOST_SHAPES] if (box := _box(shape))]
    # What is animated may be uncovered during the talk.
    is_still = not slide.element.xpath("p:timing//p:spTgt")
    covers = [(at, box) for at, (shape, box) in enumerate(shapes) if is_still and shape.xpath(_OPAQUE_RECTANGLE)]
    for at, (shape, box) in enumerate(shapes):
        is_covered = any(later > at and _holds(cover, box) for later, cover in covers)
        if is_covered or (is_still and not _overlap(box, (0, 0, width, height))):
            yield from shape.xpath(".//a:r")
        elif pale := [run for name in _PAPER for run in shape.xpath(_runs_in(name))]:
            under = [other for _, other in shapes[:at]]
            if not shape.xpath(_FILLED) and not shape.xpath(".//p:ph") and _is_bare(slide, box, under):
                yield from pale


def _runs_in(colour: str) -> str:
    return f"p:txBody//a:r[a:rPr/a:solidFill/*[@val='{colour}'][not(*)]]"


def _is_bare(slide: Any, box: Rectangle, under: list[Rectangle]) -> bool:
    """Returns whether nothing but a white background lies behind that part of the slide."""
    layout = slide.slide_layout
    sheets = [slide, layout, layout.slide_master]
    art = (_box(shape) for sheet in sheets[1:] for shape in sheet.shapes if not shape.is_placeholder)
    backgrounds = [one for sheet in sheets for one in sheet.element.xpath("p:cSld/p:bg")]
    colours = [node.get("val") for one in backgrounds[:1] for node in one.iter("{*}schemeClr", "{*}srgbClr", "{*}blip")]
    is_white = all(colour in _PAPER for colour in colours) and sheets[2].element.xpath("p:clrMap[@bg1='lt1']")
    return bool(is_white) and not any(other is None or _overlap(box, other) for other in (*under, *art))


def _box(shape: Any) -> Rectangle | None:
    if None in (shape.left, shape.top, shape.width, shape.height):
        return None
    return shape.left, shape.top, shape.left + shape.width, shape.top + shape.height


def _overlap(one: Rectangle, other: Rectangle) -> bool:
    return one[0] <= other[2] and other[0] <= one[2] and one[1] <= other[3] and other[1] <= one[3]


def _holds(outer: Rectangle, inner: Rectangle) -> bool:
    has_area = inner[0] < inner[2] and inner[1] < inner[3]  # else its text runs out of it
    return has_area and outer[0] <= inner[0] and outer[1] <= inner[1] and inner[2] <= outer[2] and inner[3] <= outer[3]
