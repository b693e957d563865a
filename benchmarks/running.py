"""Runs the product's commands as a user does, start-up included."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from rag_assets.evaluation.questions.files import read_questions, unpack_corpus
from rag_assets.evaluation.questions.question import Question


class Run(NamedTuple):
    seconds: float
    peak_megabytes: int
    output: Any


def rag(*arguments: object, store: Path) -> Run:
    command = [str(Path(sys.executable).with_name("rag")), *map(str, arguments), "--store", str(store), "--json"]
    started = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env=os.environ | {"DAGSTER_HOME": f"{store}-dagster"}
    ) as run:
        assert run.stdout is not None
        output = run.stdout.read()
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return Run(time.perf_counter() - started, usage.ru_maxrss // 1024, json.loads(output))


def data_set(folder: Path, scratch: Path) -> tuple[Path, list[Question]]:
    """A folder holds documents/ and questions.jsonl, or has BEIR's layout."""
    if (folder / "corpus.jsonl").is_file():
        unpack_corpus(folder, scratch / "corpus")
        return scratch / "corpus", read_questions(folder)
    return folder / "documents", read_questions(folder / "questions.jsonl")
