"""Turns texts into unit vectors with an ONNX model."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rag_runtime.inference.scales import Scale
from rag_runtime.inference.session import Floats, Session, on_all_cores


class OnnxEmbedder(Session):
    def query(self, text: str) -> Floats:
        return self._embed(self.card.query_prefix, text)

    def documents(self, texts: Sequence[str]) -> Floats:
        return np.array(on_all_cores(lambda text: self._embed(self.card.document_prefix, text), texts), np.float32)

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(lambda question, texts: self.documents(texts) @ self.query(question))

    def _embed(self, prefix: str, text: str) -> Floats:
        """A text over the model's limit is embedded in pieces, averaged by their lengths."""
        pieces = self.fitted(text, lambda piece: self.tokenizer.encode(prefix + piece))
        return _unit(np.sum([len(piece) * _unit(self._pool(self.run(piece))) for piece in pieces], axis=0))

    def _pool(self, output: Floats) -> Floats:
        if self.card.pooling == "built_in":
            return output
        pooled: Floats = output[0] if self.card.pooling == "cls" else output.mean(axis=0)
        return pooled


def _unit(vector: Floats) -> Floats:
    return vector / np.float32(np.linalg.norm(vector) or 1)
