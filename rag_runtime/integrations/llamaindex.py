"""A retriever for LlamaIndex."""

from typing import Unpack

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeRelationship, NodeWithScore, QueryBundle, RelatedNodeInfo, TextNode

from rag_runtime.index import Index, SearchOptions
from rag_runtime.integrations.metadata import passage_id, passage_metadata
from rag_runtime.results import Passage

_SHOWN_TO_MODELS = ("source", "pages", "context")


class RagRetriever(BaseRetriever):  # type: ignore[misc]
    """Searches an index, which may be one reader's, with the options of `Index.search`."""

    def __init__(self, index: Index, k: int | None = None, **options: Unpack[SearchOptions]) -> None:
        super().__init__()
        self._index, self._k, self._options = index, k, options

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return list(map(_node, self._index.search(query_bundle.query_str, self._k, **self._options)))

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return list(map(_node, await self._index.asearch(query_bundle.query_str, self._k, **self._options)))


def _node(passage: Passage) -> NodeWithScore:
    metadata = passage_metadata(passage)
    hidden = [name for name in metadata if name not in _SHOWN_TO_MODELS]
    node = TextNode(
        id_=passage_id(passage),
        text=passage.text,
        metadata=metadata,
        start_char_idx=passage.start,
        end_char_idx=passage.end,
        excluded_llm_metadata_keys=hidden,
        excluded_embed_metadata_keys=hidden,
        relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=passage.document)},
    )
    return NodeWithScore(node=node, score=passage.score)
