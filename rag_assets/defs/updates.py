"""Runs each indexing stage, and describes for the UI what it did: paths and counts, and never a document's text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import dagster as dg
import pyarrow as pa
import pyarrow.compute as pc

from rag_assets.defs.documents import DATA_VERSION
from rag_assets.parsing.tools import require_pdf_parser
from rag_assets.releases.plan import RunPlan
from rag_assets.stages.documents import update_documents
from rag_assets.stages.models import update_models
from rag_assets.stages.order import STAGES
from rag_assets.stages.upstream import Work
from rag_assets.workers.contract import Workers
from rag_assets.writing.writer import Writer
from rag_runtime.file_names import printable
from rag_runtime.store import sources
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.reader import Store

ROWS_SHOWN = 50


class Update(NamedTuple):
    shown: dict[str, Any]
    version: str

    def as_result(self, checks: Sequence[dg.AssetCheckResult] = ()) -> dg.MaterializeResult[None]:
        return dg.MaterializeResult(
            metadata=self.shown, check_results=checks, data_version=dg.DataVersion(self.version)
        )

    def as_event(self, asset: str, chunker: str | None = None) -> dg.AssetMaterialization:
        return dg.AssetMaterialization(asset, metadata=self.shown, partition=chunker, tags={DATA_VERSION: self.version})


def documents(build: RunPlan, writer: Writer, workers: Workers) -> Update:
    require_pdf_parser(build.settings.pdf_parser)
    request = build.request
    work = update_documents(writer, build.settings, workers, rebuild=request.rebuild, replace=request.replace)
    assert writer.state.listing is not None
    counts = writer.state.listing.model_dump(include={"folder", "indexed", "failed", "warned"})
    shown = work_done(work) | counts | {"parsed": work.parsed} | _files(writer.store, work)
    return Update(shown, work.table.fingerprint)


def models(build: RunPlan, writer: Writer) -> Update:
    request, has_llm = build.request, bool(build.run.llm)
    copied = update_models(
        writer, build.settings, rebuild=request.rebuild, has_llm=has_llm, as_served=request.as_served
    )
    cards = writer.state.models
    shown = {role: f"{card.name} ({card.precision}, {card.max_tokens} tokens)" for role, card in cards.items()}
    return Update({**shown, "copied": copied}, "-".join(card.fingerprint for card in cards.values()))


def partition(build: RunPlan, writer: Writer, workers: Workers, asset: str, chunker: str) -> Update:
    stage = STAGES[asset]
    work = stage.update(writer, build.settings, workers, chunker, build.request.rebuild)
    return Update(work_done(work) | _of_stage(writer.store, stage.table, work), work.table.fingerprint)


def catch_up(
    context: dg.AssetExecutionContext, build: RunPlan, writer: Writer, workers: Workers, chunkers: Sequence[str]
) -> None:
    """Brings the chunkers up to date from within another asset's step, and records that for the assets concerned.

    A chunker that is not served is not recorded, since one whose partitions are materialised goes on to be served.
    """
    context.log_event(documents(build, writer, workers).as_event("parsed_documents"))
    context.log_event(models(build, writer).as_event("models"))
    for chunker in chunkers:
        for asset in STAGES:
            update = partition(build, writer, workers, asset, chunker)
            if chunker in build.settings.served_chunkers:
                context.log_event(update.as_event(asset, chunker))


def work_done(work: Work) -> dict[str, Any]:
    return {
        "dagster/row_count": work.table.rows,
        "dagster/table_name": work.table.name,
        "version": work.table.version,
        "rows_written": work.rows_written,
    }


def _files(store: Store, work: Work) -> dict[str, Any]:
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


def _of_stage(store: Store, kind: str, work: Work) -> dict[str, Any]:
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
