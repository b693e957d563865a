"""Loads the model that a card describes, whether it runs on this machine or behind an API."""

from pkgutil import resolve_name
from typing import Any

from rag_runtime.inference.session import Device
from rag_runtime.store.manifest import ModelCard
from rag_runtime.store.reader import Store

_LOCAL = {
    "embedder": "embedder:OnnxEmbedder",
    "reranker": "reranker:OnnxReranker",
    "splade": "splade:Splade",
    "verifier": "verifier:Verifier",
}
_REMOTE = {"embedder": "api.models:ApiEmbedder", "reranker": "api.models:ApiReranker"}


def load_model(role: str, card: ModelCard, store: Store, device: Device) -> Any:
    if card.api:
        return resolve_name(f"{__package__}.{_REMOTE[role]}")(card)
    return resolve_name(f"{__package__}.{_LOCAL[role]}")(card, store.model_file, device)
