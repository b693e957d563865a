"""Makes a folder of about so many chunks from smaller data sets, and a cheap stand-in for the embedder."""

import json
import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
import onnx
from running import data_set

from rag_assets.chunking.contract import ChunkOptions, ChunkSource
from rag_assets.chunking.structured import structured
from rag_assets.models.cache import converted
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.formats import FORMATS
from rag_assets.settings import BuildSettings
from rag_runtime.inference.embedder import OnnxEmbedder
from rag_runtime.sentences import sentences
from rag_runtime.store.manifest import TOKENIZER

SENTENCES_A_FILE = 48
SENTENCES_A_PARAGRAPH = 6
TOPIC_SENTENCES = 600
FOLDERS = 100
QUESTIONS_A_SET = 100


def gather(sets: list[Path], work: Path) -> None:
    """Writes the sets' sentences, in order, and some of their questions."""
    found, asked = [], []
    for folder in sets:
        with tempfile.TemporaryDirectory() as scratch:
            documents, questions = data_set(folder, Path(scratch))
            asked += [question.question for question in questions[:: -(-len(questions) // QUESTIONS_A_SET)]]
            for path in sorted(documents.iterdir()):
                text = FORMATS[path.suffix].parse(path.read_bytes(), ParseOptions(ocr=False)).text
                found += [" ".join(text[start:end].split()) for start, end in sentences(text)]
    (work / "questions.json").write_text(json.dumps(asked))
    (work / "sentences.json").write_text(json.dumps(found))


def write_folder(work: Path, chunks: int, folder: Path, seed: int | None = None) -> None:
    """The sentences as they come and, once those run out or with a seed, drawn at random from a stretch of them."""
    pool, written = json.loads((work / "sentences.json").read_text()), 0
    for number, lines in enumerate(_contents(pool, seed)):
        parts = (lines[at : at + SENTENCES_A_PARAGRAPH] for at in range(0, len(lines), SENTENCES_A_PARAGRAPH))
        data = "\n\n".join(" ".join(part) for part in parts).encode()
        path = folder / f"{FOLDERS * written // chunks:02}" / f"file {seed or 0} {number}.txt"
        written += len(structured(ChunkSource(FORMATS[".txt"].parse(data, ParseOptions()), path.stem), ChunkOptions()))
        if written > chunks:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def _contents(pool: list[str], seed: int | None) -> Iterator[list[str]]:
    if seed is None:
        yield from (pool[at : at + SENTENCES_A_FILE] for at in range(0, len(pool), SENTENCES_A_FILE))
    chance = random.Random(seed or 0)
    for _ in count():
        start = chance.randrange(max(1, len(pool) - TOPIC_SENTENCES))
        yield chance.sample(pool[start : start + TOPIC_SENTENCES], SENTENCES_A_FILE)


def write_stand_in(work: Path, folder: Path) -> None:
    """A model that averages the default embedder's vectors for a text's tokens, with rare tokens counting most."""
    card, source = converted(BuildSettings.model_fields["embedder"].default, "embedder", "int8")
    embedder = OnnxEmbedder(card, lambda _, name: (source / name).read_bytes())
    tokenizer, pool = embedder.tokenizer, json.loads((work / "sentences.json").read_text())
    tokens = [tokenizer.id_to_token(number).removeprefix("##") for number in range(tokenizer.get_vocab_size())]
    vectors = embedder.documents(tokens)
    holders = Counter(token for encoding in tokenizer.encode_batch(pool) for token in set(encoding.ids))
    weights = np.log((len(pool) + 2) / np.array([[holders[number] + 1] for number in range(len(tokens))]))
    table = ((vectors - vectors.mean(axis=0)) * weights).astype(np.float32)
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Gather", ["table", "input_ids"], ["vectors"])],
        "token vectors",
        [onnx.helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, ["batch", "tokens"])],
        [onnx.helper.make_tensor_value_info("vectors", onnx.TensorProto.FLOAT, ["batch", "tokens", card.dimension])],
        [onnx.numpy_helper.from_array(table, "table")],
    )
    folder.mkdir()
    shutil.copyfile(source / TOKENIZER, folder / TOKENIZER)
    (folder / "config.json").write_text("{}")
    model = onnx.helper.make_model(graph, ir_version=9, opset_imports=[onnx.helper.make_opsetid("", 17)])
    onnx.save(model, folder / "model.onnx")
