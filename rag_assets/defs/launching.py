"""Runs the asset jobs in this process, for the command line. They record the same events as runs from the UI."""

from dataclasses import replace
from typing import Any

import dagster as dg

from rag_assets.defs.assets import GATE, REINDEX, indexing_definitions
from rag_assets.defs.instance import storage_faults
from rag_assets.defs.resources import Indexing
from rag_assets.releases.plan import Request, plan
from rag_assets.releases.summary import Summary, summarise
from rag_assets.writing.locks.holding import exclusive
from rag_runtime.errors import RagError

# The UI lists on a job's page the runs that have its code location's label.
_TAGS = {".dagster/repository": "__repository__@rag_assets.defs.definitions"}


def reindex(request: Request, instance: dg.DagsterInstance) -> Summary:
    """Runs `reindex`. If the gate rejects the settings, it publishes the documents' changes under the served ones."""
    build = plan(request)
    with exclusive(build.store, build.run.lock_timeout):  # so that the counts are of this command's work alone
        build = plan(request)
        definitions = indexing_definitions(build.settings.chunker)
        result = run_job(definitions, REINDEX, request, instance, build.settings.chunker)
        rejection = next(
            (check.description for check in result.get_asset_check_evaluations() if not check.passed), None
        )
        overrides = [] if rejection else build.overrides
        summary = summarise(build.store, build.served, total(result, "parsed"), total(result, "embedded"), overrides)
        return replace(summary, rejection=rejection)


def run_job(
    definitions: dg.Definitions,
    name: str,
    request: Request,
    instance: dg.DagsterInstance,
    partition: str,
    only: list[str] | None = None,
    **resources: Any,
) -> dg.ExecuteInProcessResult:
    """Runs the job, or `only` some of its assets. Raises for any failure but that of the gate's check."""
    config: dict[str, Any] = dg.RunConfig(
        resources={"indexing": Indexing.asking(request), **resources}
    ).to_config_dict()
    config["loggers"] = {"console": {"config": {"log_level": "CRITICAL"}}}
    with storage_faults():
        result = definitions.resolve_job_def(name).execute_in_process(
            config, instance, partition, False, tags=_TAGS, asset_selection=[*map(dg.AssetKey, only)] if only else None
        )
    failed = [check for check in result.get_asset_check_evaluations() if not check.passed]
    if result.success or [check.check_name for check in failed] == [GATE]:
        return result
    for check in failed:
        raise RagError(check.description)
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        if failure.user_failure_data:
            raise RagError(failure.user_failure_data.description)
        if failure.error and failure.error.cls_name != "DagsterExecutionInterruptedError":
            raise RuntimeError(failure.error.to_string())
    raise KeyboardInterrupt


def total(result: dg.ExecuteInProcessResult, key: str) -> int:
    events = result.get_asset_materialization_events()
    values = (event.step_materialization_data.materialization.metadata.get(key) for event in events)
    return sum(value.value or 0 for value in values if isinstance(value, dg.IntMetadataValue))
