"""Searches and answers from a store."""

import rag_runtime.telemetry  # noqa: F401  (must come first)
from rag_runtime.errors import LlmError, RagError
from rag_runtime.index import Index
from rag_runtime.results import REFUSAL, Answer, Citation, Claim, Document, Passage, Usage
from rag_runtime.settings import Settings

__all__ = [
    "REFUSAL",
    "Answer",
    "Citation",
    "Claim",
    "Document",
    "Index",
    "LlmError",
    "Passage",
    "RagError",
    "Settings",
    "Usage",
]
