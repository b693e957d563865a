"""Filters as people type them, after --where or in the dashboard."""

import re
from typing import Any

from rag_runtime import RagError

_OPERATORS = {">=": "gte", "<=": "lte", "^=": "prefix", ">": "gt", "<": "lt", "=": "in"}
_CONDITION = re.compile(rf"(.+?)({'|'.join(map(re.escape, _OPERATORS))})(.*)", re.DOTALL)


def parse_conditions(conditions: list[str] | None) -> dict[str, Any] | None:
    """Returns the conditions as `where`. Several `=` or `^=` on one field mean any of those values."""
    where: dict[str, dict[str, Any]] = {}
    for condition in conditions or []:
        if not (found := _CONDITION.fullmatch(condition)):
            raise RagError(f"The filter {condition!r} is not a condition. Write it like format=pdf or 'year>=2024'.")
        tests, operator = where.setdefault(found[1].strip(), {}), _OPERATORS[found[2]]
        value = found[3].strip()
        tests[operator] = [*tests.get(operator, []), value] if operator in ("in", "prefix") else value
    return where or None
