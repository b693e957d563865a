"""The user's own metadata fields, from Markdown front matter or a sidecar file."""

import json
from typing import Any

import yaml

from rag_runtime.document import FieldValue

LONGEST_SOURCE = 100_000
LARGEST_NUMBER = 2**53  # beyond it, numbers lose digits when they are compared


class _Loader(yaml.BaseLoader):
    """Gives every value as text, since YAML would read `NO` as false, `010` as 8 and `3.10` as 3.1."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # a few lines of aliases can expand to gigabytes
            raise yaml.YAMLError("aliases are not supported")
        return super().compose_node(parent, index)

    def construct_scalar(self, node: Any) -> Any:
        return node.value if node.style else _plain_value(node.value)


def read_fields(source: str, *, is_json: bool = False) -> dict[str, FieldValue] | None:
    """None if the source is not a mapping. Raises ValueError if it is malformed. Nested names are joined by dots."""
    if len(source) > LONGEST_SOURCE:
        raise ValueError(f"it is longer than {LONGEST_SOURCE:,} characters")
    try:
        tree = json.loads(source, parse_constant=lambda _: None) if is_json else yaml.load(source, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(getattr(error, "problem", None) or str(error)) from None
    return _flattened(tree, "") if isinstance(tree, dict) else None


def _plain_value(text: str) -> FieldValue | None:
    """A number or truth value only where that loses nothing of how it was written."""
    try:
        value = json.loads(text or "null")
    except ValueError:
        return text
    is_exact = isinstance(value, int | float) and json.dumps(value) == text and abs(value) < LARGEST_NUMBER
    return value if value is None or is_exact else text


def _flattened(tree: dict[Any, Any], prefix: str) -> dict[str, FieldValue]:
    fields: dict[str, FieldValue] = {}
    for name, value in tree.items():
        if isinstance(value, dict):
            fields |= _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            fields[f"{prefix}{name}"] = [item if isinstance(item, str) else json.dumps(item) for item in value]
        elif isinstance(value, int | float) and not abs(value) < LARGEST_NUMBER:
            fields[f"{prefix}{name}"] = str(value)
        elif value is not None:
            fields[f"{prefix}{name}"] = value
    return fields
