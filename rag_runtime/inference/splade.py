"""Texts to learned sparse vectors over a masked language model's vocabulary."""

import numpy as np
from numpy.typing import NDArray

from rag_runtime.inference.session import Floats, Session

SparseVector = tuple[NDArray[np.int32], Floats]


class Splade(Session):
    def weights(self, text: str) -> SparseVector:
        """Token ids and their weights. A text over the model's limit takes each token's best piece."""
        logits = np.max([self.run(piece).max(axis=0) for piece in self.fitted(text, self.tokenizer.encode)], axis=0)
        tokens = np.flatnonzero(logits > 0).astype(np.int32)
        return tokens, np.log1p(logits[tokens])
