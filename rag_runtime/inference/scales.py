"""Puts the scores of any embedder or reranker on one scale, by how it scores a few fixed pairs.

Unrelated texts have a cosine near 0 by one embedder and near 0.7 by another, so no weight on a raw score carries over.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rag_runtime.inference.session import Floats

_PAIRS = (
    ("How long do tulips flower?", "Tulips bloom for two to three weeks in spring."),
    ("Who may sign a cheque?", "Only the treasurer is allowed to sign cheques."),
    ("Why does iron rust?", "Iron corrodes because it reacts with oxygen and water."),
    ("Where do I catch the airport bus?", "Coaches to the airport leave from platform nine."),
)


class Scale(NamedTuple):
    """Maps a typical unrelated text's score to 0, and a plain answer's to 1."""

    unrelated: float
    answering: float

    @classmethod
    def of(cls, score: Callable[[str, Sequence[str]], Floats]) -> "Scale":
        """`score` gives the scores of texts for a question."""
        answers = [answer for _, answer in _PAIRS]
        scores = np.array([score(question, [answers[at], answers[at - 1]]) for at, (question, _) in enumerate(_PAIRS)])
        return cls(float(scores[:, 1].mean()), float(scores[:, 0].mean()))

    def __call__(self, scores: Floats) -> Floats:
        scaled: Floats = (scores - self.unrelated) / max(self.answering - self.unrelated, 1e-3)
        return scaled
