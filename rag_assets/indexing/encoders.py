"""Runs a model over batches of texts."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice

import pyarrow as pa

from rag_assets.batches.fan_out import current_workers
from rag_assets.indexing.build import Build
from rag_runtime.inference.embedder import Embedder
from rag_runtime.inference.session import Device, on_all_cores
from rag_runtime.inference.splade import Splade
from rag_runtime.store.manifest import ModelCard
from rag_runtime.store.reader import Store

MOST_TEXTS_KEPT_HERE = 256  # they take less time than the round trip to a worker

Encoder = Callable[[list[str]], pa.Table]  # a row for each text, with the columns that the model gives


def encode_batches(build: Build, stage: str, card: ModelCard, batches: Iterable[list[str]]) -> Iterator[pa.Table]:
    """A result for each batch, in order. No batch is empty. It may read ahead, and loads no model for no batch."""
    if workers := current_workers():
        rest = iter(batches)
        first = list(islice(rest, 2))
        batches = chain(first, rest)
        if len(first) > 1 or sum(map(len, first)) > MOST_TEXTS_KEPT_HERE:
            from rag_assets.batches.encode_batches import encode_on

            return encode_on(workers, stage, card, batches)
    loaded = cache(lambda: encoder(stage, card, build.store, build.run.device))
    return (loaded()(texts) for texts in batches)


def encoder(stage: str, card: ModelCard, store: Store, device: Device) -> Encoder:
    if stage == "dense":
        embedder = Embedder(card, store.model_file, device)
        return lambda texts: pa.table(
            {"vector": pa.FixedSizeListArray.from_arrays(embedder.documents(texts).ravel(), card.dimension)}
        )
    model = Splade(card, store.model_file, device)
    return lambda texts: pa.table(
        [pa.array(column) for column in zip(*on_all_cores(model.weights, texts), strict=True)], ["tokens", "weights"]
    )
