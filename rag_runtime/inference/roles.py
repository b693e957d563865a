"""States what search and answering need of an embedder and of a reranker, however they are run."""

from collections.abc import Sequence
from typing import Protocol

from rag_runtime.inference.scales import Scale
from rag_runtime.inference.session import Floats


class Model(Protocol):
    @property
    def is_english_only(self) -> bool: ...

    @property
    def scale(self) -> Scale:
        """Gives its typical scores for an unrelated text and for a plain answer."""


class Embedder(Model, Protocol):
    def query(self, text: str) -> Floats:
        """Returns a question's unit vector."""

    def documents(self, texts: Sequence[str]) -> Floats:
        """Returns a unit vector for each text, which must not depend on the other texts."""


class Reranker(Model, Protocol):
    def scores(self, question: str, texts: Sequence[str]) -> Floats:
        """Returns a logit for each text, which is higher if the text answers the question better."""
