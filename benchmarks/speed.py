"""Indexing and query times, as ratios to the usual hybrid recipe in the same run. Text documents only.

The recipe: recursive 512/64 chunks, MiniLM through sentence-transformers, rank-bm25, reciprocal rank fusion, and
FlashRank's int8 MiniLM-L12 over the best 20. It stores nothing.
"""

import argparse
import json
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
from huggingface_hub import snapshot_download
from running import data_set, rag

from rag_assets.models.cache import converted
from rag_runtime import Index
from rag_runtime.inference.embedder import OnnxEmbedder
from rag_runtime.store.reader import Store
from rag_runtime.store.schemas import indexed_text

RIVAL_RERANKER = "cross-encoder/ms-marco-MiniLM-L12-v2"
FLASHRANK_NAME = "ms-marco-MiniLM-L-12-v2"


def median_ms(search: Callable[[str], object], questions: list[str]) -> float:
    search("What loads the models?")
    times = []
    for question in questions:
        started = time.perf_counter()
        search(question)
        times.append(time.perf_counter() - started)
    return 1000 * median(times)


def usual_recipe(docs: Path, questions: list[str], models: Path) -> tuple[float, float]:
    started = time.perf_counter()
    from langchain_text_splitters import RecursiveCharacterTextSplitter
    from rank_bm25 import BM25Okapi
    from sentence_transformers import SentenceTransformer

    split = RecursiveCharacterTextSplitter(chunk_size=512, chunk_overlap=64).split_text
    chunks = [chunk for path in sorted(docs.rglob("*.*")) for chunk in split(path.read_text())]
    embed = partial(
        SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu").encode, normalize_embeddings=True
    )
    vectors, keywords = embed(chunks), BM25Okapi([chunk.lower().split() for chunk in chunks])
    indexing = time.perf_counter() - started

    from flashrank import Ranker, RerankRequest

    ranker = Ranker(FLASHRANK_NAME, str(models), log_level="ERROR")

    def search(question: str) -> object:
        rankings = np.argsort(-np.array([vectors @ embed(question), keywords.get_scores(question.lower().split())]))[
            :, :20
        ]
        fused = np.bincount(rankings.ravel(), np.tile(1 / np.arange(61, 81), 2))
        return ranker.rerank(RerankRequest(question, [{"text": chunks[row]} for row in np.argsort(-fused)[:20]]))

    return indexing, median_ms(search, questions)


def embedding_seconds(store: Store) -> float:
    """The embedder alone on every distinct text, estimated from a tenth of them."""
    contents = store.release(store.published().current).contents
    rows = store.read(contents.chunkers[contents.chunker].chunks, ["context", "text"]).to_pylist()
    texts = list(dict.fromkeys(indexed_text(**row) for row in rows))
    embedder, started = OnnxEmbedder(contents.embedder, store.model_file), time.perf_counter()
    embedder.documents(texts[::10])
    return (time.perf_counter() - started) * len(texts) / len(texts[::10])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--questions", type=int, default=100)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch, store = Path(name), Path(name, "store")
        docs, labelled = data_set(arguments.data, scratch)
        questions = [one.question for one in labelled[:: max(1, len(labelled) // arguments.questions)]]
        shutil.copytree(
            snapshot_download(RIVAL_RERANKER, allow_patterns=["*.json", "*.txt"]),
            scratch / FLASHRANK_NAME,
            ignore=shutil.ignore_patterns("*.safetensors"),
        )
        shutil.copy(
            converted(RIVAL_RERANKER, "reranker")[1] / "model.onnx",
            scratch / FLASHRANK_NAME / "flashrank-MiniLM-L-12-v2_Q.onnx",
        )

        built = rag("index", docs, store=store)
        index = Index.open(store)
        ours = {"index_s": built.seconds} | {
            f"{retriever}_ms": median_ms(partial(index.search, max_chars=2560, retriever=retriever), questions)
            for retriever in ("hybrid_weighted+rerank", "hybrid_weighted")
        }
        extras = {
            "embedder_share": embedding_seconds(Store(store)) / built.seconds,
            "cold_ask_s": median(rag("ask", question, store=store).seconds for question in questions[:3]),
        }
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            index_s, query_ms = pool.submit(usual_recipe, docs, questions, scratch).result()
    ratios = {f"{key}_speedup": (index_s if key == "index_s" else query_ms) / value for key, value in ours.items()}
    figures = ours | extras | {"recipe_index_s": index_s, "recipe_query_ms": query_ms} | ratios
    print(json.dumps({key: round(value, 2) for key, value in figures.items()}))


if __name__ == "__main__":
    main()
