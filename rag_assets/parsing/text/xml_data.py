"""Reads XML as nested records. An element that has text between its children is prose, and is kept in one piece."""

import re
from html.entities import html5
from itertools import groupby
from typing import Any

from lxml import etree

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.inline import GAP, Look, Run, as_shown
from rag_assets.parsing.signatures import refuse_other_formats
from rag_assets.parsing.text.records import DEEPEST, MOST_VALUES, TOO_DEEP, TOO_MANY, records_document
from rag_assets.parsing.text.secrets import refuse_key_files
from rag_runtime.document import ParsedDocument

_LOOKS: dict[str, Look] = {"sup": "raised", "superscript": "raised", "sub": "lowered", "subscript": "lowered"}
_LOOKS |= {"del": "struck", "strike": "struck"}
_WITHIN_WORDS = ("b", "i", "u", "em", "strong", "bold", "italic", "emphasis", "span", "sc", "ins")
_ENTITY = re.compile(rb"&([A-Za-z]\w{1,30};)")
_PROSE = ("p", "para", "simpara", "title")


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    refuse_other_formats(data, "text")
    if data.count(b"<") > 2 * MOST_VALUES:
        raise UnreadableFileError(TOO_MANY)
    parser = etree.XMLParser(resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(_ENTITY.sub(_numbered, data.lstrip(b" \t\r\n")), parser)
    except etree.XMLSyntaxError as error:
        invalid = f"It is cut off or damaged, or expands too far: the XML is not valid at line {error.lineno}."
        raise UnreadableFileError(TOO_DEEP if "depth" in str(error) else invalid) from None
    refuse_key_files("".join(root.itertext()), is_data=False)
    return records_document(_value(root, 0))


def _numbered(entity: re.Match[bytes]) -> bytes:
    """Writes out an entity such as &mdash;, which DocBook and others declare in a file that is not fetched."""
    text = html5.get(entity[1].decode())
    return b"".join(b"&#%d;" % ord(character) for character in text) if text else entity[0]


def _value(node: Any, depth: int) -> Any:
    if depth > DEEPEST:
        raise UnreadableFileError(TOO_DEEP)
    children = list(node.iterchildren("*"))
    fields: dict[str, Any] = {_name(key): value for key, value in node.items() if "XMLSchema-instance" not in key}
    has_text = any(text.strip() for text in [node.text or "", *(child.tail or "" for child in children)])
    if has_text or not children or _name(node.tag) in _PROSE:
        text = " ".join("".join(as_shown(_runs(node, "plain"))).split())
        return fields | {"text" + "s" * ("text" in fields): text} if fields and text else fields or text
    for name, group in groupby(children, lambda child: _name(child.tag)):
        values = [_value(child, depth + 1) for child in group]
        while name in fields:  # it recurs after others, and its place in the order is kept
            name = f"{name} {len(fields)}"
        fields[name] = values if len(values) > 1 else values[0]
    return fields


def _runs(node: Any, outer: Look) -> list[Run]:
    look = outer if outer == "struck" else _LOOKS.get(_name(node.tag), outer)
    runs = [Run(node.text or "", look)]
    for child in node:
        inner = _runs(child, look) if isinstance(child.tag, str) else []
        gap = [] if inner and _name(child.tag) in (*_LOOKS, *_WITHIN_WORDS) else [GAP]
        runs += [*gap, *inner, *gap, Run(child.tail or "", look)]
    return runs


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]
