"""What the round trip to a worker costs: batches of one short text, so that the work itself is next to nothing.

It needs a cluster's settings, a running `rag worker`, and a store that has been built.
"""

import argparse
import sys
import time

from rag_assets.batches.encode_batches import encode_on
from rag_assets.batches.fan_out import current_workers
from rag_assets.defs.instance import open_instance
from rag_assets.defs.waves import on_workers
from rag_assets.indexing.build import Request, plan
from rag_assets.indexing.writer import writing

MANY = 101


def seconds_for(count: int) -> float:
    build = plan(Request())
    card = build.store.release(build.store.published().current).contents.embedder
    with open_instance(build.store) as instance, writing(build.store, build.run.lock_timeout):
        started = time.perf_counter()
        with on_workers(build, instance, "benchmark"):
            results = encode_on(current_workers(), "dense", card, ([f"Text {number}"] for number in range(count)))
            assert sum(map(len, results)) == count
        return time.perf_counter() - started


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    if not plan(Request()).run.broker:
        sys.exit("Set RAG_BROKER, and start a worker.")
    seconds_for(1)  # the worker loads the model
    one, many = seconds_for(1), seconds_for(MANY)
    print(f"A stage of one batch: {one:.1f} s. Each further batch: {(many - one) / (MANY - 1):.2f} s.")
