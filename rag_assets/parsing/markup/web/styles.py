"""Works out, from a page's own style sheets and attributes, how each element's text looks."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import cssselect2
import tinycss2
from tinycss2.color3 import parse_color

from rag_assets.parsing.inline import BLACK, WHITE, Colour, Look, blends_in, unseen

Declarations = dict[str, str]

_ALIASES = {
    "background-color": "background",
    "text-decoration-line": "text-decoration",
    "list-style-type": "list-style",
}
_PROPERTIES = re.compile(
    "display|visibility|opacity|font(-size)?|color|background(-color|-image)?|position|left|top|text-indent|vertical-align"
    "|text-decoration(-line)?|list-style(-type)?|animation(-name)?|transition"
)
_TAG_LOOKS: dict[str, Look] = {"s": "struck", "strike": "struck", "del": "struck", "sup": "raised", "sub": "lowered"}
_ALIGNMENTS: dict[str, Look] = {"super": "raised", "sub": "lowered"}
_ZERO = re.compile(r"0*\.?0+[a-z%]*")
_WINDOW = 1280  # pixels
_WIDTH = re.compile(
    r"\( ?(?:(?P<least>min-)|max-)?width ?(?::|(?P<above>>)=?|<=?) ?(?P<number>\d+(?:\.\d+)?)(?P<unit>px|r?em) ?\)"
)
_FAR_LEFT = re.compile(r"-\d{4,}px|-\d{3,}r?em")


class Style(NamedTuple):
    """Holds what an element's children inherit."""

    look: Look = "plain"
    ink: Colour | None = BLACK  # None where it is not known
    paper: Colour | None = WHITE
    is_invisible: bool = False  # unlike with `look`, a child can be visible again
    is_sizeless: bool = False
    spaces_out: bool = False  # its children are each a box, even if they are inline

    @property
    def text_look(self) -> Look:
        if self.is_invisible or self.is_sizeless:
            return "hidden"
        return unseen(self.paper) if self.paper and blends_in(self.ink, self.paper) else self.look


class StyleSheets:
    def __init__(self, root: Any) -> None:
        self._matcher = cssselect2.Matcher()
        self._has_rules = False
        sheets = [sheet.text or "" for sheet in root.iter("style") if _is_for_screens(sheet.get("media", ""))]
        # A sheet that is not in the file may give any element any colour.
        self._is_partial = bool(root.xpath("//link[contains(@rel, 'stylesheet')]")) or "@import" in "".join(sheets)
        for sheet in sheets:
            for selectors, declared in _rules(tinycss2.parse_stylesheet(sheet, True, True)):
                with suppress(cssselect2.SelectorError):
                    for selector in cssselect2.compile_selector_list(selectors):
                        self._matcher.add_selector(selector, declared)
                        self._has_rules = True

    def declared(self, element: cssselect2.ElementWrapper) -> Declarations:
        """Returns the properties that apply to the element itself, by the cascade."""
        node = element.etree_element
        stated = {"color": node.get("color") or node.get("text"), "background": node.get("bgcolor")}
        stated |= {"background-image": node.get("background"), "display": "none" if "hidden" in node.attrib else None}
        matches = self._matcher.match(element) if self._has_rules else []
        layers = [declared for _, _, pseudo, declared in matches if not pseudo]
        if any(name.startswith("background") for match in matches if match[2] for name, _, _ in match[3]):
            stated["background-image"] = "of ::before or ::after"
        stated["font-size"] = node.get("size") if node.tag == "font" else None
        layers += [_declarations(node.get("style"))] if "style" in node.attrib else []
        found = {name: value for name, value in stated.items() if value}
        for importance in (False, True):
            found |= {name: value for layer in layers for name, value, weight in layer if weight == importance}
        return found

    def inherited(self, tag: str, declared: Declarations, parent: Style) -> Style:
        """Returns the element's style, given its parent's."""
        look = _ALIGNMENTS.get(declared.get("vertical-align", "")) or _TAG_LOOKS.get(tag, parent.look)
        if declared.get("position") == "relative" and declared.get("top", "").startswith("-") and tag == "span":
            look = "raised"
        if "line-through" in declared.get("text-decoration", "") or parent.look == "struck":
            look = "struck"
        # Pages often hide their whole body until a script has run.
        is_page = tag in ("html", "body")
        ink, paper = (None, None) if self._is_partial else (parent.ink, parent.paper)
        if "color" in declared or tag == "a":
            ink = _colour(declared.get("color", ""), ink if "color" in declared else None)
        if (
            declared.get("position") in ("absolute", "fixed", "relative") or "background-image" in declared
        ):  # on a picture
            paper = None
        if "background" in declared and "background-image" not in declared:
            paper = _colour(declared["background"], paper)
        visibility, size = declared.get("visibility"), declared.get("font-size") or declared.get("font")
        is_invisible = visibility in ("hidden", "collapse") if visibility else parent.is_invisible
        is_sizeless = bool(_ZERO.fullmatch(size)) if size else parent.is_sizeless
        if parent.look == "hidden" or (not is_page and _is_removed(declared)):
            look = "hidden"
        return Style(
            look, ink, paper, is_invisible and not is_page, is_sizeless, declared.get("display") in ("flex", "grid")
        )


def _is_removed(declared: Declarations) -> bool:
    fades_in = any(name.startswith(("animation", "transition")) for name in declared)
    is_clear = _ZERO.fullmatch(declared.get("opacity", "")) and not fades_in
    is_aside = any(_FAR_LEFT.fullmatch(declared.get(name, "")) for name in ("left", "text-indent"))
    return declared.get("display") == "none" or bool(is_clear) or is_aside


def _colour(value: str, behind: Colour | None) -> Colour | None:
    if value in ("transparent", "none", "inherit"):
        return behind
    found = parse_color(value)
    if found is None or isinstance(found, str) or found.alpha < 1:
        return None
    return round(255 * found.red), round(255 * found.green), round(255 * found.blue)


def _is_for_screens(media: str) -> bool:
    """Returns whether a media query holds in a wide window."""
    return any(all(map(_holds, re.split(r"\band\b", query))) for query in media.lower().split(","))


def _holds(condition: str) -> bool:
    if not (found := _WIDTH.fullmatch(condition := condition.strip())):
        return condition.removeprefix("only ") in ("", "all", "screen")
    limit = float(found["number"]) * (1 if found["unit"] == "px" else 16)
    return limit <= _WINDOW if found["least"] or found["above"] else limit >= _WINDOW


def _rules(nodes: list[Any]) -> Iterator[tuple[Any, list[tuple[str, str, bool]]]]:
    for rule in nodes:
        if rule.type == "qualified-rule" and (declared := _declarations(rule.content)):
            yield rule.prelude, declared
        is_group = rule.type == "at-rule" and rule.lower_at_keyword in ("media", "layer", "supports") and rule.content
        condition = tinycss2.serialize(rule.prelude) if is_group else ""
        if is_group and (_is_for_screens(condition) if rule.lower_at_keyword == "media" else "not " not in condition):
            yield from _rules(tinycss2.parse_rule_list(rule.content, True, True))


def _declarations(source: Any) -> list[tuple[str, str, bool]]:
    return [
        (_ALIASES.get(one.lower_name, one.lower_name), tinycss2.serialize(one.value).strip().lower(), one.important)
        for one in tinycss2.parse_blocks_contents(source, True, True)
        if one.type == "declaration" and _PROPERTIES.fullmatch(one.lower_name)
    ]
