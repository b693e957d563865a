"""Which documents a question names, by their paths and titles."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from rag_runtime.inference.session import Floats
from rag_runtime.results import Document
from rag_runtime.retrieval.analysis import terms
from rag_runtime.retrieval.bm25 import Bm25, rarity

LENGTH_WEIGHT = 0.3  # a long title is no weaker a name
_WORD = re.compile(r"[^\W_]+")


class Names:
    def __init__(self, documents: Sequence[Document]) -> None:
        names = (f"{document.document.rpartition('.')[0]} {document.title}" for document in documents)
        self.terms = [list(dict.fromkeys(terms(name))) for name in names]
        self._bm25 = Bm25(pa.array(self.terms, pa.list_(pa.string())), LENGTH_WEIGHT)

    def scores(self, question: str) -> Floats:
        """For each document, up to 1. Only a match as telling as a term that is in one name alone reaches 1."""
        # File names often drop the space of "Best Western".
        joined = " ".join(
            first + second for first, second in pairwise(_WORD.findall(question)) if (first + second).isalpha()
        )
        scores = self._bm25.scores(list(dict.fromkeys(terms(f"{question} {joined}"))))
        scaled: Floats = scores / np.maximum(scores.max(initial=0), rarity(1, max(1, len(self.terms))))
        return scaled
