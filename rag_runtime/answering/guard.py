"""Decides, before any answer is written, whether the passages are relevant enough."""

from rag_runtime.retrieval.search import Found
from rag_runtime.settings import Settings
from rag_runtime.store.manifest import Contents

RERANK_THRESHOLD = 0.0
COSINE_THRESHOLD = 0.40
CHUNKS_JUDGED = 5
NOTHING_FOUND = -1000.0  # under any score, and unlike infinity it can be written as JSON


def relevance(found: Found) -> float:
    """The best passage's reranker logit, or its cosine in a store without a reranker."""
    if not found.hits:
        return NOTHING_FOUND
    rows = [hit.rows[0] for hit in found.hits[:CHUNKS_JUDGED]] + list(found.hits[0].rows[1:CHUNKS_JUDGED])
    ranker = found.ranker
    return float((ranker.relevance(rows) if ranker.snapshot.contents.reranker else ranker.cosines[rows]).max())


def threshold(settings: Settings, contents: Contents) -> float:
    choices = (
        (settings.rerank_threshold, contents.rerank_threshold, RERANK_THRESHOLD)
        if contents.reranker
        else (settings.cosine_threshold, contents.cosine_threshold, COSINE_THRESHOLD)
    )
    return next(choice for choice in choices if choice is not None)
