"""Models that come as finished ONNX files from FlashRank's and fastembed's catalogues."""

import json
import shutil
from pathlib import Path

from platformdirs import user_cache_path

from rag_runtime.errors import RagError
from rag_runtime.inference.reranker import OnnxReranker
from rag_runtime.inference.splade import Splade
from rag_runtime.store.manifest import TOKENIZER, WEIGHTS, ModelCard

FLASHRANK = "flashrank:"
LONGEST_INPUT = 512


def adopt(name: str, role: str, target: Path) -> ModelCard:
    """Copies the model to `target`. Run it in a process of its own, since FlashRank reconfigures logging."""
    source = _from_fastembed(name) if role == "splade" else _from_flashrank(name.removeprefix(FLASHRANK))
    weights = next(source.glob("*.onnx"), None) or next(source.glob("onnx/model.onnx"), None)
    if weights is None or not (source / TOKENIZER).is_file():
        raise RagError(f"{source} lacks an ONNX file or {TOKENIZER}")
    shutil.copyfile(weights, target / WEIGHTS)
    shutil.copyfile(source / TOKENIZER, target / TOKENIZER)
    config = json.loads((source / "config.json").read_bytes()) if (source / "config.json").is_file() else {}
    card = ModelCard(
        name=name,
        max_tokens=min(LONGEST_INPUT, config.get("max_position_embeddings", LONGEST_INPUT)),
        precision="int8" if b"DynamicQuantizeLinear" in weights.read_bytes() else "fp32",
    )

    def read(_: ModelCard, file: str) -> bytes:
        return (target / file).read_bytes()

    if role != "splade":
        OnnxReranker(card, read).scores("Does it run?", ["It runs."])
        return card
    model = Splade(card, read)
    width = model.run(model.tokenizer.encode("It runs.")).shape[-1]
    if width < model.tokenizer.get_vocab_size():
        raise RagError("it is not a masked language model")
    return card.model_copy(update={"dimension": width})


def _from_flashrank(name: str) -> Path:
    if Path(name).is_absolute():
        return Path(name)
    from flashrank import Ranker

    # Its own default is the system's temporary folder. It downloads nothing if the model's folder is there.
    return Path(Ranker(name, str(user_cache_path("rag-assets") / "flashrank"), log_level="ERROR").model_dir)


def _from_fastembed(name: str) -> Path:
    if Path(name).is_absolute():
        return Path(name)
    from fastembed import SparseTextEmbedding

    if "splade" not in name.lower():
        raise RagError("it is not one of fastembed's SPLADE models")
    model = SparseTextEmbedding(name, str(user_cache_path("rag-assets") / "fastembed"), lazy_load=True).model
    return Path(model._model_dir)
