"""Runs a Celery worker, which tells the roll in Redis that it lives and what it holds."""

import logging
import os
import socket
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pyarrow as pa
from billiard.einfo import ExceptionInfo
from celery.concurrency.thread import TaskPool
from celery.exceptions import Ignore
from celery.worker import state

from rag_assets.settings import RunSettings
from rag_assets.workers.cluster.batches import BatchParser, encode_batch
from rag_assets.workers.cluster.broker import HEARTBEAT_SECONDS, TASK, Broker
from rag_assets.workers.cluster.staging import work_on
from rag_runtime.errors import RagError
from rag_runtime.inference.session import execution_providers
from rag_runtime.store.reader import Store

RETRY_PAUSES = (2, 6, 14)  # seconds, which outlast a restart of the store's server
worker_log = logging.getLogger("rag_assets.worker")


def work(settings: RunSettings) -> int:
    """Returns the exit status, once a signal has stopped it."""
    assert settings.broker
    broker, name = Broker(settings.broker), f"worker-{os.getpid()}@{socket.gethostname()}"
    # A worker that cannot work must end now, and not fail the batches that it takes.
    broker.queued()
    execution_providers(settings.device)

    app, parser = broker.celery_app(), BatchParser()

    def batch(store: str, kind: str, name: str) -> str | None:
        return _work_on_batch(store, kind, name, parser if kind == "parse" else encode_batch)

    app.task(name=TASK)(batch)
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


def _work_on_batch(store: str, kind: str, name: str, do: Callable[[Store, pa.Table], pa.Table]) -> str | None:
    """Writes the batch's result beside it, and commits nothing. Returns the fault, if every try fails."""
    label, fault = f"{kind} batch {name[:8]}", None
    for pause in (0, *RETRY_PAUSES):
        time.sleep(pause)
        worker_log.info("Took %s.", label)
        try:
            rows = work_on(Store(store), name, do)
        except RagError as error:
            fault = str(error)
        except OSError as error:
            fault = f"A file could not be read or written: {error.strerror}. Check the worker's disk, and the store's."
        except Exception as error:
            # The error's own message is left out, because it may quote a document.
            fault = f"An unexpected {type(error).__name__}, at:\n{''.join(traceback.format_tb(error.__traceback__))}"
        else:
            worker_log.info("Finished %s: %d %s.", label, rows, "files" if kind == "parse" else "texts")
            return None
        worker_log.error("Failed %s. %s", label, fault)
    return fault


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
