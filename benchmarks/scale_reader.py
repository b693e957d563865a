"""Asks a store some questions, in a process of its own so that its memory is a reader's."""

import json
import re
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from rag_runtime import Index
from rag_runtime.retrieval.search import Query, search
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.settings import Settings
from rag_runtime.store.reader import Store

NARROW, WIDE = {"folder": {"in": ["10", "50", "90"]}}, {"folder": {"gte": "30"}}
TIMED = {
    "hybrid_weighted": ("hybrid_weighted", None, 1),
    "default": (None, None, 3),
    "hybrid_weighted, 3% filter": ("hybrid_weighted", NARROW, 6),
    "hybrid_weighted, 70% filter": ("hybrid_weighted", WIDE, 6),
}
COMPARED = {
    "dense": ("dense", None, 1),
    "dense, 3% filter": ("dense", NARROW, 3),
    "dense, 70% filter": ("dense", WIDE, 3),
    "bm25": ("bm25", None, 1),
    "hybrid_weighted": ("hybrid_weighted", None, 1),
}
Rankings = dict[str, list[list[tuple[int, int]]]]


def timings(store: Path, work: Path) -> dict[str, Any]:
    """Each question is new to the reader when `hybrid_weighted` is timed."""
    first, *questions = json.loads((work / "questions.json").read_text())
    started = perf_counter()
    index = Index.open(store)
    index.search(first)
    figures: dict[str, Any] = {"first query, s": round(perf_counter() - started, 1)}
    for name, (retriever, where, step) in TIMED.items():
        seconds = []
        for question in questions[::step]:
            started = perf_counter()
            index.search(question, retriever=retriever, where=where)
            seconds.append(perf_counter() - started)
        figures[f"{name}, p50 and p95 ms"] = np.round(1000 * np.percentile(seconds, [50, 95]), 1).tolist()
    kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return figures | {"reader, peak MB": int(kilobytes) // 1024}


def rankings(store: Path, work: Path) -> Rankings:
    """The ten best chunks for each question, before they are merged into passages."""
    questions = json.loads((work / "questions.json").read_text())
    snapshot, settings = Snapshot(Store(store), Index.open(store).manifest), Settings.load()
    return {
        name: [
            [
                hit[:2]
                for hit in search(snapshot, settings, Query(question, 1, None, None, retriever, where)).ranked[:10]
            ]
            for question in questions[::step]
        ]
        for name, (retriever, where, step) in COMPARED.items()
    }


def agreement(ours: Rankings, truth: Rankings) -> dict[str, list[float]]:
    """The share of the ten that are the same, and how often the first is."""

    def shares(name: str) -> list[float]:
        pairs = [(one, other) for one, other in zip(ours[name], truth[name], strict=True) if other]
        each = [(len(set(one) & set(other)) / len(other), one[:1] == other[:1]) for one, other in pairs]
        return np.round(np.mean(each, axis=0), 3).tolist()

    return {name: shares(name) for name in truth}
