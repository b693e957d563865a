"""Kills `rag index` at random instants while a reader queries, and checks every answer and every next run."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from rag_runtime import Index

FILES = 6


def write_generation(docs: Path, generation: int) -> None:
    """Every file carries the generation, so an answer that mixes two releases shows."""
    for path in docs.iterdir():
        path.unlink()
    for number in range(generation, generation + FILES):
        (docs / f"pier{number}.txt").write_text(f"The code for pier {number} is generation {generation}")


class Reader(threading.Thread):
    def __init__(self, store: Path) -> None:
        super().__init__(daemon=True)
        self.index = Index.open(store)
        self.finished = threading.Event()
        self.queries = 0
        self.faults: list[str] = []

    def generations(self) -> list[str]:
        passages = self.index.search("the code for the pier", 2 * FILES, retriever="hybrid_rrf")
        return [passage.text.split()[-1] for passage in passages]

    def run(self) -> None:
        while not self.finished.wait(0.02):
            self.queries += 1
            try:
                seen = self.generations()
                if seen != seen[:1] * FILES:
                    self.faults.append(f"mixed release: {seen}")
            except Exception as error:
                self.faults.append(repr(error))


def start_writing(command: list[str], store: Path) -> subprocess.Popen[bytes]:
    """Returns once the run holds the store, since a kill before then tests nothing."""
    run = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    holder = store / "work/writer.txt"
    while run.poll() is None:
        try:
            if f"process {run.pid} " in holder.read_text():
                break
        except FileNotFoundError:
            pass
        time.sleep(0.005)
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)
    with tempfile.TemporaryDirectory() as scratch:
        docs, store = Path(scratch, "docs"), Path(scratch, "store")
        docs.mkdir()
        os.environ.update(DAGSTER_HOME=f"{scratch}/dagster", RAG_KEEP_RELEASES="2")
        command = [str(Path(sys.executable).with_name("rag")), "index", str(docs), "--store", str(store)]
        write_generation(docs, 0)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        reader = Reader(store)
        reader.start()
        kills = generation = after_publishing = 0
        writing_time = 2.0
        while kills < arguments.kills:
            generation += 1
            write_generation(docs, generation)
            run = start_writing(command, store)
            time.sleep(chance.uniform(0, writing_time))
            run.kill()
            if run.wait() == 0:
                continue
            kills += 1
            published = reader.generations()[0] == str(generation)
            after_publishing += published
            run, started = start_writing(command, store), time.monotonic()
            if run.wait() != 0 or reader.generations() != [str(generation)] * FILES:
                reader.faults.append(f"the run after kill {kills} did not finish the job")
            if not published:
                writing_time = time.monotonic() - started
        reader.finished.set()
        reader.join()
    report = {"kills": kills, "after_publishing": after_publishing, "queries": reader.queries, "faults": reader.faults}
    print(json.dumps(report))
    sys.exit(bool(reader.faults))


if __name__ == "__main__":
    main()
