"""Builds the graph of a DeBERTa-v3 classifier, whose attention also scores relative positions (He et al. 2021)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import ModelProto

from rag_assets.models.graphs.builder import CONTRIB, Graph, Head


def deberta_graph(config: Mapping[str, Any], weights: Mapping[str, Any], head: Head) -> ModelProto:
    graph, epsilon, heads = Graph(weights), config["layer_norm_eps"], config["num_attention_heads"]
    op, longest, span = graph.op, config["max_position_embeddings"], config["position_buckets"]
    scale = float(3 * config["hidden_size"] // heads) ** -0.5
    relative = weights["encoder.rel_embeddings.weight"][: 2 * span]
    relative = (relative - relative.mean(1, keepdims=True)) / np.sqrt(relative.var(1, keepdims=True) + epsilon)
    relative = relative * weights["encoder.LayerNorm.weight"] + weights["encoder.LayerNorm.bias"]

    length = op("Squeeze", op("Shape", "input_ids", start=1))
    places = op("Range", 0, length, 1)
    distances = op("Sub", op("Unsqueeze", op("Add", places, longest), [1]), places)
    buckets = op("Expand", op("Gather", _buckets(longest, span), distances), [1, heads, 1, 1])
    across = op("Transpose", buckets, perm=[0, 1, 3, 2])

    def by_position(x: str, layer: str, chosen: str) -> Any:
        """Scores each token against each relative position, as that layer projects them, and picks those that apply."""
        projected = scale * (relative @ weights[f"{layer}.weight"].T + weights[f"{layer}.bias"])
        by_head = op("Transpose", op("Reshape", x, [1, 0, heads, -1]), perm=[0, 2, 1, 3])
        scores = op("FusedMatMul", by_head, projected.reshape(2 * span, heads, -1).transpose(1, 2, 0), domain=CONTRIB)
        return op("GatherElements", scores, chosen, axis=3)

    x = graph.norm(op("Gather", weights["embeddings.word_embeddings.weight"], "input_ids"), "embeddings", epsilon)
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        names = [f"{layer}.attention.self.{name}_proj" for name in ("query", "key", "value")]
        query, key, value = op("Split", graph.linear(x, *names), outputs=3, axis=2)
        to_content = op("Transpose", by_position(key, names[0], across), perm=[0, 1, 3, 2])
        bias = op("Add", by_position(query, names[1], buckets), to_content)
        attended = op(
            "MultiHeadAttention", query, key, value, "", "", bias, num_heads=heads, scale=scale, domain=CONTRIB
        )
        x = graph.after_attention(x, attended, layer, epsilon)
    pooled = op("Gelu", graph.linear(op("Gather", x, 0, axis=1), "pooler.dense"), domain=CONTRIB)
    return graph.model(["input_ids"], graph.linear(pooled, "classifier"))


def _buckets(longest: int, span: int) -> Any:
    """Returns the bucket of each distance from -longest on. Near ones have their own, and far ones share."""
    distances, middle = np.arange(-longest, longest), span // 2
    sizes = np.maximum(np.abs(distances), middle).astype(np.float32)
    far = np.ceil(np.log(sizes / middle) / np.log(np.float32((longest - 1) / middle)) * (middle - 1)) + middle
    buckets = np.where(np.abs(distances) <= middle, distances, np.sign(distances) * far)
    return np.clip(buckets + span, 0, 2 * span - 1).astype(np.int64)
