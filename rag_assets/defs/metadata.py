"""What the assets show in the UI: paths and counts, and never a document's text."""

from typing import Any

import dagster as dg
import pyarrow as pa

from rag_assets.indexing.work import Work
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
    """Failed files first. A run that wrote nothing opens no table for it."""
    if not work.rows_written:
        return {}
    rows = store.read(work.table, ["document", "characters", "failure"])
    return {"files": table(rows.sort_by([("failure", "ascending"), ("document", "ascending")]))}


def chunk_counts(store: Store, work: Work) -> dict[str, Any]:
    if not work.rows_written:
        return {}
    counts = (
        sources.chunk_counts(Lookup(store, work.table)).drop_columns("source_id").sort_by([("chunks", "descending")])
    )
    return {"largest_documents": table(counts)}


def recall(work: Work) -> dict[str, Any]:
    if (index := work.table.index) is None:
        return {"search": "exact"}
    return {"search": "approximate", **index.model_dump(exclude={"changes"})}


def table(rows: pa.Table) -> dg.TableMetadataValue:
    """A table value, unlike Markdown, shows a file's name as plain text."""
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
