"""The failures that callers are expected to handle."""

from collections.abc import Sequence

from rag_runtime.results import Passage


class RagError(Exception):
    """An expected failure. The message names the cause and the remedy."""


class QueryError(RagError):
    """The caller's mistake, in a question or its options. The message is safe to show to a remote caller."""


class UnknownDocumentError(QueryError):
    """The release has no document of that name."""


class StoreReadError(RagError):
    """Something that a release names is gone or damaged."""


class StoreUnavailableError(RagError):
    """The store's server does not answer, or refuses. It says nothing about what the store holds."""


class LeaseLostError(RagError):
    """Another writer has taken the store from this one."""


class ModelApiError(RagError):
    """The embedder or the reranker runs behind an API, and gave no result."""


class LlmError(RagError):
    """The LLM gave no answer. `passages` holds what was found for it."""

    def __init__(self, message: str, passages: Sequence[Passage] = ()) -> None:
        super().__init__(message)
        self.passages = list(passages)


class LlmTimeoutError(LlmError):
    """The LLM did not answer in time."""
