"""Defines the schedule and the sensor that start `reindex`, and the sensor that observes the folder."""

import json
import time
from datetime import UTC, datetime, timedelta

import dagster as dg

from rag_assets.defs.assets import REINDEX
from rag_assets.defs.documents import new_observation
from rag_assets.defs.resources import Indexing
from rag_assets.releases.changes import Pending, pending
from rag_assets.releases.plan import Request, plan
from rag_assets.releases.settling import Settling
from rag_assets.settings import RunSettings
from rag_assets.writing.locks.holding import is_held
from rag_runtime.errors import RagError

# A killed run stays "started" for ever, so past this age only the store's lock counts as a sign of life.
STARTING_TIME = timedelta(minutes=2)
_UP_TO_DATE = "Nothing has changed."


def reindex_schedule(settings: RunSettings) -> dg.ScheduleDefinition:
    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        work = _work_to_start(context.instance)
        return work if isinstance(work, dg.SkipReason) else _run_request()

    try:
        return dg.ScheduleDefinition(
            name="reindex_schedule",
            description="Reindexes at set times, if anything has changed.",
            job_name=REINDEX,
            cron_schedule=settings.schedule_cron,
            execution_timezone=settings.schedule_timezone,
            execution_fn=tick,
            default_status=dg.DefaultScheduleStatus["RUNNING" if settings.schedule_enabled else "STOPPED"],
        )
    except dg.DagsterInvalidDefinitionError as error:
        raise RagError(f"Invalid setting. Check RAG_SCHEDULE_CRON and RAG_SCHEDULE_TIMEZONE: {error}") from None


def folder_sensor(settings: RunSettings) -> dg.SensorDefinition:
    @dg.sensor(
        name="folder_sensor",
        description="Reindexes once the folder has changed and then stayed the same for a while.",
        job_name=REINDEX,
        minimum_interval_seconds=settings.sensor_interval,
        default_status=dg.DefaultSensorStatus["RUNNING" if settings.sensor_enabled else "STOPPED"],
    )
    def tick(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        work, now = _work_to_start(context.instance), time.time()
        if isinstance(work, dg.SkipReason):
            if work.skip_message == _UP_TO_DATE:
                context.update_cursor("{}")
            return work
        settling = Settling(**json.loads(context.cursor or "{}"))
        step = settling.next_step(work.signature, now, settings.sensor_settle)
        context.update_cursor(json.dumps(vars(settling)))
        if step == "retry_later":
            return dg.SkipReason("The last run for this state of the folder did not finish. It will be tried again.")
        return _run_request() if step == "run" else dg.SkipReason(f"{work.reason} Waiting for the files to settle.")

    return tick


def documents_observer(settings: RunSettings) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=settings.sensor_interval, default_status=dg.DefaultSensorStatus.RUNNING)
    def documents_observer(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Notes each change of the folder, so that what is built from it shows as stale. It starts no run."""
        try:
            observation = new_observation(context.instance, plan(Request()))
        except RagError as error:
            return dg.SensorResult(skip_reason=str(error))
        return dg.SensorResult(asset_events=[observation]) if observation else dg.SensorResult(skip_reason=_UP_TO_DATE)

    return documents_observer


def _work_to_start(instance: dg.DagsterInstance) -> Pending | dg.SkipReason:
    try:
        build = plan(Request())
        if is_held(build.store) or _is_starting(instance):
            return dg.SkipReason("Another run is under way.")
        return pending(build) or dg.SkipReason(_UP_TO_DATE)
    except RagError as error:
        return dg.SkipReason(str(error))


def _is_starting(instance: dg.DagsterInstance) -> bool:
    status = dg.DagsterRunStatus
    queued = dg.RunsFilter(job_name=REINDEX, statuses=[status.QUEUED])
    young = dg.RunsFilter(
        job_name=REINDEX,
        statuses=[status.NOT_STARTED, status.STARTING, status.STARTED],
        updated_after=datetime.now(UTC) - STARTING_TIME,
    )
    return bool(instance.get_runs_count(queued) or instance.get_runs_count(young))


def _run_request() -> dg.RunRequest:
    config = dg.RunConfig(resources={"indexing": Indexing(unattended=True)})
    return dg.RunRequest(run_config=config, partition_key=plan(Request(unattended=True)).settings.chunker)
