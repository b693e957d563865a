"""What the round trip to a worker costs: batches of one short text, so that the work itself is next to nothing.

It needs a cluster's settings, a running `rag worker`, and a store that has been built.
"""

import argparse
import sys
import time
from contextlib import closing

from rag_assets.releases.plan import Request, plan
from rag_assets.workers.cluster.batches import text_batch
from rag_assets.workers.cluster.dispatch import CeleryWorkers

MANY = 101


def seconds_for(count: int) -> float:
    build = plan(Request())
    card = build.store.release(build.store.published().current).contents.embedder
    with closing(CeleryWorkers(build.store, build.run)) as workers:
        started = time.perf_counter()
        batches = (text_batch("dense", card, [f"Text {number}"]) for number in range(count))
        assert sum(map(len, workers.results("dense", batches, in_order=True))) == count
        return time.perf_counter() - started


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    if not plan(Request()).run.broker:
        sys.exit("Set RAG_BROKER, and start a worker.")
    seconds_for(1)  # the worker loads the model
    one, many = seconds_for(1), seconds_for(MANY)
    print(f"A stage of one batch: {one:.1f} s. Each further batch: {(many - one) / (MANY - 1):.2f} s.")
