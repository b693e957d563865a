"""The ONNX models must give what the originals give."""

import logging
import subprocess
import sys

import numpy as np
import pytest
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

from rag_assets.models import conversion
from rag_assets.models.cache import converted
from rag_assets.settings import DEFAULT_VERIFIER, BuildSettings
from rag_runtime.inference.embedder import OnnxEmbedder
from rag_runtime.inference.reranker import OnnxReranker
from rag_runtime.inference.verifier import Verifier
from tests.project import BREAD, OWLS, TIDES, prose

DEFAULTS = BuildSettings.model_construct()
TEXTS = [OWLS, BREAD, TIDES, prose(1, 6), "Größe: 12 m², naïve café"]


def load(kind, name, precision="int8"):
    card, folder = converted(name, kind.__name__.lower().removeprefix("onnx"), precision)
    return kind(card, lambda _, file: (folder / file).read_bytes())


@pytest.mark.parametrize(
    "name, original, limit, query, document",
    [
        (DEFAULTS.embedder, DEFAULTS.embedder, 256, "", ""),
        ("intfloat/e5-small-v2", "intfloat/e5-small-v2", 512, "query: ", "passage: "),
        ("Xenova/all-MiniLM-L6-v2", DEFAULTS.embedder, 512, "", ""),  # has only ONNX files
    ],
)
def test_vectors(name, original, limit, query, document):
    ours, theirs = load(OnnxEmbedder, name), SentenceTransformer(original, device="cpu")
    card = ours.card
    assert (card.precision, card.max_tokens, card.query_prefix, card.document_prefix) == (
        "int8",
        limit,
        query,
        document,
    )
    expected = theirs.encode([document + text for text in TEXTS], normalize_embeddings=True)
    assert np.vecdot(ours.documents(TEXTS), expected).min() > 0.98
    assert ours.query("owls") @ theirs.encode(query + "owls", normalize_embeddings=True) > 0.98


def test_a_folder_brings_its_own_pooling_layers_limit_and_prompts(project, tmp_path):
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling

    torch.manual_seed(0)
    modules = [SentenceTransformer(DEFAULTS.embedder, device="cpu")[0], Pooling(384, "cls"), Dense(384, 64)]
    theirs = SentenceTransformer(modules=modules, prompts={"query": "Q: ", "document": "D: "}, device="cpu")
    theirs.max_seq_length = 100
    theirs.save(str(tmp_path / "mine"))
    project.write(owls=OWLS, bread=BREAD)
    project.index(embedder="mine")
    ours = OnnxEmbedder(project.store.served().contents.embedder, project.store.model_file)
    assert (ours.card.dimension, ours.card.max_tokens, ours.card.query_prefix) == (64, 100, "Q: ")
    assert ours.documents([OWLS])[0] @ theirs.encode_document(OWLS, normalize_embeddings=True) > 0.98

    (tmp_path / "mine").rename(tmp_path / "gone")
    project.write(tides=TIDES)
    assert project.index().embedded == 1


def test_reranker_scores():
    question = "What do owls hunt?"
    expected = CrossEncoder(DEFAULTS.reranker, device="cpu").predict([(question, text) for text in TEXTS])
    ours = load(OnnxReranker, DEFAULTS.reranker)
    assert ours.card.precision == "int8"
    np.testing.assert_allclose(ours.scores(question, TEXTS), expected, atol=0.4)


def test_the_graphs_that_are_built_without_torch_give_the_originals_results_at_full_precision():
    long, roberta = prose(3, 20)[:2200], "ibm-granite/granite-embedding-30m-english"  # which has 16-bit weights
    for name in (DEFAULTS.embedder, roberta):
        theirs = SentenceTransformer(name, device="cpu", model_kwargs={"dtype": torch.float32})
        expected = theirs.encode(TEXTS, normalize_embeddings=True)
        np.testing.assert_allclose(load(OnnxEmbedder, name, "fp32").documents(TEXTS), expected, atol=1e-4)
    pairs = [(text, "Owls hunt by day.") for text in (*TEXTS, long)]
    for kind, name in ((OnnxReranker, DEFAULTS.reranker), (Verifier, DEFAULT_VERIFIER)):
        expected, ours = CrossEncoder(name, device="cpu").predict(pairs), load(kind, name, "fp32")
        found = np.array([ours.run(ours.tokenizer.encode(*pair)) for pair in pairs])
        np.testing.assert_allclose(found.reshape(expected.shape), expected, atol=2e-3)


def test_the_default_models_need_no_torch_and_another_names_the_extra(tmp_path):
    """It hides torch from a process of its own."""
    script = (
        "import sys, pathlib; sys.modules.update(torch=None, transformers=None, sentence_transformers=None)\n"
        "from rag_assets.models import cache, conversion\n"
        "for role, name in zip(sys.argv[1::2], sys.argv[2::2]):\n"
        "    (target := pathlib.Path(role + name[:4])).mkdir()\n"
        "    print(conversion.convert(cache._download(name, role) if '/' in name else target, name, role, 'int8', target).precision)"
    )
    models = [
        "embedder",
        DEFAULTS.embedder,
        "reranker",
        DEFAULTS.reranker,
        "verifier",
        DEFAULT_VERIFIER,
        "embedder",
        "other",
    ]
    result = subprocess.run([sys.executable, "-c", script, *models], capture_output=True, text=True)
    assert (result.stdout.split(), 'needs the "convert" extra' in result.stderr) == (["int8"] * 3, True), result.stderr


def test_a_vector_does_not_depend_on_its_company():
    embedder = load(OnnxEmbedder, DEFAULTS.embedder)
    assert np.array_equal(embedder.documents(TEXTS)[1], embedder.documents([BREAD])[0])


def test_text_past_the_token_limit_still_counts():
    filler = prose(2, 40)
    embedder, reranker = load(OnnxEmbedder, DEFAULTS.embedder), load(OnnxReranker, DEFAULTS.reranker)
    with_owls, without = embedder.documents([filler + (" " + OWLS) * 12, filler]) @ embedder.query("owls hunting")
    assert with_owls > without + 0.1
    with_owls, without = reranker.scores("What do barn owls hunt?", [f"{filler} {OWLS}", filler])
    assert with_owls > without + 5
    assert np.isfinite(reranker.scores(filler * 3, [filler])).all()


def test_a_model_too_large_for_one_file_keeps_its_weights_beside_it(tmp_path, monkeypatch):
    monkeypatch.setattr(conversion, "LARGEST_ONNX_FILE", 1000)
    monkeypatch.setattr(logging, "disable", lambda level: None)
    theirs = SentenceTransformer(DEFAULTS.embedder, device="cpu")
    theirs.save(str(tmp_path / "source"))
    (target := tmp_path / "target").mkdir()
    card = conversion.convert(tmp_path / "source", "large", "embedder", "fp32", target)
    assert {path.name for path in target.iterdir()} == set(card.files) >= {"model.onnx_data"}
    ours = OnnxEmbedder(card, lambda _, file: (target / file).read_bytes())
    assert np.vecdot(ours.documents(TEXTS), theirs.encode(TEXTS, normalize_embeddings=True)).min() > 0.999
