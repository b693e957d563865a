"""Writes nested data as sections, lines of `name: value` and tables."""

from collections.abc import Iterator
from typing import Any

from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import UnreadableFileError
from rag_assets.parsing.decoding import without_blobs
from rag_assets.parsing.sheets.tables import SheetWriter
from rag_assets.parsing.text.secrets import MASK, MASKED, masked_field
from rag_runtime.document import ParsedDocument

DEEPEST = 100
TOO_DEEP = f"It is nested deeper than the limit of {DEEPEST}. Flatten it."
MOST_VALUES = 5_000_000
TOO_MANY = f"It has more than the limit of {MOST_VALUES:,} values. Split it."
LONGEST_CELL = 80  # a list of records with longer values is not a table
SHORT_RECORD = 8  # values, which are written together however they are nested
_LABELS = ("name", "title", "question", "topic", "subject", "label", "id", "key")


def records_document(tree: Any) -> ParsedDocument:
    """Takes dicts, lists and strings."""
    builder = DocumentBuilder()
    _write(builder, "", tree, 0)
    document = builder.build()
    builder.warnings += [MASKED] * (MASK in document.text)
    return builder.build() if builder.warnings else document


def _write(builder: DocumentBuilder, name: str, value: Any, depth: int) -> None:
    if depth > DEEPEST:
        raise UnreadableFileError(TOO_DEEP)
    if name and depth:
        builder.add("heading", _shown("", name)[:200], level=depth)
    if isinstance(value, dict):
        nested = {key: one for key, one in value.items() if not _is_short(one)}
        lines = (
            line for key, one in value.items() if key not in nested for line in _lines(key, one, _meaning(value, key))
        )
        builder.add("paragraph", "\n".join(lines))
        for key, one in nested.items():
            _write(builder, key, one, depth + 1)
    elif not isinstance(value, list):
        builder.add("paragraph", _shown(name, value))
    elif columns := _columns(value):
        header = [_shown("", key) for key in columns]
        rows = ([_shown(_meaning(row, key), row.get(key)) for key in columns] for row in value)
        builder.add_table([header], rows)
    elif len(value) > 1 and all(isinstance(row, list) and _is_short(row) for row in value):
        SheetWriter(builder).write(
            {at: text for at, one in enumerate(row) if (text := _shown("", one))} for row in value
        )
    else:
        for number, item in enumerate(value, 1):
            label = _label(item, number) if isinstance(item, dict | list) else ""
            _write(builder, label, item if label else _shown(name, item), depth + 1)


def _is_short(value: Any) -> bool:
    """Returns whether it is one value, a list of short ones, or a small record of them."""
    if not isinstance(value, dict | list):
        return True
    inner = value.values() if isinstance(value, dict) else value
    is_small = isinstance(value, list) or len(value) <= SHORT_RECORD
    return is_small and all(not isinstance(one, dict | list) and len(str(one)) <= LONGEST_CELL for one in inner)


def _lines(name: str, value: Any, meaning: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, one in value.items():
            yield from _lines(f"{name}.{key}", one, meaning if key == "text" else _meaning(value, key))
    elif text := ", ".join(_shown(meaning, one) for one in (value if isinstance(value, list) else [value])):
        yield f"{_shown('', name)}: {text}" if name else text


def _meaning(record: dict[str, Any], key: str) -> str:
    """Returns what a value is called. A setting may give that in a field of its own."""
    return str(record.get("name") or record.get("key") or key) if key == "value" else key


def _columns(rows: list[Any]) -> list[str]:
    """Returns the names in a list of records that are alike, flat and brief; else none."""
    if len(rows) < 2 or not all(isinstance(row, dict) for row in rows):
        return []
    values = [value for row in rows for value in row.values()]
    names = list(dict.fromkeys(name for row in rows for name in row))
    is_brief = all(not isinstance(one, dict | list) and len(str(one)) <= LONGEST_CELL for one in values)
    return names if is_brief and len(names) > 1 and 2 * len(values) >= len(names) * len(rows) else []


def _label(item: Any, number: int) -> str:
    named = {key.lower(): one for key, one in item.items() if isinstance(one, str)} if isinstance(item, dict) else {}
    return next((named[key] for key in _LABELS if named.get(key, "").strip()), f"{number}")


def _shown(name: str, value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value).lower()
    return masked_field(name, without_blobs(value.encode(errors="replace").decode()).strip())
