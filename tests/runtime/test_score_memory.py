from rag_runtime.inference.score_memory import ScoreMemory


def test_each_pair_is_scored_once_unless_another_memory_stands_in_or_it_is_full():
    computed, own = [], ScoreMemory(3)

    def scores(question, *texts):
        computed.clear()
        return own.scores(question, texts, lambda new: computed.extend(new) or map(len, new)).tolist(), computed

    assert scores("q", "a", "bb", "a") == ([1, 2, 1], ["a", "bb"])
    assert scores("q", "bb", "ccc") == ([2, 3], ["ccc"])
    with ScoreMemory().in_place():
        assert scores("q", "a") == ([1], ["a"])
    assert scores("q", "a") == ([1], [])
    assert scores("other", "a") == ([1], ["a"])
    assert scores("q", "a") == ([1], ["a"])
