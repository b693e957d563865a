"""`where=`: chooses documents by their metadata. Values are compared in Python and never enter a query."""

import operator
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import cache
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from rag_runtime.document import FieldValue
from rag_runtime.errors import QueryError

Where = Mapping[str, Any]

BUILT_IN_FIELDS = ("path", "folder", "format", "title", "page_count", "modified")
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "eq": operator.eq,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}
_OPERATORS = (*_COMPARISONS, "in", "prefix", "under")
_ONE_OR_SEVERAL = ("prefix", "under")
_COLLECTIONS = (list, tuple, set, frozenset)


class Fields:
    """The documents' metadata, grouped by value, so that a condition is tested once for each distinct one."""

    def __init__(self, documents: Sequence[Mapping[str, FieldValue]]) -> None:
        self._documents = documents
        self._names = set(BUILT_IN_FIELDS).union(*documents)
        self._holders = cache(self._grouped)

    def matching(self, where: Where) -> NDArray[np.bool_]:
        """Which documents meet every condition. A list of values meets one if any of them does."""
        if not isinstance(where, Mapping):
            raise QueryError('`where` must be a mapping, such as {"format": "pdf"}.')
        chosen = np.ones(len(self._documents), bool)
        for field, condition in where.items():
            if field not in self._names:
                raise QueryError(
                    f"No document has the field {field!r}. The fields are {', '.join(sorted(self._names))}."
                )
            tests, meets = _tests(field, condition), np.zeros_like(chosen)
            for (_, value), holders in self._holders(field).items():
                if all(_holds(value, *test) for test in tests):
                    meets[holders] = True
            chosen &= meets
        return chosen

    def _grouped(self, field: str) -> dict[tuple[type, FieldValue], list[int]]:
        holders = defaultdict(list)
        for number, document in enumerate(self._documents):
            for value in _values(document.get(field)):
                holders[type(value), value].append(number)  # True and 1 are equal as keys
        return holders


def _tests(field: str, condition: Any) -> list[tuple[str, Any]]:
    if not isinstance(condition, Mapping):
        condition = {"in" if isinstance(condition, _COLLECTIONS) else "eq": condition}
    if not condition:
        raise QueryError(f"The filter on {field!r} is empty. Give a value, or one of {', '.join(_OPERATORS)}.")
    for name, wanted in condition.items():
        if name not in _OPERATORS:
            raise QueryError(f"The filter on {field!r} has no operator {name!r}. Use {', '.join(_OPERATORS)}.")
        if name not in _ONE_OR_SEVERAL and (name == "in") != isinstance(wanted, _COLLECTIONS):
            raise QueryError(f"In the filter on {field!r}, {name!r} takes {'a list' if name == 'in' else 'one value'}.")
    return list(condition.items())


def _values(stored: FieldValue | None) -> Sequence[FieldValue]:
    if stored is None:
        return ()
    return stored if isinstance(stored, list) else (stored,)


def _holds(value: FieldValue, name: str, wanted: Any) -> bool:
    if isinstance(wanted, _COLLECTIONS):
        return any(_holds(value, "eq" if name == "in" else name, one) for one in wanted)
    # A Mac stores names with their accents apart from their letters, and keyboards type them as one.
    text = wanted.isoformat() if isinstance(wanted, date) else normalize("NFC", str(wanted))
    value = normalize("NFC", value) if isinstance(value, str) else value
    if name == "prefix":
        return str(value).startswith(text)
    if name == "under":
        return f"{value}/".startswith(f"{text.rstrip('/')}/")
    if isinstance(value, bool):
        return bool(_COMPARISONS[name](str(value).lower(), text.lower()))
    if isinstance(value, int | float) or (isinstance(wanted, int | float) and name != "eq"):
        try:
            return bool(_COMPARISONS[name](float(str(value)), float(text)))
        except ValueError:
            return False
    return bool(_COMPARISONS[name](value, text))
