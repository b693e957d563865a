"""Only the weights that a model will be converted from are fetched. A folder stands in for the hub."""

import json

import huggingface_hub
import pytest
from huggingface_hub.utils import filter_repo_objects

from rag_assets.models.cache import _download

BERT = {"config.json": {"model_type": "bert", "hidden_act": "gelu"}, "tokenizer.json": {}}
DENSE = {"modules.json": [{"type": "models.Dense"}], "2_Dense/model.safetensors": 10}
OWN, ONNX, TORCH = "model.safetensors", "onnx/model.onnx", "pytorch_model.bin"


@pytest.mark.parametrize(
    "repository, fetched",
    [
        (BERT | {OWN: 10, ONNX: 10**7, TORCH: 10}, {OWN}),
        (BERT | {OWN: 2**31, ONNX: 10**7, TORCH: 10}, {OWN, ONNX}),
        (BERT | DENSE | {OWN: 10, TORCH: 10}, {OWN, "2_Dense/model.safetensors"}),
        (BERT | {"config.json": {"model_type": "other"}, OWN: 10, ONNX: 10**7}, {ONNX}),
        (BERT | {TORCH: 10}, {TORCH}),
    ],
)
def test_the_weights_that_are_fetched(repository, fetched, tmp_path, monkeypatch):
    def snapshot(name, allow_patterns):
        for file in filter_repo_objects(repository, allow_patterns=allow_patterns):
            (tmp_path / file).parent.mkdir(exist_ok=True)
            with (tmp_path / file).open("w") as copy:
                content = repository[file]
                copy.truncate(content) if isinstance(content, int) else json.dump(content, copy)
        return str(tmp_path)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot)
    folder = _download("some/model", "embedder")
    assert {file for file in repository if (folder / file).exists() and not file.endswith(".json")} == fetched
