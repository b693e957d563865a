"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from io import StringIO

from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.decoding import decode
from rag_assets.parsing.sheets.tables import MOST_CHARACTERS, SheetWriter
from rag_assets.parsing.signatures import refuse_other_formats
from rag_runtime.document import ParsedDocument

DELIMITERS = "\t;|,"  # the first wins a tie, as commas are the likeliest to be part of a value
SAMPLE_CHARACTERS = 200_000
_STATED_DELIMITER = re.compile(r'"?sep=([^\n"])"?[,;\t ]*\n', re.IGNORECASE)


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    refuse_other_formats(data, "CSV")
    whole = decode(data, options)
    delimiter, text = delimiter_of(whole)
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


def _document(records: Iterable[list[str]], warnings: list[str]) -> ParsedDocument:
    builder = DocumentBuilder()
    builder.warnings += warnings
    SheetWriter(builder).write(
        {column: text for column, cell in enumerate(record) if (text := cell.strip())} for record in records
    )
    return builder.build()


def _likeliest_delimiter(sample: str) -> str:
    """The one that splits the most rows, and most evenly. A title or ragged rows defeat csv.Sniffer."""

    def score(delimiter: str) -> int:
        records = csv.reader(StringIO(sample), delimiter=delimiter, skipinitialspace=True)
        widths = [len(record) for record in records if any(record)]
        split = Counter(width for width in widths if width > 1)
        return split.total() + max(split.values()) if split and 4 * split.total() > len(widths) else 0

    best = max(DELIMITERS, key=score)
    return best if score(best) else ","
