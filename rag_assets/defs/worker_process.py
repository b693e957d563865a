"""A Celery worker for dagster-celery's steps, which tells the roll in Redis that it lives and what it holds."""

import logging
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from billiard.einfo import ExceptionInfo
from celery.concurrency.thread import TaskPool
from celery.exceptions import Ignore
from celery.worker import state
from dagster_celery.config import dict_wrapper
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from rag_assets.batches.broker import HEARTBEAT_SECONDS, Broker
from rag_assets.defs.batch_jobs import parser, worker_log
from rag_assets.defs.instance import open_instance
from rag_assets.settings import RunSettings
from rag_runtime.errors import RagError
from rag_runtime.inference.session import execution_providers
from rag_runtime.store.reader import Store


def work(settings: RunSettings) -> int:
    """Returns the exit status, once a signal has stopped it."""
    assert settings.broker
    broker, name = Broker(settings.broker), f"worker-{os.getpid()}@{socket.gethostname()}"
    # A worker that cannot work must end now, and not fail the batches that it takes.
    broker.queued()
    open_instance(Store(settings.store)).dispose()
    execution_providers(settings.device)

    arguments = broker.celery_arguments()
    app = make_app(arguments | {"config_source": dict_wrapper(arguments["config_source"])})
    create_task(app)
    # Threads, because a process of Celery's usual pool may not start the processes that isolate parsers.
    # One batch at a time, because a batch uses every core.
    worker = app.Worker(
        hostname=name,
        queues=[broker.queue],
        pool_cls=_Threads,
        concurrency=1,
        quiet=True,
        loglevel="WARNING",
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    _log_to_standard_error()
    stopped = threading.Event()
    heart = threading.Thread(target=_beat, args=(broker, name, stopped), daemon=True)
    heart.start()
    worker_log.info("%s takes batches from Redis at %s.", name, broker.address)
    try:
        worker.start()
    finally:
        stopped.set()
        heart.join()
        parser.stop()
    return int(worker.exitcode or 0)


class _Threads(TaskPool):  # type: ignore[misc]
    """Celery's own pool holds a task for ever if Redis does not take its result, so the run would wait for ever."""

    def on_apply(self, target: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        def always_ending(*task: Any, **keywords: Any) -> Any:
            try:
                return target(*task, **keywords)
            except Exception as error:
                worker_log.warning("Could not report a batch (%s). The run will send it again.", type(error).__name__)
                return True, ExceptionInfo((Ignore, Ignore(), error.__traceback__)), 0  # failed, why, seconds

        return super().on_apply(always_ending, *arguments, **options)


def _beat(broker: Broker, name: str, stopped: threading.Event) -> None:
    while not stopped.is_set():
        with suppress(RagError):  # Celery reports a lost connection, and makes it again
            broker.announce(name, list(state.requests))
        stopped.wait(HEARTBEAT_SECONDS)
    with suppress(RagError):
        broker.withdraw(name)


def _log_to_standard_error() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    worker_log.addHandler(handler)
    worker_log.setLevel(logging.INFO)
    worker_log.propagate = False
