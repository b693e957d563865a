"""Reads a Jupyter notebook as Markdown: its prose, its code, and what the code printed."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import nbformat

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.decoding import decode
from rag_assets.parsing.text.markdown import markdown_document
from rag_assets.parsing.text.records import MOST_VALUES, TOO_MANY
from rag_assets.parsing.text.secrets import MASK, MASKED, masked, refuse_key_files
from rag_runtime.document import ParsedDocument

LONGEST_OUTPUT = 20_000  # characters; a longer one is a log
_COLOURS = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    source = decode(data, options)
    refuse_key_files(source, is_data=False)
    if sum(map(source.count, ",[{")) > MOST_VALUES:
        raise UnreadableFileError(TOO_MANY)
    try:
        with warnings.catch_warnings(action="ignore"):  # its validator, which `nbformat.reads` runs, logs cells' text
            cells = nbformat.convert(nbformat.reader.reads(source), 4).cells
    except (ValueError, AttributeError, RecursionError, nbformat.ValidationError):
        raise UnreadableFileError("It is cut off or damaged, or not a notebook. Save it again.") from None
    outputs = [list(_outputs(cell)) for cell in cells]
    parts = []
    for cell, printed in zip(cells, outputs, strict=True):
        parts.append(cell.source if cell.cell_type == "markdown" else _fenced(cell.source))
        parts += [_fenced(text[:LONGEST_OUTPUT]) for text in printed]
    document = markdown_document("\n\n".join(filter(None, parts)).encode(errors="replace").decode())
    is_cut = any(len(text) > LONGEST_OUTPUT for printed in outputs for text in printed)
    cut = f"Of each cell's output, only the first {LONGEST_OUTPUT:,} characters were read."
    return replace(document, warnings=[*document.warnings, *[cut] * is_cut, *[MASKED] * (MASK in document.text)])


def _outputs(cell: Any) -> Iterator[str]:
    for output in cell.get("outputs", ()):
        shown = output.get("data", {})
        if output.output_type == "error":
            yield f"{output.get('ename')}: {output.get('evalue')}"
        elif "text/html" in shown and shown.get("text/plain", "<").startswith("<"):  # which only names an object
            from rag_assets.parsing.markup.web.page import html_document  # docling takes seconds to import

            yield html_document(shown["text/html"]).text
        elif not any(kind.startswith("image/") for kind in shown):  # a picture's text is only its size
            yield _COLOURS.sub("", output.get("text") or shown.get("text/markdown") or shown.get("text/plain", ""))


def _fenced(code: str) -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in ["", *re.findall("`+", code)]))
    return f"{fence}\n{masked(code, is_data=False).strip(chr(10))}\n{fence}" if code.strip() else ""
