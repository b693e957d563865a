"""Lists the retrievers. A new one is a scoring function and a line in `FIRST_STAGES`."""

from dataclasses import dataclass, replace

from rag_runtime.errors import RagError


@dataclass(frozen=True)
class Retriever:
    """Scores chunks. The flags also tell a large store which of its indexes are to propose the candidates."""

    function: str  # as MODULE:NAME, loaded when it is first used
    uses_vectors: bool = True
    uses_keywords: bool = True
    needs_splade: bool = False
    is_weighted: bool = False  # its scores are sums of signals, which read each chunk's neighbours too
    rerank: bool = False


FIRST_STAGES = {
    "dense": Retriever("rag_runtime.retrieval.first_stages:dense", uses_keywords=False),
    "bm25": Retriever("rag_runtime.retrieval.first_stages:bm25", uses_vectors=False),
    "splade": Retriever("rag_runtime.retrieval.first_stages:splade", needs_splade=True),
    "hybrid_rrf": Retriever("rag_runtime.retrieval.first_stages:hybrid_rrf"),
    "hybrid_weighted": Retriever("rag_runtime.retrieval.first_stages:hybrid_weighted", is_weighted=True),
}
RERANK = "+rerank"
RETRIEVERS = {
    name + RERANK * rerank: replace(stage, rerank=rerank)
    for name, stage in FIRST_STAGES.items()
    for rerank in (False, True)
}
DEFAULT_RETRIEVER = "hybrid_weighted+rerank"
# Raise it when the same tables would give other passages or answers, so that evaluations measure again.
RETRIEVAL_VERSION = 5


def known_retriever(name: str) -> str:
    if name not in RETRIEVERS:
        raise RagError(f"There is no retriever {name!r}. Choose from {', '.join(RETRIEVERS)}.")
    return name
