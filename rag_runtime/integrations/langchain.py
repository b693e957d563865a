"""A retriever for LangChain."""

from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import ConfigDict

from rag_runtime.index import Index
from rag_runtime.integrations.metadata import passage_id, passage_metadata
from rag_runtime.results import Passage


class RagRetriever(BaseRetriever):
    """Searches an index, which may be one reader's. `invoke` also takes these options, and `history`, for one call."""

    model_config = ConfigDict(extra="forbid")  # a misspelt `where` must not quietly search everything

    index: Index
    k: int | None = None
    max_chars: int | None = None
    chunker: str | None = None
    retriever: str | None = None
    where: dict[str, Any] | None = None

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return list(map(_document, self.index.search(query, **self._options | options)))

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return list(map(_document, await self.index.asearch(query, **self._options | options)))

    @property
    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("k", "max_chars", "chunker", "retriever", "where")}


def _document(passage: Passage) -> Document:
    return Document(passage.text, id=passage_id(passage), metadata=passage_metadata(passage))
