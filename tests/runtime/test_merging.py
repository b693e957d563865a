from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from rag_runtime.retrieval.merging import Hit, merge

TEXT = "Nine long. " * 100  # a sentence starts every 11 characters


def merged(spans, count=None, budget=None, context_of=lambda row: "Section"):
    hits = [
        Hit(document, 11 * first, 11 * stop - 1, -rank, (rank,)) for rank, (document, first, stop) in enumerate(spans)
    ]
    return merge(hits, lambda _: TEXT, context_of, count, budget)


def test_overlapping_hits_become_one_passage_at_the_better_rank():
    assert merged([(0, 4, 8), (1, 4, 8), (0, 6, 10)]) == [Hit(0, 44, 109, 0, (0, 2)), Hit(1, 44, 87, -1, (1,))]


def test_hits_that_follow_each_other_join_only_within_a_section():
    spans = [(0, 4, 8), (0, 8, 10), (0, 2, 4), (0, 11, 12)]
    assert [hit[:3] for hit in merged(spans[:2])] == [(0, 44, 109)]
    assert [hit[:3] for hit in merged([spans[0], spans[2], spans[3]])] == [(0, 22, 87), (0, 121, 131)]
    assert [hit[:3] for hit in merged(spans[:2], context_of=str)] == [(0, 44, 87), (0, 88, 109)]
    assert [hit[:3] for hit in merged(spans[:2], context_of=lambda row: "")] == [(0, 44, 87), (0, 88, 109)]


def test_a_hit_can_bridge_two_passages():
    assert [hit[:3] for hit in merged([(0, 0, 4), (0, 6, 10), (0, 3, 7)])] == [(0, 0, 109)]


def test_the_last_hit_gives_the_whole_sentences_that_fit():
    assert [hit[:3] for hit in merged([(0, 0, 4), (1, 0, 4)], budget=70)] == [(0, 0, 43), (1, 0, 21)]
    assert [hit[:3] for hit in merged([(0, 4, 8), (0, 1, 5)], budget=56)] == [(0, 33, 87)]


def test_a_budget_under_one_sentence_still_gives_words():
    assert [hit[:3] for hit in merged([(0, 0, 4)], budget=7)] == [(0, 0, 4)]


@given(
    st.lists(st.tuples(st.integers(0, 1), st.integers(0, 30), st.integers(1, 8)), min_size=1, max_size=30),
    st.none() | st.integers(1, 6),
    st.none() | st.integers(1, 600),
)
def test_passages_never_overlap_or_exceed_a_limit(spans, count, budget):
    hits = merged([(document, first, first + length) for document, first, length in spans], count, budget)
    assert 1 <= len(hits) <= (count or len(spans))
    assert sum(hit.end - hit.start for hit in hits) <= (budget or len(TEXT) * 2)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert not any(a.document == b.document and a.start < b.end and b.start < a.end for a, b in combinations(hits, 2))
