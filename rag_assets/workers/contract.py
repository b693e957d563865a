"""Defines what the stages ask of whoever parses and embeds for them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import Protocol

import pyarrow as pa

from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.jobs import Job, Parsed
from rag_assets.settings import RunSettings
from rag_assets.workers.local import LocalWorkers
from rag_runtime.errors import RagError
from rag_runtime.inference.session import Device
from rag_runtime.store.manifest import ModelCard
from rag_runtime.store.reader import Store


class Workers(Protocol):
    device: Device
    parse_timeout: float  # in seconds, for one file

    def parse(self, jobs: Sequence[Job], options: ParseOptions) -> Iterator[Parsed]:
        """Yields the files' outcomes in batches. Asking for the next batch says that the last one is committed."""

    def encode(self, kind: str, card: ModelCard, batches: Iterable[list[str]]) -> Iterator[pa.Table]:
        """Yields the "dense" or "splade" columns for each batch of texts, in order. No batch may be empty."""


@contextmanager
def workers_for(store: Store, run: RunSettings) -> Iterator[Workers]:
    """Gives this machine's processes or, with RAG_BROKER, a cluster's workers."""
    if not run.broker:
        yield LocalWorkers(store, run.device, run.parse_timeout)
        return
    if not (find_spec("celery") and find_spec("redis")):
        raise RagError('RAG_BROKER needs the "cluster" extra. In a clone of the project, run: pip install ".[cluster]"')
    from rag_assets.workers.cluster.dispatch import CeleryWorkers

    with closing(CeleryWorkers(store, run)) as workers:
        yield workers
