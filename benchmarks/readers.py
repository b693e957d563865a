"""Times a restricted reader's searches against the owner's, in turns, on a store that has been built.

    python benchmarks/readers.py STORE QUESTIONS.jsonl

The store is not changed: each reader is given a random share of its documents, in memory.
"""

import json
import random
import sys
import time
from pathlib import Path
from statistics import median

from rag_runtime import Index
from rag_runtime.store.manifest import Access, Release
from rag_runtime.store.reader import Store

SHARES = (0.01, 0.1, 0.3, 0.5, 0.9)
QUESTIONS = 40


def with_rules(paths: list[str]) -> None:
    """Makes every release that is opened from now on let the reader named "0.1" see a tenth of it, and so on."""
    random.Random(0).shuffle(paths)
    names = {path: [tuple(str(share) for share in SHARES if at < share * len(paths))] for at, path in enumerate(paths)}
    stored = Store.release

    def release(store: Store, release_id: str) -> Release:
        found = stored(store, release_id)
        return found.model_copy(
            update={"contents": found.contents.model_copy(update={"access": Access(exceptions=names)})}
        )

    Store.release = release


def timed(index: Index, question: str, retriever: str) -> float:
    started = time.perf_counter()
    index.search(question, retriever=retriever)
    return time.perf_counter() - started


def main(store: str, questions_file: str) -> None:
    with_rules([document.document for document in Index.open(store).documents()])
    questions = [json.loads(line)["question"] for line in Path(questions_file).read_text().splitlines()[:QUESTIONS]]
    for share in SHARES:
        # Two indexes, so that neither finds its scores in the reranker's memory of the other's.
        owner, reader = Index.open(store), Index.open(store).for_reader([str(share)])
        first = [timed(index, "ready", "hybrid_weighted+rerank") for index in (owner, reader)]
        row = {"share": share, "first_query_s": [round(one, 2) for one in first]}
        for retriever in ("hybrid_weighted+rerank", "hybrid_weighted"):
            times = [[timed(index, question, retriever) for index in (owner, reader)] for question in questions]
            opened, restricted = map(median, zip(*times, strict=True))
            row[retriever] = {"open_ms": round(1000 * opened, 1), "ratio": round(restricted / opened, 2)}
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
