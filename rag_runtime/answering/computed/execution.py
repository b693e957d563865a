"""Carries out a plan over every row of a table."""

import re
from dataclasses import dataclass, field
from datetime import date
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rag_runtime.answering.computed.columns import Column, ColumnKind, keys
from rag_runtime.answering.computed.plan import Condition, Plan, PlanError
from rag_runtime.answering.computed.sheets import Table

_COMPARISONS = {
    "is": pc.equal,
    "is_not": pc.equal,
    "above": pc.greater,
    "at_least": pc.greater_equal,
    "below": pc.less,
    "at_most": pc.less_equal,
}
_NAMES_A_UNIT = re.compile(r"(?:\w+ )?(?:currency|ccy)(?: code)?|uom|unit(?: of measure)?", re.IGNORECASE)
_NEEDS: dict[str, tuple[ColumnKind, ...]] = {
    "distinct": ("text", "number", "date"),
    "sum": ("number",),
    "mean": ("number",),
    "highest": ("number", "date"),
    "lowest": ("number", "date"),
}


@dataclass(frozen=True)
class Result:
    rows: list[int]  # those that it was computed from; of a highest or lowest, those that have it
    matched: int  # rows that met the conditions, and have a value where one is needed
    value: float | None = None
    groups: list[tuple[str, float]] = field(default_factory=list)
    unit: tuple[str, str] = ("", "")  # what stands before and after a number
    doubt: str = ""  # why the table's cells may make it wrong


def execute(plan: Plan, table: Table) -> Result:
    """Raises `PlanError` if the plan names a column that the table lacks, or asks of one what it cannot give."""
    column = _column(table, plan.column, _NEEDS[plan.operation]) if plan.operation in _NEEDS else None
    tests = [_meets(table, condition) for condition in plan.conditions]
    chosen = reduce(pc.and_, tests, table.is_data)
    doubt = _doubt(plan, table, column, chosen)
    if column:
        chosen = pc.and_(chosen, pc.and_(column.is_filled, column.values.is_valid()))
    rows = np.flatnonzero(chosen.to_numpy(zero_copy_only=False))
    units = column.units(chosen) if column and column.kind == "number" and plan.operation != "distinct" else []
    unit = units[0] if len(units) == 1 else ("", "")
    values = column.values.filter(chosen) if column else pa.array(rows)
    if plan.group_by:
        return Result(rows.tolist(), len(rows), None, _grouped(plan, table, chosen, values), unit, doubt)
    if plan.operation in ("highest", "lowest") and len(rows):
        order = "descending" if plan.operation == "highest" else "ascending"
        places = pc.rank(values, sort_keys=order, tiebreaker="min").to_numpy()
        best = np.argsort(places, kind="stable")[: (places <= (plan.limit or 1)).sum()]
        return Result(rows[best].tolist(), len(rows), unit=unit, doubt=doubt)
    compute = {"sum": pc.sum, "mean": pc.mean, "distinct": pc.count_distinct}.get(plan.operation, pc.count)
    return Result(rows.tolist(), len(rows), compute(values).as_py(), unit=unit, doubt=doubt)


def _column(table: Table, name: str | None, kinds: tuple[ColumnKind, ...] = _NEEDS["distinct"]) -> Column:
    if name not in table.columns:
        raise PlanError(f"{table.title} has no column {name!r}.")
    if table.columns[name].kind not in kinds:
        raise PlanError(f"The column {name} does not hold {' or '.join(f'{kind}s' for kind in kinds)}.")
    return table.columns[name]


def _meets(table: Table, condition: Condition) -> pa.Array:
    is_ordered = condition.test not in ("is", "is_not", "contains")
    column = _column(table, condition.column, ("number", "date") if is_ordered else _NEEDS["distinct"])
    wanted = keys(pa.array(condition.values)).to_pylist()
    if condition.test == "contains":
        padded = pc.binary_join_element_wise(
            "", column.values if column.kind == "text" else keys(column.cells), "", " "
        )
        return reduce(pc.or_, (pc.match_substring(padded, f" {value} ") for value in wanted))
    try:
        if column.kind != "text":
            wanted = list(map(float if column.kind == "number" else date.fromisoformat, condition.values))
    except ValueError:
        raise PlanError(f"The column {column.name} holds {column.kind}s, and the condition on it does not.") from None
    meets = reduce(pc.or_, (_COMPARISONS[condition.test](column.values, value) for value in wanted)).fill_null(False)
    return pc.invert(meets) if condition.test == "is_not" else meets


def _grouped(plan: Plan, table: Table, chosen: pa.Array, values: pa.Array) -> list[tuple[str, float]]:
    function = {"count": "count", "distinct": "count_distinct", "sum": "sum", "mean": "mean"}.get(plan.operation)
    if function is None:
        raise PlanError("Only a count, a sum or a mean can be given for each group.")
    column = _column(table, plan.group_by)
    rows = pa.table({"key": column.values.filter(chosen), "name": column.cells.filter(chosen), "value": values})
    groups = rows.group_by("key", use_threads=False).aggregate([("name", "first"), ("value", function)])
    groups = groups.sort_by(
        [(f"value_{function}", "ascending" if plan.ascending else "descending"), ("key", "ascending")]
    )
    results = list(zip(groups["name_first"].to_pylist(), groups[f"value_{function}"].to_pylist(), strict=True))
    last = results[: plan.limit][-1][1] if results else None
    return [group for at, group in enumerate(results) if at < (plan.limit or len(results)) or group[1] == last]


def _doubt(plan: Plan, table: Table, column: Column | None, chosen: pa.Array) -> str:
    if table.overlong_rows:
        return f"In {table.overlong_rows:,} of the rows, there are more cells than the header has names."
    tested = [(table.columns[condition.column], table.is_data) for condition in plan.conditions]
    for one, rows in [*tested, *([(column, chosen)] if column else [])]:
        unread = one.cells.filter(pc.and_(pc.and_(rows, one.is_filled), one.values.is_null()))
        if len(unread):
            example = unread[0].as_py()[:40]
            return f'{len(unread):,} of the cells in {one.name} could not be read as {one.kind}s, such as "{example}".'
        if one.day_may_be_month and not _by_whole_years(plan, one):
            return f"The dates in {one.name} may have the day or the month first. They were read with the day first."
        if one.point_may_group:
            return f"The points in {one.name} may mark thousands or decimals. They were read as decimals."
        if one.kind == "number" and len(units := one.units(rows)) > 1:
            return f"{one.name} mixes units: {', '.join(''.join(unit) for unit in units[:4])}."
    for name in filter(_NAMES_A_UNIT.fullmatch, table.names if column and column.kind == "number" else ()):
        kinds = table.columns[name].cells.filter(chosen).unique()
        if name != plan.group_by and table.columns[name].kind == "text" and len(kinds) > 1:
            return f"The rows differ in {name}: {', '.join(kinds[:4].to_pylist())}."
    if plan.operation != "rows" and pc.sum(chosen).as_py() > 1 and pc.any(pc.and_(chosen, table.may_be_total)).as_py():
        return "Some of the rows may be totals of the others."
    return ""


def _by_whole_years(plan: Plan, column: Column) -> bool:
    edges = (value for condition in plan.conditions if condition.column == column.name for value in condition.values)
    return plan.column != column.name and all(value.endswith(("-01-01", "-12-31")) for value in edges)
