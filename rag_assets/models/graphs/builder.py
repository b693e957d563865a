"""Collects the nodes of a graph, and has the layers that all of these models share."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

Head = Literal["mean", "cls", "classifier"]
CONTRIB = "com.microsoft"


class Graph:
    """Collects nodes. Each method takes and returns the names of values."""

    def __init__(self, weights: Mapping[str, Any]) -> None:
        self.weights = weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def op(self, kind: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        """An input that is not a name is a constant."""
        names = [f"{kind}_{len(self._nodes)}_{number}" for number in range(outputs)]
        self._nodes.append(helper.make_node(kind, list(map(self._named, inputs)), names, **attributes))
        return names[0] if outputs == 1 else names

    def linear(self, x: str, *layers: str) -> str:
        """Applies the layers side by side."""
        weight, bias = (
            np.concatenate([self.weights[f"{one}.{part}"] for one in layers]) for part in ("weight", "bias")
        )
        return str(self.op("Add", self.op("MatMul", x, weight.T), bias))

    def norm(self, x: str, layer: str, epsilon: float) -> str:
        scale, shift = (self.weights[f"{layer}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return str(self.op("LayerNormalization", x, scale, shift, epsilon=epsilon))

    def after_attention(self, x: str, attended: str, layer: str, epsilon: float) -> str:
        """Applies the rest of a layer: its projection and its feed-forward part, each with a residual."""
        x = self.norm(
            self.op("Add", self.linear(attended, f"{layer}.attention.output.dense"), x),
            f"{layer}.attention.output",
            epsilon,
        )
        hidden = self.op("Gelu", self.linear(x, f"{layer}.intermediate.dense"), domain=CONTRIB)
        return self.norm(self.op("Add", self.linear(hidden, f"{layer}.output.dense"), x), f"{layer}.output", epsilon)

    def first_token(self, x: str) -> str:
        return str(self.op("Slice", x, [0], [1], [1]))

    def model(self, inputs: list[str], output: str) -> ModelProto:
        graph = helper.make_graph(
            self._nodes,
            "model",
            [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"]) for name in inputs],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, "width"])],
            self._constants,
        )
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)], ir_version=8
        )

    def _named(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        self._constants.append(
            numpy_helper.from_array(
                array.astype(np.int64 if array.dtype.kind == "i" else np.float32), f"c{len(self._constants)}"
            )
        )
        return str(self._constants[-1].name)
