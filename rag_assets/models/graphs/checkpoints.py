"""Tells which models have a graph here, and reads their weights."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

WEIGHTS_FILE = "model.safetensors"
LARGEST_WEIGHTS = 2**30  # bytes, which at full precision still fit one ONNX file
_BERT = "bert:bert_graph", {"hidden_act": "gelu"}, {"position_embedding_type": "absolute", "is_decoder": False}
# Each family's builder, the values that its config.json must have, and those that it may also leave out.
_FAMILIES: dict[str, tuple[str, dict[str, Any], dict[str, Any]]] = {
    **dict.fromkeys(("bert", "roberta", "xlm-roberta"), _BERT),
    "deberta-v2": (
        "deberta:deberta_graph",
        {
            "architectures": ["DebertaV2ForSequenceClassification"],
            "hidden_act": "gelu",
            "norm_rel_ebd": "layer_norm",
            "pos_att_type": ["p2c", "c2p"],
            "position_biased_input": False,
            "relative_attention": True,
            "share_att_key": True,
            "type_vocab_size": 0,
        },
        {"conv_kernel_size": 0, "max_relative_positions": -1, "pooler_hidden_act": "gelu", "embedding_size": None},
    ),
}
_NUMBERS = {"F32": np.float32, "F16": np.float16}


def has_graph(config: Mapping[str, Any]) -> bool:
    if config.get("model_type") not in _FAMILIES or config.get("auto_map"):  # the latter brings code of its own
        return False
    _, stated, usual = _FAMILIES[config["model_type"]]
    return all((usual | dict(config)).get(name) == value for name, value in (stated | usual).items())


def write_graph(folder: Path, config: Mapping[str, Any], head: str, target: Path) -> None:
    build = resolve_name(f"{__package__}.{_FAMILIES[config['model_type']][0]}")
    target.write_bytes(build(config, _weights(folder / WEIGHTS_FILE), head).SerializeToString())


def _weights(path: Path) -> dict[str, Any]:
    from safetensors import deserialize

    weights = {}
    for name, tensor in deserialize(path.read_bytes()):
        if tensor["dtype"] == "BF16":  # the upper half of a float32, which numpy has no type for
            values = (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
        elif tensor["dtype"] in _NUMBERS:
            values = np.frombuffer(tensor["data"], _NUMBERS[tensor["dtype"]]).astype(np.float32, copy=False)
        else:
            continue
        family, _, rest = name.partition(".")
        name = rest if family in ("bert", "roberta", "deberta") else name
        weights[name.replace(".gamma", ".weight").replace(".beta", ".bias")] = values.reshape(tensor["shape"])
    return weights
