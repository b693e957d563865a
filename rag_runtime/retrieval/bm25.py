"""BM25 over the stored terms of one release's chunks, so that its statistics never count a deleted one."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rag_runtime.inference.session import Floats

K1 = 1.2
B = 0.75


class Bm25:
    def __init__(self, terms: pa.ListArray) -> None:
        from scipy.sparse import csc_array  # not loaded by the pipeline or by `rag status`

        encoded = terms.flatten().dictionary_encode()
        self._columns = {term: column for column, term in enumerate(encoded.dictionary.to_pylist())}
        rows = pc.list_parent_indices(terms).to_numpy()
        self._counts = csc_array(
            (np.ones(len(rows), np.float32), (rows, encoded.indices.to_numpy())),
            shape=(len(terms), len(self._columns)),
        )
        lengths = np.bincount(rows, minlength=len(terms))
        self._saturation = (K1 * (1 - B + B * lengths * len(terms) / max(1, len(rows)))).astype(np.float32)

    def scores(self, query: Sequence[str]) -> Floats:
        total = len(self._saturation)
        scores = np.zeros(total, np.float32)
        for term, repeats in Counter(query).items():
            if (column := self._columns.get(term)) is not None:
                postings = slice(*self._counts.indptr[column : column + 2])
                rows, counts = self._counts.indices[postings], self._counts.data[postings]
                # Lucene's form, which stays positive in a folder of two or three files.
                rarity = float(np.log1p((total - len(rows) + 0.5) / (len(rows) + 0.5)))
                scores[rows] += repeats * rarity * counts * (K1 + 1) / (counts + self._saturation[rows])
        return scores
