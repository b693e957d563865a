"""FlashRank's and fastembed's models, from local folders, against those libraries."""

import shutil

import numpy as np
import onnx
import pytest
import torch
from huggingface_hub import snapshot_download

from rag_assets.models.cache import converted
from rag_assets.settings import BuildSettings
from rag_runtime import RagError
from rag_runtime.inference.reranker import OnnxReranker
from rag_runtime.inference.splade import Splade
from tests.project import BREAD, OWLS, TIDES

DEFAULTS = BuildSettings.model_construct()
QUESTION = "What do owls hunt?"


def tokenizer_files(target):
    source = snapshot_download(DEFAULTS.reranker, allow_patterns=["*.json", "*.txt"])
    return shutil.copytree(source, target, ignore=shutil.ignore_patterns("*.safetensors", "onnx", "openvino"))


def test_a_flashrank_model_scores_as_flashrank_does(project, tmp_path, monkeypatch):
    from flashrank import Ranker, RerankRequest

    name = "ms-marco-MiniLM-L-12-v2"
    graph = onnx.load(converted(DEFAULTS.reranker, "reranker")[1] / "model.onnx")
    graph.graph.input.append(onnx.helper.make_tensor_value_info("attention_mask", onnx.TensorProto.INT64, None))
    project.write(owls=OWLS, bread=BREAD)
    project.index(reranker="none")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder = tokenizer_files(tmp_path / "cache/rag-assets/flashrank" / name)
    onnx.save(graph, folder / "flashrank-MiniLM-L-12-v2_Q.onnx")

    project.index(reranker=f"flashrank:{name}")
    (theirs,) = Ranker(name, str(folder.parent)).rerank(RerankRequest(QUESTION, [{"text": OWLS}]))
    (logit,) = OnnxReranker(project.store.served().contents.reranker, project.store.model_file).scores(QUESTION, [OWLS])
    assert 1 / (1 + np.exp(-logit)) == pytest.approx(theirs["score"], abs=1e-4)
    assert "voles" in project.open().ask(QUESTION).text


@pytest.fixture
def masked_model(tmp_path):
    """MiniLM under a head that gives each token the similarity of its embedding to the text's, made sparse."""
    from transformers import AutoModel

    folder = tokenizer_files(tmp_path / "splade")
    encoder = AutoModel.from_pretrained(
        snapshot_download(DEFAULTS.embedder, allow_patterns=["*.json", "*.safetensors"]),
        attn_implementation="eager",
        num_hidden_layers=1,
    )
    vocabulary = torch.nn.functional.normalize(encoder.embeddings.word_embeddings.weight.detach()).T.contiguous()

    class Head(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.encoder = encoder

        def forward(self, input_ids, attention_mask, token_type_ids):
            hidden = self.encoder(input_ids=input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids)[0]
            return 10 * (torch.nn.functional.normalize(hidden, dim=-1) @ vocabulary - 0.4)

    names = ["input_ids", "attention_mask", "token_type_ids"]
    sample = (torch.tensor([[101, 2000, 102]]), torch.tensor([[1, 1, 0]]), torch.zeros(1, 3, dtype=torch.long))
    axes = {name: {0: "batch", 1: "tokens"} for name in names}
    torch.onnx.export(Head().eval(), sample, folder / "model.onnx", input_names=names, dynamic_axes=axes, dynamo=False)
    return folder


@pytest.mark.filterwarnings("ignore")
def test_splade_is_built_incrementally_and_serves_alone_or_in_a_hybrid(project, masked_model, monkeypatch):
    from fastembed import SparseTextEmbedding

    project.write(owls=OWLS, bread=BREAD)
    project.index()
    with pytest.raises(RagError, match="RAG_SPLADE"):
        project.open().search(QUESTION, retriever="splade")
    assert project.index(splade=str(masked_model)).embedded == 2
    project.write(tides=TIDES)
    (project.docs / "bread.txt").unlink()
    assert project.index().embedded == 2  # one text, by two models
    project.prune()

    (theirs,) = SparseTextEmbedding(
        "prithivida/Splade_PP_en_v1", str(project.root), specific_model_path=str(masked_model)
    ).embed([OWLS])
    tokens, weights = Splade(project.store.served().contents.splade, project.store.model_file).weights(OWLS)
    assert tokens.tolist() == theirs.indices.tolist()
    np.testing.assert_allclose(weights, theirs.values, atol=1e-4)

    keywords = project.open().search(QUESTION, retriever="hybrid_weighted")
    monkeypatch.setenv("RAG_SPARSE_SIDE", "splade")
    for retriever in ("splade", "splade+rerank", "hybrid_rrf", "hybrid_weighted"):
        found = project.open().search(QUESTION, retriever=retriever)
        assert found[0].document == "owls.txt"
        assert "bread.txt" not in [passage.document for passage in found]
    assert found[0].score != keywords[0].score


def test_cuda_without_a_gpu_is_a_clear_error(sample_store, monkeypatch):
    import onnxruntime

    from rag_runtime import Index

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    monkeypatch.setenv("RAG_DEVICE", "cuda")
    with pytest.raises(RagError, match="no usable GPU"):
        Index.open(sample_store).search(QUESTION)


def test_cudas_libraries_are_preloaded_without_a_word_on_standard_output(monkeypatch, capsys):
    import onnxruntime

    from rag_runtime.inference.session import _preload_cuda, execution_providers

    _preload_cuda.cache_clear()
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("Preloaded."))
    execution_providers("cuda")
    assert tuple(capsys.readouterr()) == ("", "Preloaded.\n")
