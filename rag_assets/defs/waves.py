"""Keeps the workers fed. A wave of batches is one Dagster run, and the next starts before it ends."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue

import dagster as dg
import pyarrow as pa
from dagster._core.execution.api import execute_run_iterator
from dagster_shared.error import SerializableErrorInfo

from rag_assets import progress
from rag_assets.batches import staging
from rag_assets.batches.broker import Broker
from rag_assets.batches.fan_out import fanned_out_to
from rag_assets.batches.watch import LOOK_SECONDS, Watch
from rag_assets.defs.batch_executor import Supervision, supervision
from rag_assets.defs.batch_jobs import batches_job, step_name
from rag_assets.defs.instance import storage_faults
from rag_assets.indexing.build import Build
from rag_assets.indexing.fingerprints import fingerprint
from rag_runtime.errors import RagError

AHEAD_PER_WORKER = 8  # batches that are staged and not yet committed
LARGEST_WAVE = 32
STOPPING_SECONDS = 10
STARTED_BY = "rag/started_by"
OF_STORE = "rag/batches_of"


@contextmanager
def on_workers(build: Build, instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    waves = Waves(build, instance, run_id)
    try:
        with fanned_out_to(waves):
            yield
        waves.finish()
    finally:
        waves.stop()


class Waves:
    def __init__(self, build: Build, instance: dg.DagsterInstance, run_id: str) -> None:
        assert build.run.broker
        self._store = build.store
        self._instance = instance
        self._tags = {STARTED_BY: run_id, OF_STORE: fingerprint(str(build.store))}
        self._supervision = Supervision(Watch(Broker(build.run.broker), build.run.worker_timeout))
        self._threads: list[threading.Thread] = []

    def results(self, stage: str, batches: Iterable[pa.Table], *, in_order: bool) -> Iterator[pa.Table]:
        self._close_abandoned_runs()
        waiting, has_more = iter(batches), True
        news: SimpleQueue[str | BaseException] = SimpleQueue()
        pending: list[str] = []
        done: set[str] = set()
        while has_more or pending:
            if has_more:
                ahead = AHEAD_PER_WORKER * self._supervision.watch.wait_for_workers()
                if len(pending) + (size := min(ahead // 2, LARGEST_WAVE)) <= ahead:
                    staged = [staging.stage_batch(self._store, batch) for batch in islice(waiting, size)]
                    has_more = len(staged) == size
                    pending += [name for name, _ in staged]
                    done |= {name for name, is_done in staged if is_done}
                    self._start(stage, [name for name, is_done in staged if not is_done], news)
                    continue
            name = next((name for name in (pending[:1] if in_order else pending) if name in done), None)
            if name is None:
                done |= self._hear(news)
                continue
            yield self._result(name)
            pending.remove(name)
            if name not in pending:  # two batches may be alike
                done.discard(name)
                staging.erase(self._store, name)

    def finish(self) -> None:
        for thread in self._threads:
            thread.join()

    def stop(self) -> None:
        self._supervision.stopped.set()
        deadline = time.monotonic() + STOPPING_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _close_abandoned_runs(self) -> None:
        """Those of a killed coordinator would stay "started", and take up the places in Dagster's queue of runs."""
        status = dg.DagsterRunStatus
        unfinished = dg.RunsFilter(tags={OF_STORE: self._tags[OF_STORE]}, statuses=[status.STARTED, status.CANCELING])
        for run in self._instance.get_runs(unfinished):
            if run.tags[STARTED_BY] != self._tags[STARTED_BY]:
                self._instance.report_run_failed(run, "The run that started this one no longer holds the store.")

    def _hear(self, news: "SimpleQueue[str | BaseException]") -> set[str]:
        self._supervision.watch.look()
        while self._supervision.notes:
            progress.note(self._supervision.notes.pop(0))
        try:
            heard = news.get(timeout=LOOK_SECONDS)
        except Empty:
            return set()
        if isinstance(heard, BaseException):
            raise heard
        return {heard}

    def _result(self, name: str) -> pa.Table:
        result = staging.read_result(self._store, name)
        if result is None:
            raise RagError(
                f"A worker did not find its batch in the store {self._store}. Every worker must reach the same store: "
                "the same S3 server, or a shared folder at the same path."
            )
        return result

    def _start(self, stage: str, names: list[str], news: "SimpleQueue[str | BaseException]") -> None:
        def run() -> None:
            supervision.set(self._supervision)
            try:
                for name in self._run_wave(stage, {step_name(number): name for number, name in enumerate(names)}):
                    news.put(name)
            except BaseException as error:
                news.put(error)

        if names:
            batches_job(stage=stage, steps=len(names))  # here, because two threads cannot define jobs at once
            self._threads = [thread for thread in self._threads if thread.is_alive()]
            self._threads.append(threading.Thread(target=run, name=f"rag-{stage}-wave", daemon=True))
            self._threads[-1].start()

    def _run_wave(self, stage: str, names: dict[str, str]) -> Iterator[str | RagError]:
        """Yields each batch's name as it is done, or why it will not be."""
        job = dg.build_reconstructable_job(
            batches_job.__module__,
            batches_job.__name__,
            reconstructable_kwargs={"stage": stage, "steps": len(names)},
            reconstructor_working_directory=str(Path(__file__).parents[2]),  # or it would import from the user's folder
        )
        where = {"store": str(self._store), "stage": stage}
        config = {
            "ops": {step: {"config": {**where, "name": name}} for step, name in names.items()},
            "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
        }
        with storage_faults(), dg.DagsterInstance.from_ref(self._instance.get_ref()) as instance:
            # Making these resets Python's logging, which deadlocks with any other thread that is writing an event.
            instance.get_yaml_python_handlers = list  # type: ignore[method-assign]
            run = instance.create_run_for_job(job.get_definition(), run_config=config, tags=self._tags)
            for event in execute_run_iterator(job, run, instance):
                if event.is_step_success:
                    yield names[str(event.step_key)]
                elif event.is_step_failure:
                    yield RagError(f"A batch failed on a worker. {_cause(event.step_failure_data.error)}")
                elif event.is_job_failure:
                    yield RagError(_cause(event.job_failure_data.error) or str(event.message))
                elif event.event_type == dg.DagsterEventType.RUN_CANCELED:
                    yield RagError("A run of batches was cancelled. Run again.")


def _cause(error: SerializableErrorInfo | None) -> str:
    while error and error.cause:
        error = error.cause
    return error.message.rpartition("RagError: ")[2].partition("Stack Trace:")[0].strip() if error else ""
