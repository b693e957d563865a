"""Builds the graph of a BERT or RoBERTa model."""

from collections.abc import Mapping
from typing import Any

from onnx import ModelProto

from rag_assets.models.graphs.builder import CONTRIB, Graph, Head


def bert_graph(config: Mapping[str, Any], weights: Mapping[str, Any], head: Head) -> ModelProto:
    """Where only the first token's state is read, the last layer works out no other."""
    graph, epsilon, is_bert = Graph(weights), config["layer_norm_eps"], config["model_type"] == "bert"
    op, layers = graph.op, config["num_hidden_layers"]
    first = 0 if is_bert else config["pad_token_id"] + 1  # RoBERTa counts positions from after its padding
    length = op("Shape", "input_ids", start=1)
    positions = op("Slice", weights["embeddings.position_embeddings.weight"][first:], [0], length, [0])
    types = weights["embeddings.token_type_embeddings.weight"]
    x = op("Add", op("Gather", weights["embeddings.word_embeddings.weight"], "input_ids"), positions)
    x = graph.norm(op("Add", x, op("Gather", types, "token_type_ids") if is_bert else types[0]), "embeddings", epsilon)
    for number in range(layers):
        layer = f"encoder.layer.{number}"
        query, key, value = (f"{layer}.attention.self.{name}" for name in ("query", "key", "value"))
        if number == layers - 1 and head != "mean":
            keys_and_values = op("Split", graph.linear(x, key, value), outputs=2, axis=2)
            x = graph.first_token(x)
            projected = [graph.linear(x, query), *keys_and_values]
        else:
            projected = op("Split", graph.linear(x, query, key, value), outputs=3, axis=2)
        attended = op("MultiHeadAttention", *projected, num_heads=config["num_attention_heads"], domain=CONTRIB)
        x = graph.after_attention(x, attended, layer, epsilon)
    x = op("ReduceMean", x, axes=[1], keepdims=0)
    if head == "classifier":
        pooler, classifier = ("pooler.dense", "classifier") if is_bert else ("classifier.dense", "classifier.out_proj")
        x = graph.linear(op("Tanh", graph.linear(x, pooler)), classifier)
    return graph.model(["input_ids", *["token_type_ids"] * is_bert], x)
