import math

import numpy as np
import pyarrow as pa
import pytest
from rank_bm25 import BM25Okapi

from rag_runtime.retrieval.analysis import terms
from rag_runtime.retrieval.bm25 import K1, B, Bm25
from tests.project import prose


class LuceneIdf(BM25Okapi):
    def _calc_idf(self, counts):
        self.idf = {term: math.log(1 + (self.corpus_size - n + 0.5) / (n + 0.5)) for term, n in counts.items()}


@pytest.mark.parametrize("question", ["ferry cable", "storm storm repairs", "northern orchard unheard"])
def test_scores_equal_rank_bm25s(question):
    corpus = [terms(prose(seed, 1 + seed % 4)) for seed in range(60)] + [[]]
    expected = LuceneIdf(corpus, k1=K1, b=B).get_scores(terms(question))
    np.testing.assert_allclose(Bm25(pa.array(corpus)).scores(terms(question)), expected, rtol=1e-5)


@pytest.mark.parametrize(
    "text, expected",
    [
        ("The batteries were charging", ["batteri", "charg"]),
        ("vitamin C and the IT desk", ["vitamin", "c", "it", "desk"]),
        ("ﬁles cost $1,280.50", ["file", "cost", "1280.50"]),
        ('"OR" (x AND -y):', ["or", "x", "and", "y"]),
        ("FY2018", ["fy2018", "fy", "2018"]),
        ("cafe\u0301", ["café"]),
        ("电池", ["电", "池", "电池"]),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected


def test_occurrences_are_counted_for_the_rows_asked_about():
    index = Bm25(pa.array([["cash", "flow", "cash"], ["x"], ["flow", "x", "cash"], ["flow", "cash", "flow"]]))
    assert index.occurrences("cash", np.arange(4)).tolist() == [2, 0, 1, 1]
    assert index.occurrences("x", np.array([0, 2, 3])).tolist() == [0, 1, 0]
