"""Finds the conditions in a question: values of a table's cells, periods, and comparisons with numbers."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from rag_runtime.answering.computed.columns import Column, keys
from rag_runtime.answering.computed.periods import periods_in
from rag_runtime.answering.computed.phrasing import COMPARISONS, NEGATION, NUMBER, Words, number_of, stems_of
from rag_runtime.answering.computed.plan import Condition, Test
from rag_runtime.answering.computed.sheets import Table
from rag_runtime.sentences import Span

LONGEST_VALUE = 8  # words
_YES = ("yes", "y", "true")
_NO = ("no", "n", "false", "")
_NOT_A_MEASURE = re.compile(r"\b(id|no|number|code|year|zip|postcode|phone|ref)\b|#", re.IGNORECASE)


@dataclass
class Mapping:
    """What has been made so far of one question for one table."""

    table: Table
    words: Words
    conditions: list[tuple[Span, Condition]] = field(default_factory=list)
    named: list[tuple[Span, Column]] = field(default_factory=list)  # the columns that it names, in order
    doubts: list[str] = field(default_factory=list)

    def of_kind(self, kind: str) -> list[Column]:
        return [column for column in self.table.columns.values() if column.kind == kind]

    @property
    def measures(self) -> list[Column]:
        return [column for column in self.of_kind("number") if not _NOT_A_MEASURE.search(column.name.replace("_", " "))]

    @property
    def usual_measures(self) -> list[Column]:
        """The columns that a total or a comparison is about if it names none. Money goes before other numbers."""
        totals = [column for column in self.measures if stems_of(column.name) & stems_of("total amount")]
        return totals if len(totals) == 1 else self.measures

    def add(self, span: Span, column: Column, test: Test, *values: str) -> None:
        self.words.use(span)
        self.conditions.append((span, Condition(column=column.name, test=test, values=list(values))))

    def is_negated(self, span: Span) -> bool:
        """Returns whether "not" or the like stands just before the span, and marks it as used."""
        found = NEGATION.search(self.words.text[: span[0]])
        if found and self.words.is_free((found.start(), found.start() + 1)):
            self.words.use(
                (self.words.text.rfind(" ", 0, found.start() + 1) + 1, found.start() + len(found[0].split()[0]))
            )
            return True
        return False

    def pick(self, columns: list[Column], near: Span) -> Column | None:
        """Returns the column that is named nearest to the span, else the only one. A guess adds a doubt."""
        named = [
            (max(span[0] - near[1], near[0] - span[1]), span, column)
            for span, column in self.named
            if column in columns
        ]
        if named:
            _, span, _ = min(named, key=lambda one: one[0])
            columns = [column for _, other, column in named if other == span]
        if len(columns) > 1:
            self.doubts.append(f"It could mean {' or '.join(column.name for column in columns[:4])}.")
        return columns[0] if columns else None


def find_values(mapping: Mapping) -> list[tuple[Span, dict[Column, str]]]:
    """Returns the phrases that are whole cells, longest first, each with the cell in every column that has it."""
    words, spans = mapping.words, [span for _, span in mapping.words.free()]
    runs = [(first[0], last[1]) for at, first in enumerate(spans) for last in spans[at : at + LONGEST_VALUE]]
    typed = keys(pa.array([re.sub(r"['’]s$", "", words.text[slice(*run)]) for run in runs], pa.string())).to_pylist()
    forms = {
        run: [key, key.removesuffix("s"), key.removesuffix("es"), f"{key}s"][: 4 if len(key) > 3 else 1]
        for run, key in zip(runs, typed, strict=True)
        if key and not words.is_light(run)
    }
    wanted = pa.array({form for own in forms.values() for form in own}, pa.string())
    holders: dict[str, dict[Column, str]] = defaultdict(dict)
    for column in mapping.of_kind("text"):
        places = pc.index_in(wanted, column.values.filter(mapping.table.is_data)).to_pylist()
        cells = column.cells.filter(mapping.table.is_data)
        for key, place in zip(wanted.to_pylist(), places, strict=True):
            if place is not None:
                holders[key][column] = cells[place].as_py()
    found = []
    for run in sorted(forms, key=lambda run: run[0] - run[1]):
        cells = next((holders[form] for form in forms[run] if form in holders), None)
        if (
            cells
            and words.is_free(run)
            and not any(stems_of(name) == stems_of(words.text[slice(*run)]) for name in mapping.table.names)
        ):
            words.use(run)
            found.append((run, cells))
    return sorted(found, key=lambda one: one[0])


def add_values(mapping: Mapping, found: list[tuple[Span, dict[Column, str]]]) -> None:
    """Makes one condition of the values of each column, since a cell can hold only one of them."""
    joined: dict[tuple[Column, bool], tuple[Span, list[str]]] = {}
    previous: tuple[Column, bool] | None = None
    for span, cells in found:
        column = mapping.pick(list(cells), span)
        assert column is not None
        wider = column.cells.filter(pc.ends_with(pc.utf8_lower(column.cells), f" {cells[column].lower()}"))
        if len(wider) and mapping.words.text[slice(*span)].endswith("s"):
            mapping.doubts.append(f'Only "{cells[column]}" was taken, and not "{wider[0].as_py()[:60]}".')
        goes_on = (
            previous
            and previous[0] is column
            and re.fullmatch(r",? (?:or |and |nor )?", mapping.words.text[joined[previous][0][1] : span[0]])
        )
        previous = previous if goes_on and previous else (column, mapping.is_negated(span))
        earlier, values = joined.get(previous, (span, []))
        joined[previous] = ((earlier[0], span[1]), [*values, cells[column]])
    for (column, is_negated), (span, values) in joined.items():
        mapping.conditions.append(
            (span, Condition(column=column.name, test="is_not" if is_negated else "is", values=values))
        )


def joined(found: list[tuple[Span, Condition]], table: Table) -> list[tuple[Span, Condition]]:
    """Returns the conditions in order, with those that give a cell of text a choice of values as one."""
    merged: dict[object, tuple[Span, Condition]] = {}
    for span, condition in sorted(found, key=lambda one: one[0]):
        is_choice = condition.test == "is" and table.columns[condition.column].kind == "text"
        key = condition.column if is_choice else condition.model_dump_json()
        if key in merged and is_choice:
            (start, _), earlier = merged[key]
            span, condition = (
                (start, span[1]),
                condition.model_copy(update={"values": earlier.values + condition.values}),
            )
        merged[key] = span, condition
    return list(merged.values())


def add_flags(mapping: Mapping) -> None:
    """A column of yes and no, such as Paid, is a condition as soon as it is named."""
    for span, column in list(mapping.named):
        if column.kind == "text" and pc.all(pc.is_in(column.values, pa.array(_YES + _NO))).as_py():
            mapping.named.remove((span, column))
            if all(condition.column != column.name for _, condition in mapping.conditions):
                yes = column.cells.filter(pc.is_in(column.values, pa.array(_YES))).unique().to_pylist() or ["Yes"]
                mapping.add(span, column, "is_not" if mapping.is_negated(span) else "is", *yes)


def add_comparisons(mapping: Mapping) -> None:
    words = mapping.words
    named = [column for _, column in mapping.named if column.kind == "number"]
    limits: list[tuple[re.Match[str], list[Test]]] = [
        (found, ["at_least", "at_most"])
        for found in words.find(rf"between ({NUMBER}) and ({NUMBER})")
        if not (mapping.of_kind("date") and re.fullmatch(r"\D+(19|20)\d\d\D+(19|20)\d\d", found[0]))
    ]
    limits += [(found, [test]) for test, pattern in COMPARISONS.items() for found in words.find(pattern)]
    for found, tests in limits:
        if words.is_free(found.span()) and (column := mapping.pick(named or mapping.usual_measures, found.span())):
            for test, number in zip(tests, filter(None, found.groups()), strict=True):
                mapping.add(found.span(), column, test, number_of(number))
                if _may_be_in_other_units(number, column):
                    mapping.doubts.append(f'It is not clear what "{number}" is in the units of {column.name}.')


def _may_be_in_other_units(number: str, column: Column) -> bool:
    """A column may be in millions, in metres or in fractions, and then "10m" or "5%" is not to be taken as it reads."""
    written = f"{column.name} {' '.join(after for _, after in column.units(column.is_filled))}"
    if number.endswith("%"):
        return not re.search(r"%|percent|pct", written, re.IGNORECASE)
    is_scaled = re.search(r"\b(?:thousands?|millions?|billions?|[km]|[mb]n|0{3}s?)\b", written, re.IGNORECASE)
    return bool(is_scaled) and (number[-1].isalpha() or ("," in number and "(m)" not in written))


def add_periods(mapping: Mapping) -> None:
    dated = mapping.of_kind("date")
    years = [column for column in mapping.of_kind("number") if "year" in column.name.lower()]
    periods = list(periods_in(mapping.words.text, 2000))
    if sum(len(one.limits) == 2 for one in periods) > 1:
        return  # no date is in two periods, so their words stay unexplained
    for first in periods:
        if not mapping.words.is_free((first.span[1] - 1, first.span[1])):
            continue
        if column := mapping.pick(dated, first.span):
            seen = pc.year(column.values).drop_null().unique().to_pylist()
            period = next((one for one in periods_in(mapping.words.text, max(seen)) if one.span == first.span), first)
            if not period.has_year and len(seen) > 1:
                mapping.doubts.append(f"The question gives no year, so {max(seen)} was taken.")
            for test, day in period.limits:
                mapping.add(period.span, column, test, day.isoformat())
        elif (
            years
            and all(day.strftime("%m-%d") in ("01-01", "12-31") for _, day in first.limits)
            and not re.search(r"jan|dec", mapping.words.text[slice(*first.span)])
        ):
            for test, day in first.limits:
                mapping.add(first.span, years[0], test, str(day.year))


def add_exact_numbers(mapping: Mapping) -> None:
    """Reads "with a rating of 5" and "on floor 3"."""
    for span, column in mapping.named:
        found = re.compile(rf" ?(?:of |is |was |= ?)?({NUMBER})(?!\w)").match(mapping.words.text, span[1])
        if column.kind == "number" and found and mapping.words.is_free(found.span(1)):
            mapping.add(found.span(), column, "is", number_of(found[1]))


def add_parts_of_values(mapping: Mapping) -> None:
    """Reads "Contoso" as "Contoso Ltd", and "unpaid" as not "Paid"."""
    for span in mapping.words.unexplained():
        word = re.sub(r"['’]s$", "", mapping.words.text[slice(*span)])
        pattern = rf"(^| ){re.escape(word.removesuffix('s') if len(word) > 3 else word)}s?( |$)"
        texts = mapping.of_kind("text")
        holders = {
            column: column.cells.filter(
                pc.and_(mapping.table.is_data, pc.match_substring_regex(column.values, pattern))
            ).unique()
            for column in texts
        }
        opposites = [
            column for column in texts if word.startswith("un") and pc.index(column.values, word[2:]).as_py() >= 0
        ]
        if column := mapping.pick([column for column in texts if len(holders[column])], span):
            cells = holders[column][:3].to_pylist()
            # "Not paid" has the word "paid" in it, and means the opposite.
            if len(cells) > 1 or re.search(r"\b(not?|non|never)\b", cells[0], re.IGNORECASE):
                mapping.doubts.append(f'"{word}" is only part of values in {column.name}, such as "{cells[0][:60]}".')
            if len(cells) > 1:
                mapping.add(span, column, "contains", word, word.removesuffix("s"))
            else:
                mapping.add(span, column, "is_not" if mapping.is_negated(span) else "is", cells[0])
        elif column := mapping.pick(opposites, span):
            mapping.add(span, column, "is_not", column.cells[pc.index(column.values, word[2:]).as_py()].as_py())
