"""A batch of texts for a model that the store holds."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import pyarrow as pa

from rag_assets.batches.fan_out import Workers
from rag_assets.batches.staging import recipe_of, with_recipe
from rag_assets.indexing.encoders import Encoder, encoder
from rag_assets.settings import RunSettings
from rag_runtime.store.manifest import ModelCard
from rag_runtime.store.reader import Store


def encode_on(workers: Workers, stage: str, card: ModelCard, batches: Iterable[list[str]]) -> Iterator[pa.Table]:
    tables = (with_recipe(pa.table({"text": texts}), stage=stage, card=card.model_dump_json()) for texts in batches)
    return workers.results(stage, tables, in_order=True)


def encode_batch(store: Store, batch: pa.Table) -> pa.Table:
    """A worker's side."""
    recipe = recipe_of(batch)
    return _loaded(recipe["stage"], recipe["card"], str(store))(batch["text"].to_pylist())


@lru_cache(maxsize=2)  # a dense model and a SPLADE one
def _loaded(stage: str, card: str, store: str) -> Encoder:
    return encoder(stage, ModelCard.model_validate_json(card), Store(store), RunSettings.load().device)
