"""Queries `rag serve` with one client and then with many, each time while the index is being updated."""

import argparse
import http.client
import itertools
import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rag_runtime import Index

RAG = Path(sys.executable).with_name("rag")
MARKED_FILES = 3
REQUEST_SECONDS = 60
INDEX_SECONDS = 1800
PROBE_EVERY = 4
GENERATION = re.compile(r"The zorblat code for pier \d+ is generation (\d+)")


class Outcome(NamedTuple):
    seconds: float
    error: str | None = None
    release: str = ""
    generations: frozenset[int] = frozenset()


class Workspace:
    """A copy of the documents, with marked files that all change in each update, so that a mixed reply shows."""

    def __init__(self, root: Path, documents: Path) -> None:
        self.root = root
        shutil.copytree(documents, root / "docs")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("RAG_")}
        self.environment["DAGSTER_HOME"] = str(root / "dagster")
        self.generation_of: dict[str, int] = {}  # by release
        self._generations = itertools.count()

    @contextmanager
    def running(self, *arguments: str, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        command = [RAG, *arguments, "--store", "store"]
        with subprocess.Popen(
            command, cwd=self.root, env=self.environment, start_new_session=True, **options
        ) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

    def update(self, abort: threading.Event) -> None:
        generation = next(self._generations)
        for pier in range(MARKED_FILES):
            text = f"The zorblat code for pier {pier} is generation {generation}."
            (self.root / f"docs/zorblat-{pier}.txt").write_text(text)
        with self.running("index", "docs", "--json", stdout=subprocess.PIPE) as process:
            for _ in range(INDEX_SECONDS):
                with suppress(subprocess.TimeoutExpired):
                    report = process.communicate(timeout=1)[0]
                    if process.returncode == 0:
                        self.generation_of[json.loads(report)["release"]] = generation
                        return
                    break
                if abort.is_set():
                    return
        raise RuntimeError("`rag index` failed or took too long.")


def questions(index: Index) -> Iterator[str]:
    """Each differs from all before it, since the reranker remembers recent pairs."""
    words = [word for one in index.documents()[:200] for word in index.text(one.document)[:20_000].split()]
    chance = random.Random(0)
    for number in itertools.count():
        start = chance.randrange(max(1, len(words) - 8))
        topic = "the zorblat code for the piers" if number % PROBE_EVERY == 0 else " ".join(words[start : start + 8])
        yield f"Question {number}: what about {topic[:300]}?"


def ask(connection: http.client.HTTPConnection, question: str) -> Outcome:
    started = time.perf_counter()
    try:
        connection.request(
            "POST", "/v1/query", json.dumps({"question": question}), {"Content-Type": "application/json"}
        )
        response = connection.getresponse()
        body = response.read()
    except (OSError, http.client.HTTPException) as error:
        connection.close()
        return Outcome(time.perf_counter() - started, type(error).__name__)
    seconds = time.perf_counter() - started
    if response.status != 200:
        return Outcome(seconds, f"HTTP {response.status}")
    return Outcome(seconds, None, json.loads(body)["release"], frozenset(map(int, GENERATION.findall(body.decode()))))


def measure(workspace: Workspace, port: int, asked: Iterator[str], clients: int, seconds: float) -> dict[str, Any]:
    done, abort, taking = threading.Event(), threading.Event(), threading.Lock()
    started = time.perf_counter()

    def keep_updating() -> None:
        while not done.is_set():
            workspace.update(abort)

    def keep_asking(_: int) -> list[Outcome]:
        outcomes = []
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=REQUEST_SECONDS)) as connection:
            while time.perf_counter() < started + seconds and not done.is_set():
                with taking:
                    question = next(asked)
                outcomes.append(ask(connection, question))
        return outcomes

    with ThreadPoolExecutor(clients + 1) as pool:
        updating = pool.submit(keep_updating)
        try:
            outcomes = [outcome for some in pool.map(keep_asking, range(clients)) for outcome in some]
            elapsed = time.perf_counter() - started
            done.set()
            updating.result()  # so that the next measurement also starts with a fresh update
        finally:
            done.set()
            abort.set()
    return {"clients": clients, "seconds": round(elapsed, 1)} | summary(outcomes, elapsed, workspace.generation_of)


def summary(outcomes: list[Outcome], elapsed: float, generation_of: dict[str, int]) -> dict[str, Any]:
    errors = Counter(outcome.error for outcome in outcomes if outcome.error)
    good = [outcome for outcome in outcomes if not outcome.error]
    checked = [outcome for outcome in good if outcome.generations]
    return {
        "requests": len(outcomes),
        "errors": errors.total(),
        "errors_by_kind": errors,
        "releases_seen": len({outcome.release for outcome in good}),
        "checked_for_mixing": len(checked),
        "mixed_releases": sum(one.generations != {generation_of.get(one.release)} for one in checked),
        "answers_per_second": round(len(good) / elapsed, 2),
        **{
            f"p{rank}_ms": round(1000 * np.percentile([outcome.seconds for outcome in good], rank)) if good else None
            for rank in (50, 95)
        },
    }


def wait_until_up(server: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.2)
    raise RuntimeError("`rag serve` did not start.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path, help="a documents folder, which is copied and left as it is")
    parser.add_argument("--seconds", type=float, default=60, help="for each of the two measurements")
    parser.add_argument("--clients", type=int, default=16)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the children are stopped then too
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder), options.documents)
        workspace.update(threading.Event())
        asked = questions(Index.open(workspace.root / "store"))
        next(asked)  # reads the documents before the clock starts
        with workspace.running("serve", "--port", str(port), stdout=subprocess.DEVNULL) as server:
            wait_until_up(server, port)
            one, many = [measure(workspace, port, asked, count, options.seconds) for count in (1, options.clients)]
    print(json.dumps({"one_client": one, "many_clients": many}, indent=2))
    sys.exit(any(result["errors"] or result["mixed_releases"] for result in (one, many)))


if __name__ == "__main__":
    main()
