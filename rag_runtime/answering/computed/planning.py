"""Maps a question onto a table's columns and values. Every word that carries meaning must be accounted for."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from rag_runtime.answering.computed import conditions, phrasing
from rag_runtime.answering.computed.columns import Column
from rag_runtime.answering.computed.conditions import Mapping
from rag_runtime.answering.computed.phrasing import OPERATIONS, Words, stems_of
from rag_runtime.answering.computed.plan import Operation, Plan
from rag_runtime.answering.computed.sheets import Table
from rag_runtime.sentences import Span

_IDENTIFIES = re.compile(r"(?:\b|_)(?:id|no|number|ref|name)\b|#|(?-i:[a-z]I[dD]\b)", re.IGNORECASE)
_PER_UNIT = re.compile(r"unit|price|rate|each", re.IGNORECASE)


@dataclass(frozen=True)
class Proposal:
    table: Table
    plan: Plan | None  # None if the question does not say what to compute on
    unexplained: list[str]  # words of the question that match nothing in the table
    doubt: str  # about a choice that had to be guessed
    anchors: int  # how many of the question's words name the table, its columns or its values
    is_lookup: bool  # it may well be about one row, which needs no computing


def propose(question: str, table: Table) -> Proposal | None:
    """Returns None if the question asks for no computation, as when "total" is part of a cell or a column's name."""
    words = Words(question)
    mapping = Mapping(table, words)
    values = conditions.find_values(mapping)
    in_name = words.with_stems(stems_of(f"{table.path.rpartition('.')[0]} {table.sheet}"))
    _name_columns(mapping, in_name)
    conditions.add_values(mapping, values)
    conditions.add_flags(mapping)
    conditions.add_comparisons(mapping)
    conditions.add_periods(mapping)
    conditions.add_exact_numbers(mapping)
    asked = {operation: found[0] for operation, pattern in OPERATIONS.items() if (found := words.take(pattern))}
    if not asked and not any(words.find("median")):
        return None
    limit = next(
        (
            int(found[0])
            for found in words.take(r"(?<=top )\d+|(?<=bottom )\d+|\d+(?= (?:most|least|\w+est))")
            if int(found[0])
        ),
        None,
    )
    grouping = words.take(r"(?:by|per|each)(?= )")
    for span in in_name + words.with_stems(stems_of(phrasing.ROWS + f" {phrasing.PEOPLE}" * _is_of_people(table))):
        words.use(span)
    conditions.add_parts_of_values(mapping)
    group = next(
        (
            column
            for by in grouping
            for span, column in mapping.named
            if 0 < span[0] - by.end() < 6 and column.kind == "text" and not _is_tested(mapping, column)
        ),
        None,
    )
    unexplained = [words.typed[slice(*span)] for span in words.unexplained()]
    unexplained += [found[0] for found in grouping if found[0] != "by" and not group]
    tested = mapping.conditions = conditions.joined(mapping.conditions, table)
    if any(" or " in words.text[one[0][1] : other[0][0]] for one, other in pairwise(tested)):
        mapping.doubts.append('Conditions on different columns were joined by "and", and not by "or".')
    if sum(len(one.values) > 1 and one.test == "is" for _, one in tested) > 1:
        mapping.doubts.append("Every combination of the values was taken, and not only the pairs that were named.")
    adds_up = "sum" in asked and asked["sum"][0] != "how much"
    asks_twice = {"highest", "lowest"} <= asked.keys() or (adds_up and not group and ("mean" in asked or limit))
    plan = _plan(mapping, asked, group, limit) if asked and not asks_twice else None
    anchors = len({*in_name, *(span for span, _ in mapping.named), *(span for span, _ in tested)})
    is_plural = re.match(r"list|show|\w+ (?!is |was |has |does )\w+s\b|who", words.text)
    names_one_row = any(
        one.test == "is" and table.columns[one.column].is_unique and len(one.values) == 1 for _, one in tested
    )
    is_lookup = (asked.keys() == {"rows"} and not is_plural) or [found[0] for found in asked.values()] == ["how much"]
    is_lookup |= names_one_row and "count" not in asked
    return Proposal(table, plan, unexplained, next(iter(mapping.doubts), ""), anchors, is_lookup)


