"""Turns a model's folder into an ONNX file, as int8 if that agrees with the original on this machine."""

import json
import logging
import shutil
import warnings
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rag_assets.models.graphs.checkpoints import LARGEST_WEIGHTS, WEIGHTS_FILE, has_graph, write_graph
from rag_assets.models.prefixes import prefixes
from rag_runtime.errors import RagError
from rag_runtime.extras import require_extra
from rag_runtime.inference.embedder import OnnxEmbedder
from rag_runtime.inference.reranker import OnnxReranker
from rag_runtime.inference.session import Floats
from rag_runtime.inference.verifier import Verifier
from rag_runtime.store.manifest import TOKENIZER, WEIGHTS, WEIGHTS_DATA, ModelCard

Role = Literal["embedder", "reranker", "splade", "verifier"]

ONNX_FILES = ("onnx/model.onnx", "model.onnx")
_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
_QUESTION = "When do owls hunt?"
_PROBES = [
    "Most owls hunt at night, by sound.",
    "Invoice 4471: EUR 1,280.50, due within 30 days of delivery.",
    "The committee met twice. It agreed to replace the roof before winter, and to ask three firms for a price.",
]
_CLAIMS = [
    (_PROBES[0], "Owls use their hearing to hunt."),
    (_PROBES[1], "The invoice is due within a week."),
    (_PROBES[2], "The committee chose the cheapest firm."),
    (_PROBES[2], "The committee decided not to replace the roof."),
]
LARGEST_ONNX_FILE = 2**31 - 2**26  # a protobuf holds 2 GiB, of which the graph needs a little
_LEAST_COSINE = 0.97
_LARGEST_LOGIT_ERROR = 0.75


def convert(source: Path, name: str, role: Role, precision: str, target: Path) -> ModelCard:
    """Writes the weights and the tokenizer to `target`. Run it in a process of its own: torch holds on to memory."""
    from onnx import TensorProto
    from onnxruntime.quantization import QuantType, quantize_dynamic

    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    full, small = target / "full", target / "small"
    full.mkdir()
    if card := card_without_torch(source, name, role):
        if _can_build(source):
            if role != "embedder":
                _require_cross_encoder(source)
            head = card.pooling if role == "embedder" else "classifier"
            write_graph(source, _json(source / "config.json"), head, full / WEIGHTS)
            card = card.model_copy(update={"pooling": "built_in"})
        else:
            shutil.copyfile(_shipped_graphs(source)[0], full / WEIGHTS)
        shutil.copyfile(source / TOKENIZER, full / TOKENIZER)
        reference = _outputs(card, role, full)
    else:
        card, reference = _export(source, name, role, full)
    card = card.model_copy(update={"dimension": reference.shape[1] if role == "embedder" else 0})
    shutil.copyfile(full / TOKENIZER, target / TOKENIZER)
    try:
        # The full int8 range overflows on x86 processors without VNNI.
        for reduce_range in (False, True) if precision == "int8" else ():
            shutil.rmtree(small, ignore_errors=True)
            small.mkdir()
            quantize_dynamic(
                full / WEIGHTS,
                small / WEIGHTS,
                weight_type=QuantType.QInt8,
                per_channel=True,
                reduce_range=reduce_range,
                use_external_data_format=_is_large(full),
                extra_options={"DefaultTensorType": TensorProto.FLOAT},  # which it cannot infer past a fused operator
            )
            card = _packed(card, small, target)
            if _agree(role, _outputs(card, role, target), reference):
                return card.model_copy(update={"precision": "int8"})
        card = _packed(card, full, target)
        if not _agree(role, _outputs(card, role, target), reference):
            raise RagError("its ONNX export does not give the original's results")
        return card
    finally:
        shutil.rmtree(full)
        shutil.rmtree(small, ignore_errors=True)


def _packed(card: ModelCard, source: Path, target: Path) -> ModelCard:
    """Writes the model in `source` as one file, or with its weights in a second if they are too large for that."""
    import onnx

    (target / WEIGHTS_DATA).unlink(missing_ok=True)  # onnx would append to it
    is_large, is_in_pieces = _is_large(source), {path.name for path in source.iterdir()} - {WEIGHTS, TOKENIZER}
    if is_large or is_in_pieces:
        onnx.save(onnx.load(source / WEIGHTS), target / WEIGHTS, save_as_external_data=is_large, location=WEIGHTS_DATA)
    else:
        shutil.copyfile(source / WEIGHTS, target / WEIGHTS)
    return card.model_copy(update={"has_data_file": is_large})


def _is_large(folder: Path) -> bool:
    return sum(path.stat().st_size for path in folder.iterdir()) > LARGEST_ONNX_FILE


def has_known_architecture(source: Path) -> bool:
    """Returns whether the folder's small files describe a model whose graph can be built from its weights."""
    return has_graph(_json(source / "config.json")) and (source / TOKENIZER).is_file()


