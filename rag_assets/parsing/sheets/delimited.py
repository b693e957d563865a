"""Reads CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from io import StringIO
from typing import Literal

from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.decoding import decode
from rag_assets.parsing.exclusions import CREDENTIALS
from rag_assets.parsing.sheets.tables import MOST_CHARACTERS, SheetWriter
from rag_assets.parsing.signatures import refuse_other_formats
from rag_runtime.document import ParsedDocument

DELIMITERS = "\t;|,"  # the first wins a tie, as commas are the likeliest to be part of a value
SAMPLE_CHARACTERS = 200_000
_WHOLLY_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_STATED_DELIMITER = re.compile(r'"?sep=([^\n"])"?[,;\t ]*\n', re.IGNORECASE)


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    refuse_other_formats(data, "CSV")
    whole = decode(data, options)
    delimiter, text = delimiter_of(whole)
    names = set(re.split(r"\W+", text[:500].partition("\n")[0].lower()))
    if names & {"password", "login_password"} and names & {"username", "login_username", "login"}:
        raise UnreadableFileError(CREDENTIALS)
    if delimiter == "\t" and not _is_quoted(text):
        return _document((map(_unquoted, line.split("\t")) for line in text.split("\n")), [])
    reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return _document(reader, [])
    except csv.Error:
        # Line by line, a quotation mark that is never closed cannot swallow the rows below it.
        lines = (next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in text.split("\n"))
        warning = (
            f"A quotation mark is out of place at or before line {reader.line_num + (text != whole)}, "
            "so each line was read as one row. Check that the file is not cut off, or export it again."
        )
        return _document(lines, [warning])


def delimiter_of(text: str) -> tuple[str, str]:
    """And the text without Excel's line that states it."""
    csv.field_size_limit(MOST_CHARACTERS)
    if stated := _STATED_DELIMITER.match(text):
        return stated[1], text[stated.end() :]
    return _likeliest_delimiter(text[:SAMPLE_CHARACTERS]), text


def _is_quoted(text: str) -> bool:
    """Returns whether tab-separated text quotes its cells, as spreadsheets write it. Most other programs do not."""
    if '"' not in text:
        return False
    try:
        records = csv.reader(StringIO(text), delimiter="\t", skipinitialspace=True, strict=True)
        joined = [cell for record in records for cell in record if "\t" in cell]
    except csv.Error:
        return False
    is_even = len({line.count("\t") for line in text.split("\n") if "\t" in line}) == 1
    return not joined or not (is_even or any("\n" in cell for cell in joined))


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _WHOLLY_QUOTED.fullmatch(cell) else cell


def _document(records: Iterable[Iterable[str]], warnings: list[str]) -> ParsedDocument:
    builder = DocumentBuilder()
    builder.warnings += warnings
    SheetWriter(builder).write(
        {column: text for column, cell in enumerate(record) if (text := cell.strip())} for record in records
    )
    return builder.build()


def _likeliest_delimiter(sample: str) -> str:
    """The one that splits the most rows, and most evenly. A title or ragged rows defeat csv.Sniffer."""

    def score(delimiter: str, quoting: Literal[0, 3] = csv.QUOTE_MINIMAL) -> int:
        records = csv.reader(StringIO(sample), delimiter=delimiter, skipinitialspace=True, quoting=quoting)
        widths = [len(record) for record in records if any(record)]
        split = Counter(width for width in widths if width > 1)
        return split.total() + max(split.values()) if split and 4 * split.total() > len(widths) else 0

    scores = {delimiter: score(delimiter) for delimiter in DELIMITERS}
    scores["\t"] = max(scores["\t"], score("\t", csv.QUOTE_NONE))
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","
