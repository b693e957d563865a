"""Builds, updates and queries stores of several sizes, each searched both exactly and through its indexes."""

import argparse
import json
import os
import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

from running import rag
from scale_reader import agreement, rankings, timings

EXACT, APPROXIMATE = str(10**9), "1000"
REFRESHING_FILES = 100
TURNOVER = 0.045  # of the files deleted, and as much again added: just short of what trains the indexes again


def apart(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def corpus(name: str, *arguments: object) -> None:
    import scale_corpus  # brings the parsers, which a reader must not be charged for

    getattr(scale_corpus, name)(*arguments)


def megabytes(store: Path, pattern: str) -> int:
    return sum(path.stat().st_size for path in store.glob(pattern)) // 2**20


def measure(work: Path, size: int, *, synthetic: bool) -> dict[str, Any]:
    docs, store = work / f"docs-{size}", work / f"store-{size}"
    for folder in (docs, store):
        shutil.rmtree(folder, ignore_errors=True)
    apart(corpus, "write_folder", work, size, docs)
    os.environ.pop("RAG_EXACT_UP_TO", None)
    if synthetic:
        os.environ["RAG_EMBEDDER"] = str(work / "stand-in")
        if not (work / "stand-in").exists():
            apart(corpus, "write_stand_in", work, work / "stand-in")
    build, files = rag("index", docs, store=store), sorted(docs.glob("*/*"))
    contents = json.loads((store / "releases" / f"{build.output['release']}.json").read_text())["contents"]
    tables = contents["chunkers"]["structured"]
    figures = {
        "chunks": tables["chunks"]["rows"],
        "files": len(files),
        "vectors": "synthetic" if synthetic else "real",
        "default search": "approximate" if tables["vocabulary"] else "exact",
        "checked": tables["dense"]["index"],
        "build, s": round(build.seconds, 1),
        "build, peak MB": build.peak_megabytes,
        "tables, MB": megabytes(store, "tables/**/*"),
        "of which indexes, MB": megabytes(store, "tables/*/_indices/**/*"),
        "idle, s": round(median(rag("index", store=store).seconds for _ in range(3)), 1),
    }
    edits = []
    for path in files[:3]:
        path.write_text(f"{path.read_text()} One more sentence.")
        edits.append(rag("index", store=store))
    figures["update, s"] = round(median(edit.seconds for edit in edits), 1)
    figures["update, peak MB"] = max(edit.peak_megabytes for edit in edits)

    found = {}
    for mode, limit in (("approximate", APPROXIMATE), ("exact", EXACT))[:: 1 if tables["vocabulary"] else -1]:
        os.environ["RAG_EXACT_UP_TO"] = limit
        rag("index", store=store)
        figures[mode], found[mode] = apart(timings, store, work), apart(rankings, store, work)
    figures["approximate against exact"] = agreement(found["approximate"], found["exact"])
    return figures


def refresh(work: Path, size: int) -> dict[str, Any]:
    """An update just large enough to refresh the indexes. They are then dropped, so that `drift` starts afresh."""
    docs, store = work / f"docs-{size}", work / f"store-{size}"
    os.environ["RAG_EXACT_UP_TO"] = APPROXIMATE
    rag("index", store=store)
    for path in sorted(docs.glob("*/*"))[:REFRESHING_FILES]:
        path.write_text(f"{path.read_text()} One more sentence.")
    update = rag("index", store=store)
    os.environ["RAG_EXACT_UP_TO"] = EXACT
    rag("index", store=store)
    return {"update with a refresh, s": round(update.seconds, 1), "refresh, peak MB": update.peak_megabytes}


def drift(work: Path, size: int) -> dict[str, Any]:
    """Pruning builds the indexes anew from the same rows, as a fresh build would."""
    docs, store = work / f"docs-{size}", work / f"store-{size}"
    os.environ["RAG_EXACT_UP_TO"] = APPROXIMATE
    rag("index", store=store)
    for path in sorted(docs.glob("*/*"))[:: round(1 / TURNOVER)]:
        path.unlink()
    apart(corpus, "write_folder", work, int(TURNOVER * size), docs, 1)
    release = rag("index", store=store).output["release"]
    contents = json.loads((store / "releases" / f"{release}.json").read_text())["contents"]
    updated = apart(rankings, store, work)
    rag("prune", store=store)
    return {
        "chunks changed since training": contents["chunkers"]["structured"]["dense"]["index"]["changes"],
        "updated against fresh": agreement(updated, apart(rankings, store, work)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the corpus and the stores, with 15 GB free")
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--real-up-to", type=int, default=100_000, help="larger stores get synthetic vectors")
    options = parser.parse_args()
    work = options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "sentences.json").exists():
        apart(corpus, "gather", options.data, work)
    for size in sorted(options.sizes):
        figures = measure(work, size, synthetic=size > options.real_up_to)
        print(json.dumps(figures | refresh(work, size) | drift(work, size), indent=1), flush=True)


if __name__ == "__main__":
    main()
