import numpy as np
import pytest
from scipy import stats

from rag_assets.evaluation.scoring.cell import Strategy
from rag_assets.evaluation.statistics import estimates as statistics
from rag_assets.evaluation.statistics.comparison import compare, effects
from rag_assets.evaluation.statistics.estimates import estimate, holm, percentile, questions_needed, sign_flip_p
from rag_assets.evaluation.statistics.thresholds import Case, Thresholds, fit_thresholds

SHAPES = {
    "yes or no": lambda chance, size: (chance.random(size) < 0.7).astype(float),
    "recall with rare misses": lambda chance, size: np.where(
        chance.random(size) < 0.88, 1, chance.beta(0.3, 0.6, size)
    ),
    "precision": lambda chance, size: chance.beta(2, 20, size),
    "spread out": lambda chance, size: chance.random(size),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("count", [30, 200])
def test_intervals_cover_about_95_percent(shape, count):
    samples = SHAPES[shape](np.random.default_rng(0), (2000, count))
    truth = samples.mean()
    covered = np.mean([one.low <= truth <= one.high for one in (estimate(sample, 0, 1) for sample in samples)])
    print(shape, count, covered)
    assert 0.93 <= covered <= 0.99


def test_for_yes_or_no_scores_the_interval_is_wilsons():
    for hits in (0, 17, 20):
        ours, theirs = (
            estimate([1] * hits + [0] * (20 - hits), 0, 1),
            stats.binomtest(hits, 20).proportion_ci(method="wilson"),
        )
        assert (ours.low, ours.high) == pytest.approx(tuple(theirs))


def test_a_percentiles_interval_covers_and_admits_when_it_has_no_bound():
    samples = np.random.default_rng(0).exponential(size=(1000, 100))
    assert (
        np.mean([one.low <= np.log(2) <= one.high for one in (percentile(sample, 0.5) for sample in samples)]) >= 0.94
    )
    assert percentile(samples[0, :20], 0.95).high is None


def test_the_paired_test_agrees_with_scipys_exact_one():
    differences = np.random.default_rng(1).normal(0.5, 1, 12)
    exact = stats.permutation_test([differences], np.mean, permutation_type="samples").pvalue
    assert sign_flip_p(differences) == pytest.approx(exact, abs=0.01)
    assert holm([0.01, 0.04, 0.03]) == pytest.approx([0.03, 0.06, 0.06])


def promoted(chance, gain, cells=20, count=60):
    difficulty = chance.uniform(0.4, 0.9, count)
    rows = [dict(enumerate((chance.random(count) < difficulty + gain * (cell == 1)) * 1.0)) for cell in range(cells)]
    results = compare(rows[0], dict(enumerate(rows[1:])))
    return max(results.values(), key=lambda result: result.difference.mean).verdict == "better"


def test_among_equal_cells_one_is_rarely_promoted_and_a_better_one_usually_is(monkeypatch):
    monkeypatch.setattr(statistics, "PERMUTATIONS", 2000)
    chance = np.random.default_rng(0)
    wrongly = np.mean([promoted(chance, 0) for _ in range(300)])
    print("promoted among equals", wrongly)
    assert wrongly <= 0.05
    assert np.mean([promoted(chance, 0.35) for _ in range(30)]) >= 0.8


def test_the_questions_said_to_be_needed_are_about_enough(monkeypatch):
    monkeypatch.setattr(statistics, "PERMUTATIONS", 2000)
    seen = [1] * 5 + [-1] * 2 + [0] * 23
    needed, chance = questions_needed(seen, 1), np.random.default_rng(0)
    assert 0.65 <= np.mean([sign_flip_p(chance.choice(seen, needed)) < 0.05 for _ in range(200)]) <= 0.9
    assert questions_needed([0, 0], 1) is None


def test_each_factors_effect_is_taken_apart_from_the_others():
    cells = {
        Strategy(chunker, retriever): {str(n): 0.2 + 0.01 * n + 0.3 * (retriever == "dense") for n in range(20)}
        for chunker in ("fixed", "semantic")
        for retriever in ("bm25", "dense")
    }
    served = Strategy("fixed", "bm25")
    assert effects(cells, "chunker", served)[1].comparison.verdict == "not told apart"
    dense = effects(cells, "retriever", served)[1].comparison
    assert (dense.verdict, dense.difference.mean) == ("better", pytest.approx(0.3))


def cases(chance, count):
    """Replies are right from a confidence of 0.7, and the unanswerable questions score lower than most others."""
    answerable = [
        Case(True, "answered", "answered", confidence >= 0.7, chance.normal(5, 2), confidence)
        for confidence in chance.uniform(0.56, 1, count).tolist()
    ]
    return answerable + [Case(False, "unsure", "answered", False, chance.normal(1, 2), 0.3) for _ in range(count)]


def test_both_thresholds_are_found_and_refusals_keep_to_their_rate_on_other_questions():
    chance = np.random.default_rng(0)
    fits = [fit_thresholds(cases(chance, 60), 0.05) for _ in range(60)]
    assert np.median([fit.answer_from for fit in fits]) == pytest.approx(0.7, abs=0.015)
    assert 0.02 < np.mean([stats.norm.cdf(fit.refuse_under, 5, 2) for fit in fits]) <= 0.055


def test_thresholds_stay_where_moving_them_gains_nothing():
    assert (
        fit_thresholds([Case(True, "answered", "answered", True, number, 0.9) for number in range(50)], 0.05)
        == Thresholds()
    )
