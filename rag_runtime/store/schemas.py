"""The tables' columns, and how a parsed document becomes a row and back."""

import json
from typing import Any

import pyarrow as pa

from rag_runtime.document import Block, PageSpan, ParsedDocument

HEADING_SEPARATOR = " › "  # in the first line of a chunk's context

_CHUNK_IDS = [("id", pa.int64()), ("source_id", pa.int64()), ("text_id", pa.int64())]
_SPAN = [("start", pa.int32()), ("end", pa.int32())]
_CORNERS = [(name, pa.float32()) for name in ("x0", "y0", "x1", "y1")]

# One row a file, indexed or not.
DOCUMENTS = pa.schema(
    [
        ("id", pa.int64()),
        ("document", pa.string()),
        ("sha256", pa.string()),
        ("scan_id", pa.int64()),  # of the file and its parser; null if the row may change while they do not
        ("parsed_id", pa.int64()),
        ("digest", pa.string()),
        ("failure", pa.string()),
        ("warnings", pa.list_(pa.string())),
        ("title", pa.string()),
        ("language", pa.string()),
        ("characters", pa.int64()),
        ("metadata", pa.string()),
    ]
)

# One row for each distinct content, so that copies and renamed files share it.
PARSED = pa.schema(
    [
        ("id", pa.int64()),
        ("digest", pa.string()),
        ("failure", pa.string()),
        ("attempts", pa.int32()),
        ("retry_at", pa.float64()),
        ("awaits", pa.list_(pa.string())),
        ("characters", pa.int64()),
        ("title", pa.string()),
        ("language", pa.string()),
        ("page_count", pa.int32()),
        ("fields", pa.string()),
        ("warnings", pa.list_(pa.string())),
        ("text", pa.large_string()),
        ("blocks", pa.list_(pa.struct([*_SPAN, ("kind", pa.string()), ("level", pa.int8())]))),
        ("pages", pa.list_(pa.struct([*_SPAN, ("page", pa.int32())]))),
        ("boxes", pa.list_(pa.struct([*_SPAN, ("page", pa.int32()), *_CORNERS]))),
    ]
)

CHUNKS = pa.schema(
    [
        *_CHUNK_IDS,
        ("document", pa.string()),
        *_SPAN,
        ("language", pa.string()),
        ("context", pa.string()),
        ("text", pa.string()),
    ]
)

SPARSE = pa.schema([("id", pa.int64()), ("source_id", pa.int64()), ("terms", pa.list_(pa.string()))])
SPLADE = pa.schema([*_CHUNK_IDS, ("tokens", pa.list_(pa.int32())), ("weights", pa.list_(pa.float32()))])

# A large store's commonest terms, each with the share of the chunks that hold it and its mean count in a chunk.
VOCABULARY = pa.schema([("term", pa.string()), ("share", pa.float64()), ("mean_count", pa.float64())])


def dense_schema(dimension: int) -> pa.Schema:
    return pa.schema([*_CHUNK_IDS, ("vector", pa.list_(pa.float32(), dimension))])


def indexed_text(context: str, text: str) -> str:
    """What the models and the keyword index see of a chunk."""
    return f"{context}\n{text}" if context else text


def parsed_columns(document: ParsedDocument) -> dict[str, Any]:
    return {
        "characters": len(document.text),
        "title": document.title,
        "page_count": document.page_count,
        "fields": json.dumps(document.fields, sort_keys=True),
        "warnings": list(document.warnings),
        "text": document.text,
        "blocks": list(document.blocks),
        "pages": list(document.pages),
        "boxes": list(document.boxes),
    }


def parsed_document(row: dict[str, Any]) -> ParsedDocument:
    """From a row with `text` and whichever of `blocks` and `pages` were read."""
    return ParsedDocument(
        text=row["text"],
        blocks=[Block(**block) for block in row.get("blocks", ())],
        pages=[PageSpan(**page) for page in row.get("pages", ())],
    )
