"""Rewrites HTML without its inline markup, at which docling would cut sentences, and without what is never shown."""

import re
from html import escape
from typing import Any

from cssselect2 import ElementWrapper
from lxml import etree

from rag_assets.parsing.contract import UnreadableFileError
from rag_assets.parsing.inline import GAP, LEFT_OUT, Run, as_shown, looks_in, tick
from rag_assets.parsing.markup.web.furniture import furniture_kind
from rag_assets.parsing.markup.web.styles import Declarations, Style, StyleSheets
from rag_assets.parsing.numerals import numeral

LIST_LABEL = "\U0010fe02"  # stands on each side of a list item's own label
_INLINE = re.compile(
    r"html|head|body|meta|link|base|a|abbr|acronym|b|bdi|bdo|big|button|cite|code|data|del|dfn|em|font|form|i|ins|kbd"
    r"|label|mark|nobr|picture|s|samp|small|source|span|strike|strong|sub|sup|textarea|time|tt|u|var|wbr|.+:.+"
)  # those with a prefix are Word's, and XBRL
_UNSHOWN = ("script", "style", "template", "title", "xml", "annotation", "datalist", "rp")
_KEPT_ATTRIBUTES = ("colspan", "rowspan", "start", "value", "scope")
_LIST_TYPES = {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_LIST_TYPES |= {"lower-roman": "i", "upper-roman": "I"}
_OWN_ENTITIES = re.compile(r"<!DOCTYPE[^>\[]{0,500}\[.{0,100000}?\]\s*>", re.IGNORECASE | re.DOTALL)
# XHTML closes any tag at once, where HTML would take the rest of the page for its content.
_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe|a|div|span)(\s[^<>]*)?/>", re.IGNORECASE)
_EARLY_ENDS = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_CDATA = re.compile(r"<!\[CDATA\[([^\]]*+(?:\](?!\]>)[^\]]*+)*+)\]\]>")


class PlainHtml:
    def __init__(self, source: str) -> None:
        source = _SELF_CLOSED.sub(r"<\1\2></\1>", _EARLY_ENDS.sub("", _OWN_ENTITIES.sub("", source, count=1)))
        parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
        root = etree.fromstring(("<html>" + _CDATA.sub(r"\1", source)).encode(errors="replace"), parser)
        if any("depth" in error.message for error in parser.error_log):
            raise UnreadableFileError("Its tags are nested too deeply. Save it again from a browser.")
        self.title = root.findtext(".//title") or ""
        self.has_pictures = next(root.iter("img", "image"), None) is not None
        self.looks: set[str] = set()
        self.menus: list[str] = []
        self._sheets = StyleSheets(root)
        self._pieces: list[str] = []
        self._footers: list[str] = []
        self._runs: list[Run] = []
        self._write(ElementWrapper.from_html_root(root))
        self.markup = "".join(self._pieces + self._footers)

    def _write(self, root: ElementWrapper) -> None:
        # Each entry is an element to open, with its parent's style and its label, or what follows an element.
        stack: list[tuple[Any, ...]] = [("open", root, Style(), "")]
        while stack:
            action, *entry = stack.pop()
            if action == "open":
                stack += self._open(*entry)
            elif action == "gap":
                self._runs.append(GAP)
            elif action == "text":
                self._text(*entry)
            else:
                self._close(*entry)
        self._flush()

    def _open(self, element: ElementWrapper, parent: Style, label: str) -> list[tuple[Any, ...]]:
        """Writes an element's start. Returns what is left to do for it, the last thing first."""
        node, tag = element.etree_element, element.etree_element.tag
        rest: list[tuple[Any, ...]] = [("text", node.tail, parent)]
        if tag in _UNSHOWN and "shadowrootmode" not in node.attrib:
            return rest
        declared = self._sheets.declared(element)
        style = self._sheets.inherited(tag, declared, parent)
        if tag in ("img", "input", "select"):
            self._text(_control_text(node), style)
            return rest
        if style.look == "hidden" and tag not in ("td", "th"):
            self.looks |= {"hidden"} if any(map(str.strip, node.itertext())) else set()
            return rest
        display = declared.get("display", "inline")
        if _INLINE.fullmatch(tag) and tag not in ("html", "body") and (display != "inline" or parent.spaces_out):
            self._runs.append(GAP)
            rest.append(("gap",))
        if not _INLINE.fullmatch(tag):
            self._flush()
            attributes = "".join(f' {name}="{escape(node.get(name))}"' for name in _KEPT_ATTRIBUTES if node.get(name))
            rest += [("close", tag, furniture_kind(node), len(self._pieces))] if tag not in ("br", "hr") else []
            # docling looks for each break among its siblings, which takes long where a paragraph has thousands.
            self._pieces.append("<span><br/></span>" if tag == "br" else f"<{tag}{attributes}>{label}")
        elif tag in ("a", "button") and (last := node.getprevious()) is not None and last.tag == tag and not last.tail:
            self._text(" ", style)  # a menu, which only its style spaces out
        children = list(element.iter_children())
        labels = _list_labels(node, declared) if tag == "ol" else {}
        rest += [("open", child, style, labels.get(child.etree_element, "")) for child in reversed(children)]
        return [*rest, ("text", node.text, style)]

    def _close(self, tag: str, furniture: str | None, first: int) -> None:
        self._flush()
        self._pieces.append(f"</{tag}>")
        if furniture:
            own, self._pieces[first:] = self._pieces[first:], []
            if furniture == "footer":
                self._footers += own
            else:
                self.menus += filter(None, (" ".join(piece.split()) for piece in own if not piece.startswith("<")))

    def _text(self, text: str | None, style: Style) -> None:
        if text:
            look = style.text_look
            self._runs.append(Run(text, look if text.strip() or look in LEFT_OUT else "plain"))

    def _flush(self) -> None:
        if self._runs:
            self.looks |= looks_in(self._runs)
            self._pieces.append(escape("".join(as_shown(self._runs)), quote=False))
            self._runs = []


def _control_text(node: Any) -> str:
    """Returns what stands for a picture, or the state of a form's control."""
    kind = node.get("type", "text").lower()
    if node.tag == "img":
        return f" {node.get('alt')} " if node.get("alt") else ""
    if node.tag == "select":
        chosen = node.xpath(".//option[@selected]") or node.xpath(".//option")[: "multiple" not in node.attrib]
        return f" {', '.join(''.join(option.itertext()).strip() for option in chosen)} "
    if kind in ("checkbox", "radio"):
        return f" {tick('checked' in node.attrib)}"
    return "" if kind in ("hidden", "password", "submit", "button", "reset") else f" {node.get('value', '')} "


def _list_labels(node: Any, declared: Declarations) -> dict[Any, str]:
    """Returns the label of each item in a list that is not numbered 1, 2, 3."""
    styled = (_LIST_TYPES[word] for word in declared.get("list-style", "").split() if word in _LIST_TYPES)
    kind, items, step = next(styled, node.get("type", "1")), node.findall("li"), -1 if "reversed" in node.attrib else 1
    labels, number = {}, _whole(node.get("start"), len(items) if step < 0 else 1)
    for item in items if kind != "1" or step < 0 else ():
        number = _whole(item.get("value"), number)
        labels[item], number = f"{LIST_LABEL}{numeral(number, kind)}.{LIST_LABEL}", number + step
    return labels


def _whole(text: str | None, default: int) -> int:
    return int(text) if text and text.strip().isdecimal() and len(text) < 7 else default
