"""Defines the indexing assets. Each calls one stage, which does only the work that is missing."""

from dataclasses import replace
from typing import Any

import dagster as dg

from rag_assets.chunking.chunkers import CHUNKERS
from rag_assets.defs import updates
from rag_assets.defs.documents import documents
from rag_assets.defs.resources import Indexing, StoreAccess
from rag_assets.evaluation.gate import regression
from rag_assets.evaluation.report.staleness import restate_staleness
from rag_assets.releases.plan import RunPlan
from rag_assets.releases.publish import Outcome, update_release
from rag_assets.settings import BuildSettings
from rag_assets.stages.checks import CHECKS, described, failure_message, faults
from rag_assets.stages.order import STAGES, Stage, is_built
from rag_assets.writing.writer import Writer
from rag_runtime.errors import RagError

GATE = "not_reliably_worse"
REINDEX = "reindex"
PARTITION = "dagster/partition"
Access = dg.ResourceParam[StoreAccess]
by_chunker = dg.StaticPartitionsDefinition(list(CHUNKERS))


@dg.asset(group_name="indexing", kinds={"lance"}, deps=[documents])
def parsed_documents(context: dg.AssetExecutionContext, indexing: Access) -> dg.MaterializeResult[None]:
    """One row for each file in the folder: its text and structure, or the reason why it is not indexed."""
    with indexing.step(context) as (build, writer, workers):
        for override in build.overrides:
            context.log.info(override)
        return updates.documents(build, writer, workers).as_result()


@dg.asset(group_name="indexing", kinds={"onnx"})
def models(context: dg.AssetExecutionContext, indexing: Access) -> dg.MaterializeResult[None]:
    """The embedder and the other models as ONNX files inside the store, so that a store is all an app needs."""
    with indexing.step(context) as (build, writer, _):
        return updates.models(build, writer).as_result()


def _chunker_asset(name: str, stage: Stage) -> dg.AssetsDefinition:
    checks = CHECKS[stage.table]

    @dg.asset(
        name=name,
        description=stage.update.__doc__,
        group_name="indexing",
        kinds={"lance"},
        deps=stage.upstream,
        partitions_def=by_chunker,
        check_specs=[
            dg.AssetCheckSpec(one, asset=name, blocking=True, description=described(one, checks[one])) for one in checks
        ],
    )
    def asset(context: dg.AssetExecutionContext, indexing: Access) -> dg.MaterializeResult:  # type: ignore[type-arg]
        with indexing.step(context) as (build, writer, workers):
            settings, failures = build.settings, dict.fromkeys(checks, "")
            own, *others = _chunkers_of(context, settings)
            for chunker in (*others, own):
                update = updates.partition(build, writer, workers, name, chunker)
                found = faults(writer, settings, stage.table, chunker)
                found |= (
                    faults(writer, settings, "splade", chunker) if stage.table == "sparse" and settings.splade else {}
                )
                for check, kinds in checks.items():
                    if counts := {kind: found[kind] for kind in kinds if kind in found}:
                        failures[check] = failure_message(stage.table, chunker, counts)
                if chunker != own:
                    context.log_event(update.as_event(name, chunker))
            if own not in settings.served_chunkers and is_built(writer, settings, own):
                writer.state.requested.append(own)
                writer.save()
        results = [
            dg.AssetCheckResult(check_name=one, passed=not why, description=why or None)
            for one, why in failures.items()
        ]
        return update.as_result(results)

    return asset


def _chunkers_of(context: dg.AssetExecutionContext, settings: BuildSettings) -> list[str]:
    """Returns the run's partition and, if it goes on to a release, the served chunkers, which that needs too.

    Dagster gives a run one partition or a range of them, and the served chunkers need not be neighbours.
    """
    if not context.has_partition_key:
        raise RagError(f"The run names no chunker. Choose a partition, or set the run's tag {PARTITION}.")
    selected = context.run.asset_selection
    publishes = dg.AssetKey("release") in selected if selected else context.job_name == REINDEX
    return list(dict.fromkeys([context.partition_key, *(settings.served_chunkers if publishes else ())]))


chunker_assets = [_chunker_asset(name, stage) for name, stage in STAGES.items()]
INDEXES: list[Any] = [name for name in STAGES if all(name not in stage.upstream for stage in STAGES.values())]
_GATE_SPEC = dg.AssetCheckSpec(
    GATE, asset="release", blocking=True, description="New settings or models do not lose on the store's question set."
)


# It names the folder too, because Dagster marks as stale only what depends on a change directly.
@dg.asset(group_name="indexing", kinds={"json"}, deps=[documents, *INDEXES], check_specs=[_GATE_SPEC])
def release(context: dg.AssetExecutionContext, indexing: Access) -> dg.MaterializeResult:  # type: ignore[type-arg]
    """The manifest that apps read: one snapshot of the documents, and the tables and models built from it."""
    with indexing.step(context) as (build, writer, _):
        outcome = verdict = _published(build, writer)
    if verdict.rejected:  # the settings are kept back, and a deleted file must go all the same
        indexing.request = replace(indexing.request, as_served=True, rebuild=False)
        with indexing.step(context) as (build, writer, workers):
            updates.catch_up(context, build, writer, workers, build.settings.served_chunkers)
            outcome = _published(build, writer)
    contents = outcome.release.contents
    return dg.MaterializeResult(
        metadata={
            "release": outcome.release.id,
            "published": outcome.published,
            "outcome": outcome.reason,
            "documents": contents.indexed,
            "failed": contents.failed,
            "default": f"{contents.chunker}, {contents.retriever}",
            **{f"chunks ({name})": tables.chunks.rows for name, tables in contents.chunkers.items()},
        },
        data_version=dg.DataVersion(outcome.release.id),
        check_results=[dg.AssetCheckResult(passed=not verdict.rejected, description=verdict.reason)],
    )


def _published(build: RunPlan, writer: Writer) -> Outcome:
    outcome = update_release(build, writer, regression)
    restate_staleness(writer.store)
    return outcome


def indexing_definitions(chunker: str) -> dg.Definitions:
    """Returns the assets and their jobs. A `reindex` that is launched with no partition takes that chunker's."""
    built = [parsed_documents, models, *chunker_assets, release]
    jobs = [
        dg.define_asset_job(
            REINDEX,
            built,
            run_tags={PARTITION: chunker},
            description="Updates the chosen chunker and those served, and publishes.",
        ),
        dg.define_asset_job("read_sources", [parsed_documents, models], description="Parses and fetches."),
        dg.define_asset_job("build_chunker", chunker_assets, description="Indexes one chunker."),
        dg.define_asset_job("publish", [release], description="Publishes what has been built."),
    ]
    resources = {"indexing": Indexing.configure_at_launch()}
    # Steps take turns at the store's lock and use every core, so a process for each would only add start-up time.
    return dg.Definitions([documents, *built], jobs=jobs, resources=resources, executor=dg.in_process_executor)
