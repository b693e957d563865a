"""Says whose fault an error is. Only the log gets the details, which may name paths and addresses."""

import logging
from collections.abc import Mapping, Sequence

from rag_runtime.errors import LlmError, LlmTimeoutError, ModelApiError, QueryError, RagError, UnknownDocumentError
from rag_runtime.results import Passage
from rag_runtime.server.identity.caller import SignInError
from rag_runtime.server.replies import ErrorReply, Problem

LONGEST_MESSAGE = 1000
_SEE_LOG = "The server's log has the cause."
_log = logging.getLogger(__name__)


class Failure(Exception):
    """An error in the form that a caller may see."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        release: str | None = None,
        passages: Sequence[Passage] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        # It may quote the caller, whose text may be long or hold lone surrogates.
        message = message[:LONGEST_MESSAGE].encode(errors="replace").decode()
        super().__init__(message)
        self.status = status
        self.headers = headers
        self.reply = ErrorReply(error=Problem(code=code, message=message), release=release, passages=list(passages))


def failure_of(error: Exception, release: str | None = None) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, SignInError):
        return Failure(401, "unauthorized", str(error), headers={"WWW-Authenticate": "Bearer"})
    if isinstance(error, UnknownDocumentError):
        return Failure(404, "unknown_document", "That document is not indexed. List those that are.", release)
    if isinstance(error, QueryError):
        return Failure(422, "invalid_request", str(error), release)
    if not isinstance(error, RagError):
        _log.error("A request failed unexpectedly.", exc_info=error)
        return Failure(500, "internal_error", f"The server failed. {_SEE_LOG}", release)
    _log.error("%s", error)
    if isinstance(error, ModelApiError):
        return Failure(502, "model_failed", f"The embedder or the reranker gave no result. {_SEE_LOG}", release)
    if isinstance(error, LlmTimeoutError):
        return Failure(504, "llm_timeout", "The LLM did not answer in time. Ask again.", release, error.passages)
    if isinstance(error, LlmError):
        return Failure(502, "llm_failed", f"The LLM gave no answer. {_SEE_LOG}", release, error.passages)
    return Failure(503, "unavailable", f"The store, or a file that the server needs, cannot be read. {_SEE_LOG}")
