"""Keeps a cluster's workers fed with batches, and sends a batch again when its worker is lost.

Celery alone would wait for Redis to hand such a task out again, which takes a fixed time that must be longer than the
slowest batch. Heartbeats tell within seconds.
"""

import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import pyarrow as pa
from celery.exceptions import BackendError
from kombu.exceptions import OperationalError
from redis import RedisError

from rag_assets import progress
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.jobs import Job, Parsed
from rag_assets.settings import RunSettings
from rag_assets.workers.cluster import staging
from rag_assets.workers.cluster.batches import parse_through, text_batch
from rag_assets.workers.cluster.broker import HEARTBEAT_SECONDS, TASK, Broker
from rag_assets.workers.cluster.watch import Watch
from rag_assets.workers.local import LocalWorkers
from rag_runtime.errors import RagError
from rag_runtime.store.manifest import ModelCard
from rag_runtime.store.reader import Store

# Less than this takes less time here than the round trip to a worker.
MOST_FILES_KEPT_HERE = 2
MOST_TEXTS_KEPT_HERE = 256
AHEAD_PER_WORKER = 8  # batches that are staged and not yet committed
MOST_LOSSES = 3
UNSEEN_SECONDS = 3 * HEARTBEAT_SECONDS  # time enough for a worker that took a task to say so
POLL_SECONDS = 0.05
# The watch ends the run if these last. Celery raises RuntimeError when it gives up on a connection for results.
_BROKER_FAULTS = (RedisError, OperationalError, BackendError, OSError, RuntimeError)


class CeleryWorkers(LocalWorkers):
    def __init__(self, store: Store, run: RunSettings) -> None:
        assert run.broker
        super().__init__(store, run.device, run.parse_timeout)
        self._watch = Watch(Broker(run.broker), run.worker_timeout)
        self._app = self._watch.broker.celery_app()
        self._sent: dict[str, _Delivery] = {}

    def parse(self, jobs: Sequence[Job], options: ParseOptions) -> Iterator[Parsed]:
        if len(jobs) <= MOST_FILES_KEPT_HERE:
            yield from super().parse(jobs, options)
            return
        done = 0
        for batch in parse_through(partial(self.results, "parse", in_order=False), jobs, options, self.parse_timeout):
            yield batch
            progress.report("Parsing", done := done + len(batch), len(jobs))

    def encode(self, kind: str, card: ModelCard, batches: Iterable[list[str]]) -> Iterator[pa.Table]:
        rest = iter(batches)
        first = list(islice(rest, 2))
        if len(first) < 2 and sum(map(len, first)) <= MOST_TEXTS_KEPT_HERE:
            return super().encode(kind, card, first)
        return self.results(kind, (text_batch(kind, card, texts) for texts in chain(first, rest)), in_order=True)

    def results(self, kind: str, batches: Iterable[pa.Table], *, in_order: bool) -> Iterator[pa.Table]:
        """Yields each batch's result, and erases it from the store once the next one is asked for."""
        waiting, pending, has_more = iter(batches), list[str](), True
        while has_more or pending:
            if has_more and len(pending) < AHEAD_PER_WORKER * self._watch.wait_for_workers():
                batch = next(waiting, None)
                if has_more := batch is not None:
                    name, is_done = staging.stage_batch(self._store, batch)
                    pending.append(name)
                    if not is_done and name not in self._sent:
                        self._sent[name] = _Delivery(self._app, self._watch, [str(self._store), kind, name])
                continue
            self._watch.look()
            self._sent = {name: delivery for name, delivery in self._sent.items() if not delivery.is_done()}
            ready = [name for name in (pending[:1] if in_order else pending) if name not in self._sent]
            if not ready:
                time.sleep(POLL_SECONDS)
                continue
            yield self._result(ready[0])
            pending.remove(ready[0])
            if ready[0] not in pending:  # two batches may be alike
                staging.erase(self._store, ready[0])

    def close(self) -> None:
        """Withdraws the batches that are still queued. Those in hand are finished, and kept for a retry."""
        with suppress(*_BROKER_FAULTS):
            if self._sent:
                self._app.control.revoke([delivery.id for delivery in self._sent.values()])

    def _result(self, name: str) -> pa.Table:
        result = staging.read_result(self._store, name)
        if result is None:
            raise RagError(
                f"A worker did not find its batch in the store {self._store}. Every worker must reach the same store: "
                "the same S3 server, or a shared folder at the same path."
            )
        return result


class _Delivery:
    """Follows one batch's task. Its copies share an id, so the first to finish counts."""

    def __init__(self, app: Any, watch: Watch, arguments: list[str]) -> None:
        self.id = str(uuid.uuid4())
        self._send = partial(app.send_task, TASK, arguments, task_id=self.id)
        self._outcome = partial(app.backend.get_task_meta, self.id)
        self._watch = watch
        self._copies = 0
        self._was_taken = False
        self._seen_at = time.monotonic()
        self.is_done()

    def is_done(self) -> bool:
        """Sends the task if no living worker has it and it is not queued. Raises if the batch has failed."""
        if self._watch.held is None:
            self._seen_at = time.monotonic()
            return False
        with suppress(*_BROKER_FAULTS):
            outcome = self._outcome()
            if outcome["status"] in ("SUCCESS", "FAILURE"):
                if outcome["result"]:
                    raise RagError(f"A batch failed on a worker. {outcome['result']}")
                return True
            if not self._copies or self._is_lost():
                self._send_copy()
        return False

    def _is_lost(self) -> bool:
        if self.id in (self._watch.held or ()):
            self._was_taken, self._seen_at = True, time.monotonic()
        elif not (self._was_taken or self._watch.queue_is_empty):
            self._seen_at = time.monotonic()
        return self._watch.looked_at - self._seen_at > UNSEEN_SECONDS

    def _send_copy(self) -> None:
        if self._copies >= MOST_LOSSES:
            raise RagError(
                f"One batch was lost with its worker {MOST_LOSSES} times. "
                "Look in the workers' output for the cause, such as too little memory, and run again."
            )
        self._send()
        self._copies, self._was_taken, self._seen_at = self._copies + 1, False, time.monotonic()
        if self._copies > 1:
            progress.note("A batch was lost with its worker, and has been sent again.")
