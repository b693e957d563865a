"""Reindexing from end to end, as the command line, the schedule and the `reindex` job all do it.

A Dagster job cannot hold both partitioned and unpartitioned assets and run each once, so this is a
sequence of runs, under one hold of the store's lock.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import dagster as dg

from rag_assets.defs import assets
from rag_assets.defs.instance import storage_faults
from rag_assets.defs.resources import Indexing
from rag_assets.indexing.build import Build, Request, plan
from rag_assets.indexing.models import fetch_models, recipe_key
from rag_assets.indexing.scan import checked_folder
from rag_assets.indexing.summary import Summary, summarise
from rag_assets.indexing.writer import writing
from rag_assets.parsing.tools import require_pdf_parser
from rag_runtime.errors import RagError

ASSET_JOBS = [
    dg.define_asset_job("read_sources", [assets.parsed_documents, assets.models], description="Parses and fetches."),
    dg.define_asset_job(
        "build_chunker", [assets.chunks, assets.dense_index, assets.sparse_index], description="Indexes one chunker."
    ),
    dg.define_asset_job("publish", [assets.release], description="Publishes what has been built."),
]


class _RejectedError(RagError):
    pass


def check_before_writing(build: Build) -> None:
    """Raises for a bad setting, folder or model while the store is still untouched."""
    checked_folder(build)
    fetch_models(build)
    require_pdf_parser(build.settings.pdf_parser)


def reindex(request: Request, instance: dg.DagsterInstance) -> Summary:
    """If the gate rejects the settings, the documents' changes are still published, under the served ones."""
    build = plan(request)
    with writing(build.store, build.run.lock_timeout) as writer:
        build = plan(request)
        results: list[dg.ExecuteInProcessResult] = []

        def build_and_publish(request: Request) -> None:
            results.extend(build_tables(request, instance, plan(request).settings.served_chunkers))
            run_job(_definitions(), "publish", request, instance)

        as_served, rejection = replace(request, as_served=True, rebuild=False), None
        already_rejected = request.unattended and writer.state.rejected == recipe_key(build)
        try:
            build_and_publish(as_served if already_rejected else request)
        except _RejectedError as error:
            rejection = str(error)
            build_and_publish(as_served)
        overrides = [] if rejection or already_rejected else build.overrides
        summary = summarise(build.store, build.served, total(results, "parsed"), total(results, "embedded"), overrides)
        return replace(summary, rejection=rejection)


def build_tables(
    request: Request, instance: dg.DagsterInstance, chunkers: Sequence[str]
) -> list[dg.ExecuteInProcessResult]:
    runs = [("read_sources", None), *(("build_chunker", chunker) for chunker in chunkers)]
    return [run_job(_definitions(), job, request, instance, partition) for job, partition in runs]


def run_job(
    definitions: dg.Definitions,
    name: str,
    request: Request,
    instance: dg.DagsterInstance,
    partition: str | None = None,
    **resources: Any,
) -> dg.ExecuteInProcessResult:
    config: dict[str, Any] = dg.RunConfig(
        resources={"indexing": Indexing.asking(request), **resources}
    ).to_config_dict()
    config["loggers"] = {"console": {"config": {"log_level": "CRITICAL"}}}
    job = definitions.resolve_job_def(name)
    with storage_faults():
        result = job.execute_in_process(config, instance, partition_key=partition, raise_on_error=False)
    if not result.success:
        raise _failure(result)
    return result


def total(results: Sequence[dg.ExecuteInProcessResult], key: str) -> int:
    events = (event for result in results for event in result.get_asset_materialization_events())
    values = (event.step_materialization_data.materialization.metadata.get(key) for event in events)
    return sum(value.value or 0 for value in values if isinstance(value, dg.IntMetadataValue))


@cache
def _definitions() -> dg.Definitions:
    return dg.Definitions(
        assets.INDEXING_ASSETS, jobs=ASSET_JOBS, resources={"indexing": Indexing.configure_at_launch()}
    )


def _failure(result: dg.ExecuteInProcessResult) -> BaseException:
    for check in result.get_asset_check_evaluations():
        if not check.passed:
            return (_RejectedError if check.check_name == assets.GATE else RagError)(check.description)
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        if failure.user_failure_data:
            return RagError(failure.user_failure_data.description)
        if failure.error and failure.error.cls_name != "DagsterExecutionInterruptedError":
            return RuntimeError(failure.error.to_string())
    return KeyboardInterrupt()
