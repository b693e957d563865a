"""Tells a run which workers live and what they hold, from their heartbeats."""

import time

from rag_assets import progress
from rag_assets.workers.cluster.broker import Broker
from rag_assets.workers.cluster.installation import differences, installation
from rag_runtime.errors import RagError

LOOK_SECONDS = 1


class Watch:
    def __init__(self, broker: Broker, patience: float) -> None:
        self.broker = broker
        self.workers = 0
        self.held: set[str] | None = None  # the tasks that living workers have; None while Redis is away
        self.queue_is_empty = False
        self.looked_at = 0.0
        self._patience = patience
        self._stalled_at: float | None = None
        self._told: set[str] = set()

    def wait_for_workers(self) -> int:
        self.look()
        while not self.workers:
            time.sleep(LOOK_SECONDS)
            self.look()
        return self.workers

    def look(self) -> None:
        """Raises once no batch could have been worked on for too long."""
        now, is_first = time.monotonic(), not self.looked_at
        if now - self.looked_at < LOOK_SECONDS:
            return
        try:
            obstacle = self._count_workers()
        except RagError as error:
            if is_first:  # more likely a wrong setting than a restart
                raise
            self.held, self.workers, obstacle = None, 0, str(error)
        self.looked_at = now
        if obstacle is None:
            self._stalled_at = None
            return
        if self._stalled_at is None:
            self._stalled_at = now
            progress.note(f"Waiting up to {self._patience:g} s. {obstacle}")
        if now - self._stalled_at >= self._patience:
            raise RagError(f"{obstacle} The run gave up after {self._patience:g} s (RAG_WORKER_TIMEOUT).")

    def _count_workers(self) -> str | None:
        living = self.broker.workers()
        self.queue_is_empty = not self.broker.queued()
        self.held = {task for worker in living for task in worker.tasks}
        unlike = [
            f"The worker {worker.name} gets no batches, because it has {differences(worker.installation)}."
            for worker in living
            if worker.installation != installation()
        ]
        self.workers = len(living) - len(unlike)
        if not self.workers:
            remedy = f"{unlike[0]} Install the same on both" if unlike else "Start one with `rag worker`"
            return f"There is no worker to use at {self.broker.address}. {remedy}, or unset RAG_BROKER."
        for note in sorted(set(unlike) - self._told):
            self._told.add(note)
            progress.note(note)
        return None
