"""The ONNX models must give what the originals give."""

import logging

import numpy as np
import pytest
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

from rag_assets.models import conversion
from rag_assets.models.cache import converted
from rag_assets.settings import BuildSettings
from rag_runtime.inference.embedder import OnnxEmbedder
from rag_runtime.inference.reranker import OnnxReranker
from tests.project import BREAD, OWLS, TIDES, prose

DEFAULTS = BuildSettings.model_construct()
TEXTS = [OWLS, BREAD, TIDES, prose(1, 6), "Größe: 12 m², naïve café"]


def load(kind, name):
    card, folder = converted(name, kind.__name__.lower().removeprefix("onnx"))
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
