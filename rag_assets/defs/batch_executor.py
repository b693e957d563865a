"""dagster-celery's executor, which here also sends a step again when its worker is lost.

By itself it would wait for Redis to hand the task out again. That takes a fixed time, which must be longer than the
slowest batch: an hour, by default. Heartbeats tell within seconds.
"""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import dagster as dg
from celery.exceptions import BackendError
from dagster._core.execution.retries import RetryMode
from dagster._grpc.types import ExecuteStepArgs
from dagster._serdes import pack_value
from dagster_celery.config import TASK_EXECUTE_PLAN_NAME
from dagster_celery.core_execution_loop import core_celery_execution_loop
from dagster_celery.executor import CeleryExecutor
from kombu.exceptions import OperationalError
from redis import RedisError

from rag_assets.batches.broker import HEARTBEAT_SECONDS
from rag_assets.batches.watch import Watch
from rag_assets.defs.instance import without_capture
from rag_runtime.errors import RagError

MOST_LOSSES = 3
UNSEEN_SECONDS = 3 * HEARTBEAT_SECONDS  # time enough for a worker that took a task to say so
# The watch ends the run if these last. Celery raises RuntimeError when it gives up on a connection for results.
_BROKER_FAULTS = (RedisError, OperationalError, BackendError, OSError, RuntimeError)


@dataclass(frozen=True)
class Supervision:
    watch: Watch
    stopped: threading.Event = field(default_factory=threading.Event)
    notes: list[str] = field(default_factory=list)


# Run config is stored, so the broker's password cannot travel in it.
supervision: ContextVar[Supervision] = ContextVar("supervision")


@dg.executor(name="celery")
def batch_executor(_: dg.InitExecutorContext) -> dg.Executor:
    return _SupervisedExecutor(RetryMode.ENABLED, **supervision.get().watch.broker.celery_arguments())


class _SupervisedExecutor(CeleryExecutor):
    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        deliveries: list[_Delivery] = []

        def submit(app: Any, context: Any, step: Any, queue: str, _priority: int, known_state: Any) -> "_Delivery":
            deliveries.append(
                _Delivery(app, queue, _task_arguments(context, step, known_state), context.for_step(step))
            )
            return deliveries[-1]

        try:
            yield from core_celery_execution_loop(plan_context, execution_plan, submit)
        finally:
            with suppress(*_BROKER_FAULTS):
                for delivery in deliveries:
                    delivery.revoke()


def _task_arguments(context: Any, step: Any, known_state: Any) -> dict[str, Any]:
    """Those of dagster-celery's task. Its own way to send them defines the task anew each time, and keeps them all."""
    job = context.reconstructable_job
    arguments = ExecuteStepArgs(
        job_origin=job.get_python_origin(),
        run_id=context.dagster_run.run_id,
        step_keys_to_execute=[step.key],
        instance_ref=without_capture(context.instance.get_ref()),
        retry_mode=context.executor.retries.for_inner_plan(),
        known_state=known_state,
    )
    return {"execute_step_args_packed": pack_value(arguments), "executable_dict": job.to_dict()}


class _Delivery:
    """One step's task, in the place of Celery's result. Its copies share an id, so the first to finish counts."""

    def __init__(self, app: Any, queue: str, arguments: dict[str, Any], step_context: Any) -> None:
        self._result = app.AsyncResult(str(uuid.uuid4()))
        self._send = partial(app.send_task, TASK_EXECUTE_PLAN_NAME, (), arguments, task_id=self._result.id, queue=queue)
        self._context = step_context
        self._supervision = supervision.get()
        self._copies = 0
        self._was_taken = self._is_finished = False
        self._seen_at = time.monotonic()
        self.ready()

    def ready(self) -> bool:
        if self._supervision.stopped.is_set():
            self._context.instance.report_run_canceling(self._context.dagster_run)
            raise dg.DagsterExecutionInterruptedError
        if self._supervision.watch.held is None:
            self._seen_at = time.monotonic()
            return False
        with suppress(*_BROKER_FAULTS):
            self._is_finished = self._result.ready()
            if not self._is_finished and (not self._copies or self._is_lost()):
                self._send_copy()
        return self._is_finished

    def get(self) -> Any:
        if not self._result.successful():
            raise RagError(
                f"A worker could not start or record a step ({type(self._result.result).__name__}); its output says "
                "more. Check that every worker reaches the same Postgres database as this machine."
            )
        return self._result.result

    def revoke(self) -> None:
        if self._copies > self._is_finished:
            self._result.revoke()

    def _is_lost(self) -> bool:
        watch = self._supervision.watch
        if self._result.id in (watch.held or ()):
            self._was_taken, self._seen_at = True, time.monotonic()
        elif not (self._was_taken or watch.queue_is_empty):
            self._seen_at = time.monotonic()
        return watch.looked_at - self._seen_at > UNSEEN_SECONDS

    def _send_copy(self) -> None:
        if self._copies >= MOST_LOSSES:
            raise RagError(
                f"One batch was lost with its worker {MOST_LOSSES} times. "
                "Look in the workers' output for the cause, such as too little memory, and run again."
            )
        self._send()
        self._copies, self._was_taken, self._seen_at = self._copies + 1, False, time.monotonic()
        if self._copies > 1:
            self._supervision.notes.append(note := "A batch was lost with its worker, and has been sent again.")
            self._context.log.warning(note)
