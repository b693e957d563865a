"""An embedder and a reranker that run behind an API."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any

import numpy as np

from rag_runtime.errors import ModelApiError
from rag_runtime.inference.api.client import Client
from rag_runtime.inference.scales import Scale
from rag_runtime.inference.score_memory import ScoreMemory
from rag_runtime.inference.session import Floats
from rag_runtime.sentences import divide
from rag_runtime.store.manifest import Api, ModelCard

TEXTS_A_CALL = 32  # which the strictest common servers allow
CALLS_AT_ONCE = 4
CHARACTERS_A_TOKEN = 2  # few, since the tokenizer is not known and tables are dense
QUERY_ATTEMPTS, BUILD_ATTEMPTS = 3, 7
PROBED_DIMENSIONS = 32
LEAST_LIKENESS = 0.95
_QUESTION = "When do owls hunt?"
_PROBES = ["Most owls hunt at night, by sound.", "The invoice is due within thirty days."]
# These providers take what a text is for as an argument, where open models take a prefix.
_INPUT_TYPES = {"cohere": ("search_query", "search_document"), "voyage": ("query", "document")}


class _ApiModel:
    is_english_only = False

    def __init__(self, role: str, card: ModelCard) -> None:
        self.card = card
        self._client = Client(role, card.name, needs_base_url=bool(card.api and card.api.has_own_server))

    def _pieces(self, texts: Sequence[str], room: int) -> tuple[list[str], list[int]]:
        """Cuts the texts to fit the model. Returns the pieces, and where each text's first one is among them."""
        pieces, firsts = list[str](), []
        for text in texts:
            firsts.append(len(pieces))
            spans = [(0, room)] if len(text) <= room else divide(text, 0, len(text), longest=room)
            pieces += [text[start:end] for start, end in spans] or [" "]
        return pieces, firsts

    def _described(self, probe: Floats, **fields: Any) -> ModelCard:
        api = Api(has_own_server=bool(self._client.route.base_url), probe=[round(value, 4) for value in probe.tolist()])
        return self.card.model_copy(update={"api": api, **fields})


class ApiEmbedder(_ApiModel):
    def __init__(self, card: ModelCard) -> None:
        super().__init__("embedder", card)
        if card.api:
            vector, known = self.documents(_PROBES[:1])[0], np.array(card.api.probe)
            probe = vector[: len(known)]
            if len(vector) != card.dimension or probe @ known < LEAST_LIKENESS * np.linalg.norm(probe) * np.linalg.norm(
                known
            ):
                raise ModelApiError(
                    f"The server's {card.name} is not the model that this store was built with. "
                    "Check RAG_EMBEDDER_BASE_URL, or run `rag index --rebuild` to use the new one."
                )

    def probed(self) -> ModelCard:
        """Returns the card with what a call shows of the model."""
        vector = self._embed(_PROBES[:1], is_query=False)[0]
        return self._described(vector[:PROBED_DIMENSIONS], dimension=len(vector))

    def query(self, text: str) -> Floats:
        vector: Floats = self._embed([text], is_query=True)[0]
        return vector

    def documents(self, texts: Sequence[str]) -> Floats:
        return self._embed(texts, is_query=False) if texts else np.empty((0, self.card.dimension), np.float32)

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(lambda question, texts: self.documents(texts) @ self.query(question))

    def _embed(self, texts: Sequence[str], *, is_query: bool) -> Floats:
        """A long text is embedded in pieces, averaged by their lengths."""
        pieces, firsts = self._pieces(texts, CHARACTERS_A_TOKEN * self.card.max_tokens)
        batches = [pieces[first : first + TEXTS_A_CALL] for first in range(0, len(pieces), TEXTS_A_CALL)]
        attempts = BUILD_ATTEMPTS if len(batches) > 1 else QUERY_ATTEMPTS
        with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
            calls = pool.map(
                lambda batch: self._client.call(partial(self._request, batch, is_query), attempts), batches
            )
            vectors = _units(np.concatenate(list(calls)))
        return _units(np.add.reduceat(vectors * np.array([[len(piece)] for piece in pieces], np.float32), firsts))

    def _request(self, texts: list[str], is_query: bool, **arguments: Any) -> Floats:
        import litellm

        prefix = self.card.query_prefix if is_query else self.card.document_prefix
        if kinds := _INPUT_TYPES.get(self._client.route.provider.removesuffix("_chat")):
            arguments["input_type"] = kinds[not is_query]
        data = litellm.embedding(input=[prefix + text for text in texts], **arguments).data
        vectors = np.array([one["embedding"] for one in sorted(data, key=lambda one: one["index"] or 0)], np.float32)
        if len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise ValueError("the reply does not have one finite vector for each text")
        return vectors


class ApiReranker(_ApiModel):
    def __init__(self, card: ModelCard) -> None:
        super().__init__("reranker", card)
        self._memory = ScoreMemory()

    def probed(self) -> ModelCard:
        """Returns the card with what a call shows of the model."""
        return self._described(self._client.call(partial(self._request, _QUESTION, _PROBES), QUERY_ATTEMPTS))

    def scores(self, question: str, texts: Sequence[str]) -> Floats:
        """Returns logits. A long text scores as its best piece."""
        scores = self._memory.scores(question, texts, partial(self._best_pieces, question))
        if self.card.api and all(0 <= value <= 1 for value in self.card.api.probe):  # most services give chances
            chances = scores.clip(1e-6, 1 - 1e-6)
            scores = np.log(chances / (1 - chances))
        return scores

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.scores)

    def _best_pieces(self, question: str, texts: list[str]) -> Floats:
        room = CHARACTERS_A_TOKEN * self.card.max_tokens
        if len(question) > room // 2:  # a long question tends to ask at its start or its end
            question = f"{question[: room // 4]} {question[-room // 4 :]}"
        pieces, firsts = self._pieces(texts, room - len(question) // 2)
        found = [
            self._client.call(partial(self._request, question, pieces[first : first + TEXTS_A_CALL]), QUERY_ATTEMPTS)
            for first in range(0, len(pieces), TEXTS_A_CALL)
        ]
        return np.maximum.reduceat(np.concatenate(found), firsts)

    def _request(self, question: str, texts: list[str], **arguments: Any) -> Floats:
        import litellm

        results = litellm.rerank(
            query=question, documents=texts, top_n=len(texts), return_documents=False, **arguments
        ).results
        scores = np.full(len(texts), np.nan, np.float32)
        scores[[one["index"] for one in results]] = [one["relevance_score"] for one in results]
        if not np.isfinite(scores).all():
            raise ValueError("the reply does not have a score for each text")
        return scores


def _units(vectors: Floats) -> Floats:
    units: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))
    return units
