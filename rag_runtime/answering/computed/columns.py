"""One column of a sheet, with its cells read as numbers, dates or text."""

from functools import cached_property
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

TYPED_SHARE = 0.8  # of a column's filled cells that must be numbers, or dates
SAMPLE = 200
_BLANKS = pa.array(["", "-", "–", "—", "n/a", "na", "null"])
_CURRENCY = r"[A-Z]{0,2}[$£€¥₹]|USD|GBP|EUR|CHF"
_AMOUNT = (
    rf"^(?P<sign>[(−+-]?) ?(?P<before>(?:{_CURRENCY})?) ?(?P<inner>[(−-]?)"
    r"(?P<digits>\d(?:[\d.,' ]*\d)?|\.\d+) ?(?P<after>[^\d\s()]{0,5})\)?$"
)
# For each way of writing numbers: its pattern, what groups thousands, and the decimal mark.
_NOTATIONS = (
    (r"^(\d{1,3}([,' ]\d{3})+|\d*)(\.\d+)?$", r"[,' ]", "."),
    (r"^(\d{1,3}([.' ]\d{3})+|\d+)(,\d+)?$", r"[.' ]", ","),
)
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%b %d, %Y", "%b %d %Y", "%d-%b-%y", "%d-%b-%Y", "%d.%m.%y", "%d.%m.%Y"),
    *("%d/%m/%y", "%m/%d/%y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
)

ColumnKind = Literal["number", "date", "text"]


class Column:
    def __init__(self, name: str, cells: pa.Array) -> None:
        self.name = name
        self.cells = cells
        self.is_filled = pc.invert(pc.is_in(pc.utf8_lower(cells), _BLANKS))
        self._sample = cells.filter(self.is_filled)
        self._filled = len(self._sample)
        self._sample = self._sample[:: 1 + self._filled // SAMPLE]

    @cached_property
    def kind(self) -> ColumnKind:
        least = max(1, TYPED_SHARE * len(self._sample))
        if any(_count(_dates(self._sample, form)) >= least for form in _DATE_FORMATS):
            return "date"
        return "number" if any(_count(_numbers(self._sample, *way)) >= least for way in _NOTATIONS) else "text"

    @cached_property
    def values(self) -> pa.Array:
        """The cells as numbers, as dates, or as keys to compare text by. A cell that is none of them is null."""
        if self.kind == "text":
            return keys(self.cells)
        return pc.coalesce(*self._readings) if self.kind == "date" else max(self._readings, key=_count)

    @cached_property
    def day_may_be_month(self) -> bool:
        """Whether no date shows if 03/04 is in March or in April."""
        if self.kind != "date" or len(self._readings) < 2:
            return False
        first, second = self._readings[:2]
        return _count(first) == _count(second) and bool(pc.any(pc.not_equal(first, second)).as_py())

    @cached_property
    def point_may_group(self) -> bool:
        """Whether no number shows if 1.200 is more than a thousand or less than two."""
        if self.kind != "number" or pc.any(pc.match_substring_regex(self.cells, r"\b0\.")).as_py():
            return False
        english, continental = self._readings
        return _count(english) == _count(continental) and bool(
            pc.any(pc.less(pc.abs(english), pc.abs(continental))).as_py()
        )

    def units(self, rows: pa.Array) -> list[tuple[str, str]]:
        """Returns each distinct pair of what stands before and after those rows' numbers, such as ("£", "")."""
        parts = pc.extract_regex(self.cells.filter(rows), _AMOUNT).drop_null()
        pairs = pc.binary_join_element_wise(parts.field("before"), parts.field("after"), "\t").unique().to_pylist()
        return [tuple(pair.split("\t")) for pair in pairs if pair != "\t"]

    @cached_property
    def decimals(self) -> int:
        """The fewest places that write every number exactly, or two for money that has them."""
        values = self.values.drop_null()
        exact = (
            places
            for places in range(7)
            if pc.all(pc.less(pc.abs(pc.subtract(pc.round(values, places), values)), 1e-9)).as_py()
        )
        has_cents = pc.any(pc.match_substring_regex(self._sample, r"[.,]\d\d\D*$")).as_py()
        return max(next(exact, 6), 2 * bool(has_cents))

    @cached_property
    def is_unique(self) -> bool:
        return bool(pc.count_distinct(self.cells.filter(self.is_filled)).as_py() == self._filled)

    @cached_property
    def _readings(self) -> list[pa.Array]:
        if self.kind == "number":
            return [_numbers(self.cells, *way) for way in _NOTATIONS]
        forms = (form for form in _DATE_FORMATS if _count(_dates(self._sample, form)))
        return sorted((_dates(self.cells, form) for form in forms), key=lambda dates: -_count(dates))


def keys(cells: pa.Array) -> pa.Array:
    """Returns text without case, accents or punctuation. The signs of "C++" and "A-" stay."""
    plain = pc.replace_substring_regex(pc.utf8_normalize(pc.utf8_lower(cells), "NFKD"), r"\p{Mn}", "")
    for letter, typed in zip("łøđß", ("l", "o", "d", "ss"), strict=True):
        plain = pc.replace_substring(plain, letter, typed)
    return pc.utf8_trim(pc.replace_substring_regex(plain, r"[^\pL\pN+#]+(.)", r" \1"), " .,:;!?)\"'")


def _numbers(cells: pa.Array, pattern: str, grouping: str, mark: str) -> pa.Array:
    parts = pc.extract_regex(cells, _AMOUNT)
    digits = pc.struct_field(parts, "digits")
    digits = pc.if_else(pc.match_substring_regex(digits, pattern), digits, None)
    values = pc.cast(pc.replace_substring(pc.replace_substring_regex(digits, grouping, ""), mark, "."), pa.float64())
    signs = pc.binary_join_element_wise(pc.struct_field(parts, "sign"), pc.struct_field(parts, "inner"), "")
    return pc.if_else(pc.match_substring_regex(signs, "[(−-]"), pc.negate(values), values)


def _dates(cells: pa.Array, form: str) -> pa.Array:
    days = pc.replace_substring_regex(cells, r"[T ]\d\d?:\d\d.*$", "")
    dates = pc.strptime(days, form, "s", error_is_null=True)
    return pc.cast(pc.if_else(pc.greater(pc.year(dates), 1000), dates, None), pa.date32())


def _count(values: pa.Array) -> int:
    return int(len(values) - values.null_count)
