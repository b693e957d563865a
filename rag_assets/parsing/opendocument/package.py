"""Opens an OpenDocument file, and finds how its styles show each run of text."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from zipfile import ZipFile

from lxml import etree

from rag_assets.parsing.archive import open_archive, parse_xml
from rag_assets.parsing.contract import UnreadableFileError
from rag_assets.parsing.inline import Look, Run, as_shown, blends_in, hex_colour, looks_in, unseen
from rag_assets.parsing.signatures import LOCKED, mislabelled

_URN = "{urn:oasis:names:tc:opendocument:xmlns:"
TEXT, TABLE, DRAW, OFFICE, STYLE = (f"{_URN}{name}:1.0}}" for name in ("text", "table", "drawing", "office", "style"))
PARAGRAPHS = (f"{TEXT}p", f"{TEXT}h")
_KINDS = {"odt": b"text", "odp": b"presentation", "ods": b"spreadsheet"}
_SPACES = {f"{TEXT}s": " ", f"{TEXT}tab": " ", f"{TEXT}line-break": " "}
_OWN_PARAGRAPHS = (f"{TEXT}note", f"{OFFICE}annotation")
_DEEPEST_STYLE = 20
Properties = dict[str, str]


@contextmanager
def open_package(data: bytes, name: str, streamed: str = "/") -> Iterator[ZipFile]:
    with open_archive(data, "OpenDocument", streamed) as archive:
        if b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise UnreadableFileError(LOCKED)
        if "mimetype" in archive.namelist() and _KINDS[name] not in archive.read("mimetype"):
            raise mislabelled("an OpenDocument file of another kind", name.upper())
        yield archive


def stated_title(archive: ZipFile) -> str:
    return parse_xml(archive.read("meta.xml")).findtext(".//{*}title", "") if "meta.xml" in archive.namelist() else ""


class Styles:
    def __init__(self, archive: ZipFile, *, is_page_white: bool) -> None:
        self.seen: set[str] = set()
        self._styles: dict[str, tuple[Properties, str | None]] = {}
        self._page = {"background-color": "#ffffff"} if is_page_white else {}
        self.properties = cache(self._inherited)
        if "styles.xml" in archive.namelist():
            self.learn(parse_xml(archive.read("styles.xml")))

    def learn(self, root: Any) -> None:
        for style in root.iter(f"{STYLE}style"):
            found = {etree.QName(name).localname: value for group in style for name, value in group.items()}
            found = {name: value for name, value in found.items() if value != "transparent"}
            self._styles[style.get(f"{STYLE}name")] = found, style.get(f"{STYLE}parent-style-name")

    def rewrite(self, paragraph: Any, outer: Properties | None = None) -> None:
        """Makes the paragraph's text what is shown. `outer` is the style of its cell, if that is all behind it."""
        is_on_page = outer is not None or next(paragraph.iterancestors(f"{TABLE}table", f"{DRAW}*"), None) is None
        slots = list(self._slots(paragraph, (self._page if is_on_page else {}) | (outer or {})))
        runs = [Run(getattr(node, side), look) for node, side, look in slots]
        self.seen |= looks_in(runs)
        for (node, side, _), text in zip(slots, as_shown(runs), strict=True):
            setattr(node, side, text)
        etree.strip_tags(paragraph, f"{TEXT}span", f"{TEXT}a", f"{TEXT}s")

    def _slots(self, node: Any, outer: Properties) -> Iterator[tuple[Any, str, Look]]:
        """Yields each place that holds text, as an element and the name of its attribute, with the text's look."""
        own = outer | self.properties(node.get(f"{TEXT}style-name"))
        if node.tag == f"{TEXT}s":
            node.text = " "
        if node.text:
            yield node, "text", look_of(own)
        for child in node:
            if child.tag not in _OWN_PARAGRAPHS and not child.tag.startswith(DRAW):
                yield from self._slots(child, own)
            if child.tail:
                yield child, "tail", look_of(own)

    def _inherited(self, name: str | None) -> Properties:
        found: Properties = {}
        for _ in range(_DEEPEST_STYLE):
            if name not in self._styles:
                break
            own, name = self._styles[name or ""]
            found = own | found
        return found


def look_of(style: Properties) -> Look:
    ink, paper = hex_colour(style.get("color")), hex_colour(style.get("background-color"))
    is_fixed = style.get("use-window-font-color") != "true" and "condition" not in style  # a rule may give it a fill
    if style.get("display") == "none" or (is_fixed and blends_in(ink, paper)):
        return unseen(paper) if paper and style.get("display") != "none" else "hidden"
    strikes = {style.get("text-line-through-style"), style.get("text-line-through-type")} - {None}
    if strikes and "none" not in strikes:
        return "struck"
    shift = style.get("text-position", "0%").split()[0]
    return "plain" if shift in ("0%", "0") else "lowered" if shift == "sub" or shift[0] == "-" else "raised"


def plain_text(paragraph: Any) -> str:
    """Returns a rewritten paragraph's own text, without that of the notes and frames in it."""
    inner = (
        _SPACES.get(child.tag) or ("" if child.tag in _OWN_PARAGRAPHS or DRAW in child.tag else plain_text(child))
        for child in paragraph
    )
    return (paragraph.text or "") + "".join(
        text + (child.tail or "") for text, child in zip(inner, paragraph, strict=True)
    )
