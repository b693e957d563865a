"""Parses in processes of this machine, and embeds on its threads."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

import pyarrow as pa

from rag_assets import progress
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.jobs import Job, Parsed, parse_all
from rag_runtime.document import ParsedDocument
from rag_runtime.inference.loading import load_model
from rag_runtime.inference.session import Device, on_all_cores
from rag_runtime.inference.splade import Splade
from rag_runtime.store.manifest import ModelCard
from rag_runtime.store.reader import Store

BATCH_CHARACTERS = 8_000_000
BATCH_SECONDS = 10

Encoder = Callable[[list[str]], pa.Table]  # a row for each text, with the columns that the model gives


class LocalWorkers:
    def __init__(self, store: Store, device: Device, parse_timeout: float) -> None:
        self._store = store
        self.device = device
        self.parse_timeout = parse_timeout

    def parse(self, jobs: Sequence[Job], options: ParseOptions) -> Iterator[Parsed]:
        batch, characters, started = [], 0, time.monotonic()
        for done, (job, outcome) in enumerate(parse_all(jobs, options, self.parse_timeout), 1):
            batch.append((job, outcome))
            characters += len(outcome.text) if isinstance(outcome, ParsedDocument) else 0
            if done == len(jobs) or characters > BATCH_CHARACTERS or time.monotonic() - started > BATCH_SECONDS:
                yield batch
                batch, characters, started = [], 0, time.monotonic()
            progress.report("Parsing", done, len(jobs))

    def encode(self, kind: str, card: ModelCard, batches: Iterable[list[str]]) -> Iterator[pa.Table]:
        loaded = cache(lambda: encoder(kind, card, self._store, self.device))  # so that no batch loads no model
        return (loaded()(texts) for texts in batches)


def encoder(kind: str, card: ModelCard, store: Store, device: Device) -> Encoder:
    if kind == "dense":
        embedder = load_model("embedder", card, store, device)
        return lambda texts: pa.table(
            {"vector": pa.FixedSizeListArray.from_arrays(embedder.documents(texts).ravel(), card.dimension)}
        )
    model = Splade(card, store.model_file, device)
    return lambda texts: pa.table(
        [pa.array(column) for column in zip(*on_all_cores(model.weights, texts), strict=True)], ["tokens", "weights"]
    )
