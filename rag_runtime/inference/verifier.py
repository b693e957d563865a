"""Whether a text entails or contradicts a claim, by a natural language inference model."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rag_runtime.errors import RagError
from rag_runtime.inference.session import Session

_PREMISE = "The shop opens at nine and closes at five."
_ENTAILED, _CONTRADICTED = "The shop opens at nine.", "The shop never opens."


class Chances(NamedTuple):
    entailed: float
    contradicted: float


class Verifier(Session):
    @cached_property
    def labels(self) -> tuple[int, int]:
        """Finds the outputs that mean entailment and contradiction, which models order and name as they like."""
        outputs = [self.run(self.tokenizer.encode(_PREMISE, claim)) for claim in (_ENTAILED, _CONTRADICTED)]
        entailment, contradiction = (int(output.argmax()) for output in outputs)
        if len(outputs[0]) != 3 or entailment == contradiction:
            raise RagError("it does not tell entailment from contradiction and from neither")
        return entailment, contradiction

    @cached_property
    def is_english_only(self) -> bool:
        """DeBERTa's English vocabulary is large enough to hold other languages' words, but not other alphabets'."""
        return self._share_held_whole("because") > self._share_held_whole("который")

    def can_read(self, claim: str) -> bool:
        """Returns whether the claim leaves half of the model's window to the premise."""
        return len(self.tokenizer.encode(claim)) <= self.card.max_tokens // 2

    def judge(self, premise: str, claim: str) -> Chances:
        """A premise over the model's limit counts as its most supportive piece."""
        logits = np.array(
            [self.run(one) for one in self.fitted(premise, lambda part: self.tokenizer.encode(part, claim))]
        )
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances = (odds / odds.sum(axis=1, keepdims=True))[:, list(self.labels)]
        return Chances(*map(float, chances[chances[:, 0].argmax()]))
