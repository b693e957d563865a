"""Runs each indexing stage, and describes what it did in the form that Dagster records."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import dagster as dg

from rag_assets.defs import metadata
from rag_assets.defs.documents import DATA_VERSION
from rag_assets.parsing.tools import require_pdf_parser
from rag_assets.releases.plan import RunPlan
from rag_assets.stages.documents import update_documents
from rag_assets.stages.models import update_models
from rag_assets.stages.order import STAGES
from rag_assets.workers.contract import Workers
from rag_assets.writing.writer import Writer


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
    shown = metadata.work_done(work) | counts | {"parsed": work.parsed} | metadata.files(writer.store, work)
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
    return Update(metadata.work_done(work) | metadata.of_stage(writer.store, stage.table, work), work.table.fingerprint)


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
