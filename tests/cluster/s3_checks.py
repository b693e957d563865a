"""What several of the S3 tests ask of a store."""

import time

from rag_runtime import RagError


def texts(index):
    return sorted(passage.text for passage in index.search("owls bread tides", k=10, retriever="hybrid_rrf"))


def eventually(condition):
    """A `RagError` counts as not yet."""
    deadline = time.monotonic() + 90
    while True:
        try:
            if result := condition():
                return result
        except RagError as error:
            result = error
        assert time.monotonic() < deadline, result
        time.sleep(0.1)