def _can_build(source: Path) -> bool:
    """Returns whether the weights of such a model are there too, and fit one ONNX file."""
    weights = source / WEIGHTS_FILE
    return has_known_architecture(source) and weights.is_file() and weights.stat().st_size <= LARGEST_WEIGHTS


def _shipped_graphs(source: Path) -> list[Path]:
    """Leaves out a tiny graph, which keeps its weights in other files."""
    return [path for file in ONNX_FILES if (path := source / file).is_file() and path.stat().st_size >= 10_000_000]


def card_without_torch(source: Path, name: str, role: Role) -> ModelCard | None:
    """Returns the card if the folder has or can give an ONNX graph, and the model needs no more than plain pooling."""
    config = _json(source / "config.json")
    if not (_can_build(source) or (_shipped_graphs(source) and (source / TOKENIZER).is_file())):
        return None
    sentence_config = _json(source / "sentence_bert_config.json")
    limits = (
        _json(source / "tokenizer_config.json").get("model_max_length"),
        config.get("max_position_embeddings", 0) - 2 * ("roberta" in config.get("model_type", "")),
    )
    limit = int(sentence_config.get("max_seq_length") or min(filter(None, limits), default=512))
    if role != "embedder":
        return ModelCard(name=name, max_tokens=limit)
    modules = {module["type"].rsplit(".")[-1] for module in _json(source / "modules.json")}
    pooling = _json(source / "1_Pooling/config.json")
    modes = [key.split("_")[2] for key, value in pooling.items() if key.startswith("pooling_mode_") and value]
    mode = pooling.get("pooling_mode") or "+".join(modes) or "mean"
    is_plain = modules <= {"Transformer", "Pooling", "Normalize"} and pooling.get("include_prompt", True)
    if not is_plain or mode not in ("mean", "cls") or sentence_config.get("do_lower_case"):
        return None
    query, document = prefixes(name, _json(source / "config_sentence_transformers.json").get("prompts", {}))
    return ModelCard(name=name, max_tokens=limit, pooling=mode, query_prefix=query, document_prefix=document)


def _require_cross_encoder(source: Path) -> None:
    if not any("Classification" in kind for kind in _json(source / "config.json").get("architectures", [])):
        raise RagError("it is not a cross-encoder")


def _export(source: Path, name: str, role: Role, target: Path) -> tuple[ModelCard, Floats]:
    """Exports every module, pooling included. Also gives the original's results for the probes."""
    require_extra("convert", "its conversion")
    import torch
    import transformers
    from sentence_transformers import CrossEncoder, SentenceTransformer

    transformers.logging.disable_progress_bar()
    options = {"device": "cpu", "model_kwargs": {"attn_implementation": "eager", "dtype": torch.float32}}
    if role == "embedder":
        model = SentenceTransformer(str(source), **options)
        query, document = prefixes(name, model.prompts)
        reference = model.encode(_PROBES, prompt=document, normalize_embeddings=True)
        sample, output = model.preprocess(_PROBES), "sentence_embedding"
    else:
        _require_cross_encoder(source)
        model, query, document = CrossEncoder(str(source), **options), "", ""
        pairs = _CLAIMS if role == "verifier" else [(_QUESTION, probe) for probe in _PROBES]
        logits = model.predict(pairs, activation_fn=torch.nn.Identity())
        reference = logits if logits.ndim == 1 or role == "verifier" else logits[:, -1] - logits[:, 0]
        sample, output = model.preprocess(pairs), "scores"
    names = [key for key in _INPUTS if key in sample]

    class Graph(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *inputs: Any) -> Any:
            result = self.model({**dict(zip(names, inputs, strict=True)), "modality": "text"})[output]
            return result.reshape(inputs[0].shape[0], -1)

    torch.onnx.export(
        Graph().eval(),
        tuple(sample[key] for key in names),
        str(target / WEIGHTS),  # only given a str does it put the weights of a large model in files of their own
        input_names=names,
        dynamic_axes={key: {0: "batch", 1: "tokens"} for key in names},
        opset_version=17,
        dynamo=False,
    )
    model.tokenizer.backend_tokenizer.save(str(target / TOKENIZER))
    card = ModelCard(name=name, max_tokens=model.max_seq_length, query_prefix=query, document_prefix=document)
    return card, reference


def _outputs(card: ModelCard, role: Role, folder: Path) -> Floats:
    def read(_: ModelCard, file: str) -> bytes:
        return (folder / file).read_bytes()

    if role == "embedder":
        return OnnxEmbedder(card, read).documents(_PROBES)
    if role == "verifier":
        verifier = Verifier(card, read)
        verifier.labels  # noqa: B018  (raises for a model that does not judge entailment)
        return np.array([verifier.run(verifier.tokenizer.encode(*pair)) for pair in _CLAIMS])
    return OnnxReranker(card, read).scores(_QUESTION, _PROBES)


def _agree(role: Role, ours: Floats, reference: Floats) -> bool:
    if role == "embedder":
        return bool(np.vecdot(ours, reference).min() >= _LEAST_COSINE)
    return bool(np.abs(ours - reference).max() <= _LARGEST_LOGIT_ERROR)


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}