def _name_columns(mapping: Mapping, in_name: list[Span]) -> None:
    """A column is named by all the words of its name, else by some of them, else by a usual word for it."""
    words, columns = mapping.words, mapping.table.columns.values()
    stems = {column: stems_of(re.sub(r"\(.*\)|(?<=[a-z])(?=[A-Z])", " ", column.name)) for column in columns}
    reserved = [found.span() for pattern in OPERATIONS.values() for found in words.find(pattern)]
    claims: dict[Span, list[tuple[tuple[float, int], Column]]] = defaultdict(list)
    for column in columns:
        spans = words.with_stems(stems[column])
        own = [span for span in spans if not any(start <= span[0] < end for start, end in reserved)]
        # "Total" and "Max load" name columns only where the question has another word for what to compute.
        is_whole = len(own) > 0 and len(spans) >= len(stems[column])
        spans = (
            spans
            if is_whole or (len(reserved) > 1 and len(spans) == len(stems[column]) and column.kind == "number")
            else own
        )
        held = len(stems_of(" ".join(words.text[slice(*span)] for span in spans)))
        for span in spans:
            claims[span].append(((held // len(stems[column]), held), column))
    for names, usual in phrasing.MEASURES.items():
        for found in words.find("|".join(usual.split())):
            if found.span() not in claims:
                fitting = [
                    column for column in mapping.measures + mapping.of_kind("date") if stems[column] & stems_of(names)
                ]
                claims[found.span()] += [((0, 0), column) for column in fitting]
    for span, rivals in sorted(claims.items()):
        best = [column for score, column in rivals if score == max(one for one, _ in rivals)]
        # Beside Order ID and Order Date, "orders" means the rows.
        if best and not max(score for score, _ in rivals)[0] and (len(best) > 1 or span in in_name):
            keys = [column for column in best if _IDENTIFIES.search(column.name)]
            best = keys[:1] if keys or span in in_name else best
        if rivals:
            words.use(span)
            mapping.named += [(span, column) for column in best]


def _plan(
    mapping: Mapping, asked: dict[Operation, re.Match[str]], group: Column | None, limit: int | None
) -> Plan | None:
    extreme = next((operation for operation in ("highest", "lowest") if operation in asked), None)
    operation = next(iter(asked))
    at, column = asked[operation].span(), None
    if extreme and not group:
        group = _compared_group(mapping, asked, asked[extreme])
    if (
        group
        and extreme
        and operation == extreme
        and (asked[extreme][0] in ("most", "least", "fewest") or "total" in mapping.words.text)
    ):
        operation = "sum" if any(one in mapping.measures for _, one in mapping.named) else "count"
    if extreme and operation != extreme and not group:
        if operation == "sum":  # "the highest total" is the highest of a column
            operation, at = extreme, asked[extreme].span()
        else:
            return None
    if operation == "count":
        operation, column = _counted(mapping, at) if not extreme else ("count", None)
    elif operation in ("highest", "lowest") and phrasing.OF_TIME.search(asked[operation][0]):
        ages = [one for one in mapping.measures if one.name.lower() == "age"]
        if ages and asked[operation][0] in ("oldest", "youngest"):
            operation, column = "highest" if operation == "lowest" else "lowest", ages[0]
        else:
            column = mapping.pick(mapping.of_kind("date"), at)
            if (
                column
                and _is_of_people(mapping.table)
                and asked[operation][0] in ("oldest", "youngest")
                and not re.search("birth|born|dob", column.name.lower())
            ):
                mapping.doubts.append(f"Age was taken from {column.name}.")
    elif operation != "rows":
        tested = [one for _, one in mapping.named if one.kind == "number" and _is_tested(mapping, one)]
        named = [one for _, one in mapping.named if one in mapping.measures and one not in tested]
        column = mapping.pick(named or [one for one in tested if one in mapping.measures] or mapping.usual_measures, at)
        if column and operation == "sum" and _PER_UNIT.search(column.name) and _quantities(mapping):
            mapping.doubts.append(f"{column.name} was added up as it stands, and not multiplied by a quantity.")
        if len({one.name for one in named}) > 1:
            mapping.doubts.append("The question names more than one column of numbers.")
        if (
            asked.get("sum")
            and asked["sum"][0] == "how much"
            and operation == "sum"
            and not re.search(rf"{phrasing.SPENDING.pattern}|total|altogether|combined|overall", mapping.words.text)
        ):
            mapping.doubts.append("The question may not be asking for a sum.")
    if column is None and operation not in ("count", "rows"):
        return None
    if operation == "rows" and not mapping.conditions and not mapping.words.text.startswith(("list", "show")):
        return None
    _check_all_named_are_used(mapping, operation, column, group)
    return Plan(
        operation=operation,
        column=column.name if column else None,
        conditions=[condition for _, condition in mapping.conditions],
        group_by=group.name if group else None,
        ascending=extreme == "lowest",
        limit=limit or (1 if extreme and group else None),
    )


def _compared_group(mapping: Mapping, asked: dict[Operation, re.Match[str]], extreme: re.Match[str]) -> Column | None:
    """Returns Supplier for "Which supplier has the most invoices?", where groups of rows are compared, and not rows."""
    is_pooled = (
        "total" in mapping.words.text
        or asked.keys() & {"mean", "count", "sum"}
        or extreme[0] in ("most", "least", "fewest")
    )
    if not is_pooled or (
        re.search(r"(most|least) expensive|\b(earn|paid|make)", mapping.words.text)
        and not asked.keys() & {"mean", "sum"}
    ):
        return None
    before = [column for span, column in mapping.named if span[0] < extreme.start() and column.kind == "text"]
    if (
        not before
        and mapping.words.text.startswith("who")
        and extreme[0] in ("most", "least", "fewest")
        and not all(one.is_unique for one in mapping.of_kind("text")[:1])
    ):
        mapping.doubts.append("The question may be about a sum of rows, and not about one row.")
    return next((column for column in before if not column.is_unique), None)


def _counted(mapping: Mapping, at: Span) -> tuple[Operation, Column | None]:
    """Returns what "how many" counts: rows, a column's distinct values, or the sum of a column of quantities."""
    clause = re.compile(
        r" (?:are|is|were|was|do|does|did|have|has|had|in|from|with|at|on|for|of|by|per|work)\b|$"
    ).search(mapping.words.text, at[1])
    assert clause is not None
    head = (at[1], clause.start())
    nouns = [
        column for span, column in mapping.named if head[0] <= span[0] < head[1] and not _is_tested(mapping, column)
    ]
    if nouns and nouns[0] in mapping.measures:
        return "sum", mapping.pick([one for one in nouns if one in mapping.measures], at)
    if nouns and not nouns[0].is_unique:
        return "distinct", nouns[0]
    # "How many widgets" counts things, of which one row may hold several.
    values = [span for span, one in mapping.conditions if one.test in ("is", "contains") and span[0] >= head[0]]
    last_word = (mapping.words.text[: head[1]].rstrip() or " ")[-1]
    if _quantities(mapping) and not nouns and last_word == "s" and any(span[0] < head[1] <= span[1] for span in values):
        return "sum", mapping.pick(_quantities(mapping), at)
    return "count", None


def _is_of_people(table: Table) -> bool:
    return any(stems_of(name) & stems_of(phrasing.COLUMNS_OF_PEOPLE) for name in table.names)


def _quantities(mapping: Mapping) -> list[Column]:
    return [column for column in mapping.measures if stems_of(column.name) & stems_of(phrasing.QUANTITIES)]


def _check_all_named_are_used(
    mapping: Mapping, operation: Operation, column: Column | None, group: Column | None
) -> None:
    """In "How many invoices have a discount?", Discount is meant as a condition, and the plan has none on it."""
    used = {span for span, one in mapping.named if one in (column, group) or _is_tested(mapping, one)}
    first = min((span for span, _ in mapping.named), default=None)
    for span, one in mapping.named:
        is_subject = (one.kind == "text" or _IDENTIFIES.search(one.name)) and (
            one.is_unique or _IDENTIFIES.search(one.name) or span == first or operation in ("highest", "lowest", "rows")
        )
        if (
            span not in used
            and not (is_subject and not re.search(r"\b(with|have|has) (an? )?$", mapping.words.text[: span[0]]))
            and not (operation == "rows" and span == first)
        ):
            mapping.doubts.append(f"It is not clear what the question wants of {one.name}.")


def _is_tested(mapping: Mapping, column: Column) -> bool:
    return any(condition.column == column.name for _, condition in mapping.conditions)
