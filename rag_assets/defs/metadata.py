"""Describes for the UI what is in the store and what a run redid: paths and counts, and never a document's text."""

from typing import Any

import dagster as dg
import pyarrow as pa
import pyarrow.compute as pc

from rag_assets.stages.upstream import Work
from rag_runtime.file_names import printable
from rag_runtime.store import sources
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.reader import Store

ROWS_SHOWN = 50


def work_done(work: Work) -> dict[str, Any]:
    return {
        "dagster/row_count": work.table.rows,
        "dagster/table_name": work.table.name,
        "version": work.table.version,
        "rows_written": work.rows_written,
    }


def files(store: Store, work: Work) -> dict[str, Any]:
    """Lists the files that are not indexed, and those with warnings, each with the reasons."""
    rows = store.read(work.table, ["document", "characters", "failure", "warnings"]).sort_by("document")
    is_failed, is_warned = pc.field("failure").is_valid(), pc.list_value_length(pc.field("warnings")) > 0
    warned = rows.filter(is_warned)
    tables = {
        "failed_files": rows.filter(is_failed).select(["document", "failure"]),
        "files_with_warnings": pa.table(
            [warned["document"], pc.binary_join(warned["warnings"], " ")], ["document", "warnings"]
        ),
        "files": rows.filter(~is_failed).select(["document", "characters"]),
    }
    return {name: table(listed) for name, listed in tables.items() if len(listed)}


def of_stage(store: Store, kind: str, work: Work) -> dict[str, Any]:
    shown: dict[str, Any] = {"embedded": work.embedded}
    if kind == "chunks" and work.rows_written:  # a run that wrote nothing opens no table for it
        counts = sources.chunk_counts(Lookup(store, work.table)).drop_columns("source_id")
        shown["largest_documents"] = table(counts.sort_by([("chunks", "descending")]))
    if kind == "dense":
        index = work.table.index
        shown |= {"search": "approximate", **index.model_dump(exclude={"changes"})} if index else {"search": "exact"}
    return shown


def table(rows: pa.Table) -> dg.TableMetadataValue:
    """Returns a table value, which, unlike Markdown, shows a file's name as plain text."""
    return dg.MetadataValue.table(
        [
            dg.TableRecord({name: printable(value) if isinstance(value, str) else value for name, value in row.items()})
            for row in rows.slice(0, ROWS_SHOWN).to_pylist()
        ],
        dg.TableSchema(
            [
                dg.TableColumn(column.name, "int" if pa.types.is_integer(column.type) else "string")
                for column in rows.schema
            ]
        ),
    )
