"""Reads JSON, and files that have one JSON value after another."""

import json
import re
from dataclasses import replace
from typing import Any

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.decoding import decode
from rag_assets.parsing.signatures import refuse_other_formats
from rag_assets.parsing.text.records import MOST_VALUES, TOO_DEEP, TOO_MANY, records_document
from rag_assets.parsing.text.secrets import refuse_key_files
from rag_runtime.document import ParsedDocument

# Numbers stay as they are written.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
_SPACE = re.compile(r"\s*")
_STRING = r'"(?:[^"\\]++|\\.)*+"'
# Settings files have comments, and commas after the last item.
_EXTRAS = re.compile(rf"({_STRING})|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|,(?=\s*+[}}\]])")


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    refuse_other_formats(data, "JSON")
    text = decode(data, options)
    refuse_key_files(text, is_data=True)
    if sum(map(text.count, ",[{")) > MOST_VALUES:
        raise UnreadableFileError(TOO_MANY)
    try:
        try:
            values = _values(text)
        except ValueError:
            values = _values(_EXTRAS.sub(r"\1", _EXTRAS.sub(r"\1", text)))
    except json.JSONDecodeError as error:
        raise UnreadableFileError(f"It is cut off or damaged: the JSON is not valid at line {error.lineno}.") from None
    except RecursionError:
        raise UnreadableFileError(TOO_DEEP) from None
    tree = values[0] if len(values) == 1 else values
    title = tree.get("title") if isinstance(tree, dict) else None
    return replace(records_document(tree), title=" ".join(title.split()) if isinstance(title, str) else "")


def _values(text: str) -> list[Any]:
    values, done = [], 0
    while (space := _SPACE.match(text, done)) and space.end() < len(text):
        value, done = _DECODER.raw_decode(text, space.end())
        values.append(value)
    return values
