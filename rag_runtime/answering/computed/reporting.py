"""Words a result: what was computed, over which columns and how many rows, and the rows themselves."""

from dataclasses import replace
from itertools import groupby

import pyarrow.compute as pc

from rag_runtime.answering.computed.execution import Result
from rag_runtime.answering.computed.plan import Condition, Plan
from rag_runtime.answering.computed.sheets import Table
from rag_runtime.answering.evidence.tables import cells, shown
from rag_runtime.answering.markers import disarmed
from rag_runtime.results import Citation, Passage

ROWS_CITED = 10
LISTED_CHARACTERS = 1000
_TESTS = {
    "is_not": "is not",
    "above": "is above",
    "at_least": "is at least",
    "below": "is below",
    "at_most": "is at most",
}
_DATE_TESTS = {"above": "is after", "at_least": "is on or after", "below": "is before", "at_most": "is on or before"}
_NAMES = {
    "count": "number of rows",
    "distinct": "number of different values of {}",
    "sum": "sum of {}",
    "mean": "mean of {}",
}


def report(plan: Plan, table: Table, result: Result, whole: Passage) -> tuple[str, list[Passage], list[Citation]]:
    """Returns the text, and one passage for each run of rows that it cites. `whole` is the table as a passage."""
    where = " and ".join(_described(table, list(own)) for _, own in groupby(plan.conditions, lambda one: one.column))
    total, rows = pc.sum(table.is_data).as_py(), f"{result.matched:,} {'row' if result.matched == 1 else 'rows'}"
    basis = (
        f"the {rows} where {where}, out of {total:,}"
        if where
        else f"{rows} of {total:,}"
        if result.matched < total
        else f"all {rows}"
    )
    basis += f" in {table.title}"
    counted = f"There {'is' if result.matched == 1 else 'are'} {rows}"
    counted += f" where {where}, out of {total:,} in {table.title}." if where else f" in {table.title}."
    listing: list[str] = []
    if not result.matched:
        lead = counted if where else f"No row in {table.title} has a value for {plan.column}."
    elif plan.group_by:
        order = "" if not plan.limit else f", {'lowest' if plan.ascending else 'highest'} first"
        lead = f"The {_NAMES[plan.operation].format(plan.column)} for each {plan.group_by}{order}, over {basis}:"
        listing = _fitted(
            [f"{name or '(blank)'}: {_figure(plan, table, result, value)}" for name, value in result.groups]
        )
    elif plan.operation in _NAMES:
        assert result.value is not None
        name, figure = _NAMES[plan.operation].format(plan.column), _figure(plan, table, result, result.value)
        lead = counted if plan.operation == "count" else f"The {name} is {figure}, over {basis}."
    else:
        lead = (
            f"These are {basis}:"
            if plan.operation == "rows"
            else f"The {_extreme(plan, table)} {plan.column}, over {basis}:"
        )
        listing = _rows_listed(table, result, whole)
    shown_rows = len(listing) if listing and not plan.group_by else 0
    passages = _passages(table, result.rows[: max(ROWS_CITED, shown_rows)], whole)
    markers = "".join(f"[{number}]" for number in range(1, len(passages) + 1))
    partial = f" The first {max(ROWS_CITED, shown_rows)} rows are cited." * (
        len(result.rows) > max(ROWS_CITED, shown_rows)
    )
    text = disarmed("\n".join([lead, *listing])) + ("\n" if listing else " ") + markers + partial
    return text, passages, [Citation(number, one, one.text, one.start) for number, one in enumerate(passages, 1)]


def _extreme(plan: Plan, table: Table) -> str:
    is_dated = table.columns[plan.column or ""].kind == "date"
    return {"highest": "latest", "lowest": "earliest"}[plan.operation] if is_dated else plan.operation


def _described(table: Table, conditions: list[Condition]) -> str:
    """Returns the conditions on one column in words."""
    name = conditions[0].column
    values = [" or ".join(dict.fromkeys(one.values)) for one in conditions]
    if [one.test for one in conditions] == ["at_least", "at_most"]:
        return f"{name} is {values[0]}" if values[0] == values[1] else f"{name} is from {values[0]} to {values[1]}"
    tests = _TESTS | (_DATE_TESTS if table.columns[name].kind == "date" else {})
    return f"{name} " + " and ".join(
        f"{tests.get(one.test, one.test)} {value}" for one, value in zip(conditions, values, strict=True)
    )


def _figure(plan: Plan, table: Table, result: Result, value: float) -> str:
    if plan.operation in ("count", "distinct") or plan.column is None:
        return f"{value:,.0f}"
    decimals = table.columns[plan.column].decimals
    if plan.operation == "mean" and value != round(value, decimals):
        decimals = max(2, decimals + (decimals != 2))
    before, after = result.unit
    return (
        f"{'-' * (value < 0)}{before}{' ' * before.isalpha()}{abs(value):,.{decimals}f}{' ' * after.isalpha()}{after}"
    )


def _rows_listed(table: Table, result: Result, whole: Passage) -> list[str]:
    """Returns whole rows if all of them fit, and otherwise as many of their first cells as do."""
    lines = [_line(table, row, whole) for row in result.rows[:LISTED_CHARACTERS]]
    if len(lines) == 1 or sum(map(len, lines)) <= LISTED_CHARACTERS:
        return [" | ".join(table.names), *map(shown, lines)]
    if table.columns[table.names[0]].is_unique:
        return [f"{table.names[0]}: {', '.join(_fitted([cells(line)[0] for line in lines], len(result.rows)))}"]
    return [" | ".join(table.names), *_fitted(list(map(shown, lines)), len(result.rows))]


def _fitted(items: list[str], total: int = 0) -> list[str]:
    kept: list[str] = []
    room = LISTED_CHARACTERS
    for item in items:
        if (room := room - len(item) - 2) < 0 and kept:
            break
        kept.append(item)
    left = (total or len(items)) - len(kept)
    return kept + [f"and {left:,} more"] * bool(left)


def _line(table: Table, row: int, whole: Passage) -> str:
    start, end = table.span(row)
    return whole.text[start - whole.start : end - whole.start]


def _passages(table: Table, rows: list[int], whole: Passage) -> list[Passage]:
    spans: list[tuple[int, int]] = []
    for start, end in map(table.span, sorted(rows)):
        spans.append((spans.pop()[0] if spans and spans[-1][1] + 1 == start else start, end))
    return [
        replace(
            whole,
            text=whole.text[start - whole.start : end - whole.start],
            start=start,
            end=end,
            metadata=dict(whole.metadata),
        )
        for start, end in spans or [table.header]
    ]
