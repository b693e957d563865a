"""Finds how Word shows each run of text, through its styles, and rewrites the text to say the same."""

from functools import cache
from typing import Any

from docx.oxml.ns import qn

from rag_assets.parsing.inline import (
    BLACK,
    VERTICAL_ALIGNMENTS,
    WHITE,
    Colour,
    Look,
    Run,
    as_shown,
    blends_in,
    hex_colour,
    looks_in,
    unseen,
)

_VALUE, _FILL, _SHADING, _PARAGRAPH, _TEXT = map(qn, ("w:val", "w:fill", "w:shd", "w:p", "w:t"))
_OFF = ("0", "false", "off")
_HIGHLIGHTS = {"black": BLACK, "white": WHITE}
_DEEPEST_STYLE = 20
_LEAST_SHIFT = 5
Properties = dict[str, Any]  # each property's element, by its tag


class Looks:
    def __init__(self, source: Any) -> None:
        self.seen: set[str] = set()
        self._styles = {style.get(qn("w:styleId")): style for style in source.styles.element.iterfind(qn("w:style"))}
        self._of_style = cache(self._style_properties)
        # White text may lie on a coloured page, or on a shape behind the text.
        backdrops = "w:background | .//wp:anchor[@behindDoc='1'] | .//w:pict//*[contains(@style, 'z-index:-')]"
        self._page = None if source.element.xpath(backdrops) else WHITE

    def rewrite(self, root: Any) -> None:
        for paragraph in root.iter(_PARAGRAPH):
            nodes = [node for node in paragraph.iter(_TEXT) if next(node.iterancestors(_PARAGRAPH)) is paragraph]
            style = _value(paragraph.find(f"{qn('w:pPr')}/{qn('w:pStyle')}"))
            runs = [Run(node.text or "", self._look(node.getparent(), paragraph, style)) for node in nodes]
            if any(run.look != "plain" or run.text.endswith("] ") for run in runs):
                self.seen |= looks_in(runs)
                for node, text in zip(nodes, as_shown(runs), strict=True):
                    node.text = text

    def _look(self, run: Any, paragraph: Any, paragraph_style: str | None) -> Look:
        own = _children(run.find(qn("w:rPr")))
        found = self._of_style(paragraph_style) | self._of_style(_value(own.get(qn("w:rStyle")))) | own
        if _is_on(found.get(qn("w:vanish"))):
            return "hidden"
        if _is_on(found.get(qn("w:strike"))) or _is_on(found.get(qn("w:dstrike"))):
            return "struck"
        ink, highlight = hex_colour(_value(found.get(qn("w:color")))), _value(found.get(qn("w:highlight")))
        if highlight not in (None, "none"):
            if blends_in(ink or BLACK, _HIGHLIGHTS.get(highlight or "")):
                return unseen(ink or BLACK)
        elif ink and blends_in(ink, self._paper(found, paragraph, paragraph_style)):  # automatic ink always contrasts
            return unseen(ink)
        shift = float((_value(found.get(qn("w:position"))) or "0").rstrip("ptcmin"))  # in half points
        shifted: Look = "raised" if shift >= _LEAST_SHIFT else "lowered" if shift <= -_LEAST_SHIFT else "plain"
        return VERTICAL_ALIGNMENTS.get(_value(found.get(qn("w:vertAlign"))), shifted)

    def _paper(self, run: Properties, paragraph: Any, style: str | None) -> Colour | None:
        """Returns the colour behind a run, or None where it is not known."""
        holders = [paragraph, *paragraph.iterancestors(qn("w:tc"), qn("w:tbl"), qn("w:txbxContent"))]
        shades = [run.get(_SHADING), *(holder.find(f"*/{_SHADING}") for holder in holders)]
        shades.insert(2, self._of_style(style, "w:pPr").get(_SHADING))
        for shade in (shade for shade in shades if shade is not None and _value(shade) != "nil"):
            if _value(shade) not in (None, "clear"):  # a pattern
                return None
            if colour := hex_colour(shade.get(_FILL)):
                return colour
        is_body = paragraph.getroottree().getroot().tag == qn("w:document")
        return self._page if is_body and len(holders) == 1 else None  # a table's style or a box may have a fill

    def _style_properties(self, name: str | None, kind: str = "w:rPr") -> Properties:
        found: Properties = {}
        for _ in range(_DEEPEST_STYLE):
            if (style := self._styles.get(name)) is None:
                break
            found, name = _children(style.find(qn(kind))) | found, _value(style.find(qn("w:basedOn")))
        return found


def _children(element: Any) -> Properties:
    return {} if element is None else {child.tag: child for child in element}


def _value(element: Any) -> str | None:
    return None if element is None else element.get(_VALUE)


def _is_on(element: Any) -> bool:
    return element is not None and element.get(_VALUE) not in _OFF
