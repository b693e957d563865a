"""Rewrites HTML without its inline markup, at which docling would cut sentences, and without what is never shown."""

import re
from collections import defaultdict
from html import escape
from html.parser import HTMLParser

from rag_assets.parsing.markup.items import exponent_mark

Attributes = list[tuple[str, str | None]]

_UNWRAPPED = re.compile(
    r"html|head|body|meta|link|base|a|abbr|acronym|b|bdi|bdo|big|cite|code|data|dfn|em|font|i|ins|kbd|label|mark|nobr"
    r"|picture|s|samp|small|source|span|strike|strong|sub|sup|time|tt|u|var|wbr|.+:.+"  # prefixed: Word's, and XBRL
)
_UNSHOWN = ("script", "style", "template", "title", "del", "xml", "annotation")
_VOID = re.compile("area|base|br|col|embed|hr|input|link|meta|param|source|track|wbr")
# The open tags that each tag ends. docling mends omitted end tags too, but in quadratic time.
_ENDS = {
    "p": ("p",),
    "li": ("p", "li"),
    "td": ("p", "td", "th"),
    "th": ("p", "td", "th"),
    "tr": ("p", "td", "th", "tr"),
}
HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_OWN_ENTITIES = re.compile(r"<!DOCTYPE[^>\[]{0,500}\[.{0,100000}?\]\s*>", re.IGNORECASE | re.DOTALL)


class PlainHtml(HTMLParser):
    def __init__(self, source: str) -> None:
        super().__init__()
        self.title = ""
        self.has_pictures = False
        self.pieces: list[str] = []
        self._open: list[str] = []
        self._unshown: list[str] = []
        self._kept: dict[str, list[bool]] = defaultdict(list)  # for each open inline tag, whether it was written
        self._last_event = ""
        self.feed(_OWN_ENTITIES.sub("", source, count=1))
        self.close()

    def handle_starttag(self, tag: str, attrs: Attributes) -> None:
        values = dict(attrs)
        if tag in _UNSHOWN and "shadowrootmode" not in values:
            self._unshown.append(tag)
        if self._unshown:
            return
        is_hidden = "hidden" in values or bool(HIDING_STYLE.search(values.get("style") or ""))
        self.has_pictures |= tag in ("img", "image")
        if tag == "img":
            if values.get("alt") and not is_hidden:
                self.handle_data(f" {values['alt']} ")
        elif not _UNWRAPPED.fullmatch(tag):
            while self._open and self._open[-1] in _ENDS.get(tag, ()):
                self.pieces.append(f"</{self._open.pop()}>")
            self.pieces.append((self.get_starttag_text() or "").removesuffix(">").removesuffix("/") + ">")
            if not _VOID.fullmatch(tag):
                self._open.append(tag)
        elif not _VOID.fullmatch(tag):
            # Pages often hide their whole body until a script has run.
            self._kept[tag].append(is_hidden and tag not in ("html", "body"))
            if self._kept[tag][-1]:
                self.pieces.append(f"<{tag} hidden>")
            elif tag == "a" and self._last_event == "/a":  # a menu, which only its style spaces out
                self.pieces.append(" ")
        self._last_event = "sup" if "sup" in (tag, self._last_event) else tag

    def handle_startendtag(self, tag: str, attrs: Attributes) -> None:
        self.handle_starttag(tag, attrs)
        if not _VOID.fullmatch(tag) and tag != "img":
            self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if self._unshown:
            _close(tag, self._unshown)
        elif not _UNWRAPPED.fullmatch(tag) or (self._kept[tag] and self._kept[tag].pop()):
            _close(tag, self._open)
            self.pieces.append(f"</{tag}>")
        self._last_event = f"/{tag}"

    def handle_data(self, data: str) -> None:
        if not self._unshown:
            mark = exponent_mark(self.pieces[-1], data) if self._last_event == "sup" and self.pieces else ""
            self.pieces.append(mark + escape(data, quote=False))
        elif self._unshown == ["title"]:
            self.title = self.title or data
        self._last_event = ""

    def unknown_decl(self, data: str) -> None:
        if data.startswith("CDATA["):
            self.handle_data(data.removeprefix("CDATA["))


def _close(tag: str, open_tags: list[str]) -> None:
    if tag in open_tags:
        while open_tags.pop() != tag:
            pass
