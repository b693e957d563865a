"""The names of the chunkers and retrievers."""

from dataclasses import dataclass

from rag_runtime.errors import RagError

CHUNKERS = ("fixed", "recursive", "semantic", "structured")
FIRST_STAGES = ("dense", "bm25", "splade", "hybrid_rrf", "hybrid_weighted")
RERANK = "+rerank"
RETRIEVERS = tuple(name + suffix for name in FIRST_STAGES for suffix in ("", RERANK))

# Raise it when the same tables would give other passages or answers, so that evaluations measure again.
RETRIEVAL_VERSION = 2

DEFAULT_CHUNKER = "structured"
DEFAULT_RETRIEVER = "hybrid_weighted+rerank"


@dataclass(frozen=True)
class Retriever:
    first_stage: str
    rerank: bool

    @property
    def is_weighted(self) -> bool:
        return self.first_stage == "hybrid_weighted"

    @classmethod
    def named(cls, name: str) -> "Retriever":
        return cls(known_retriever(name).removesuffix(RERANK), name.endswith(RERANK))


def known_chunker(name: str) -> str:
    if name not in CHUNKERS:
        raise RagError(f"There is no chunker {name!r}. Choose from {', '.join(CHUNKERS)}.")
    return name


def known_retriever(name: str) -> str:
    if name not in RETRIEVERS:
        raise RagError(f"There is no retriever {name!r}. Choose from {', '.join(RETRIEVERS)}.")
    return name
