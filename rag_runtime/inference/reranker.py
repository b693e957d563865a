"""Scores how well texts answer a question, with an ONNX cross-encoder."""

from collections.abc import Sequence
from functools import cached_property, partial

from rag_runtime.inference.scales import Scale
from rag_runtime.inference.score_memory import ScoreMemory
from rag_runtime.inference.session import Floats, Session, on_all_cores


class OnnxReranker(Session):
    def scores(self, question: str, texts: Sequence[str]) -> Floats:
        """Returns logits. A text over the model's limit scores as its best piece."""
        return self._memory.scores(
            question, texts, lambda new: on_all_cores(partial(self._score, self._shortened(question)), new)
        )

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.scores)

    @cached_property
    def _memory(self) -> ScoreMemory:
        return ScoreMemory()

    def _score(self, question: str, text: str) -> float:
        return max(_logit(self.run(piece)) for piece in self.fitted(text, partial(self.tokenizer.encode, question)))

    def _shortened(self, question: str) -> str:
        """Leaves half the model's window to the text. A long question tends to ask at its start or its end."""
        offsets = self.tokenizer.encode(question, add_special_tokens=False).offsets
        quarter = self.card.max_tokens // 4
        if len(offsets) <= 2 * quarter:
            return question
        return f"{question[: offsets[quarter][0]]} {question[offsets[-quarter][0] :]}"


def _logit(output: Floats) -> float:
    return float(output[0] if len(output) == 1 else output[-1] - output[0])
