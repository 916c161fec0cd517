import numpy as np
import pytest
from scipy import stats

from cohortlens.errors import NotEstimable
from cohortlens.stats.icc import agreement


def pairs(rng, n, icc):
    return rng.normal(0, icc**0.5, (n, 1)) + rng.normal(0, (1 - icc) ** 0.5, (n, 2))


def test_matches_a_one_way_anova():
    ratings = pairs(np.random.default_rng(0), 40, 0.7)
    found, anova = agreement(*ratings.T), stats.f_oneway(*ratings)
    ratios = anova.statistic / stats.f.ppf([0.975, 0.025], 39, 40)
    assert found.icc.value == pytest.approx((anova.statistic - 1) / (anova.statistic + 1))
    assert [found.icc.low, found.icc.high] == pytest.approx((ratios - 1) / (ratios + 1))
    assert found.p == pytest.approx(anova.pvalue)
    difference = stats.ttest_rel(*ratings.T).confidence_interval()
    assert (found.mean_difference.low, found.mean_difference.high) == pytest.approx(tuple(difference))


def test_gives_the_published_interval():
    """Rajesh et al. 2025 report 0.920 (0.834 to 0.963) for 27 pairs."""
    means = stats.zscore(np.arange(27), ddof=1) * (1.92 / 0.08) ** 0.5
    icc = agreement(means + 1, means - 1).icc
    assert (icc.value, icc.low, icc.high) == pytest.approx((0.920, 0.834, 0.963), abs=1e-3)


def test_the_interval_covers_the_truth():
    rng = np.random.default_rng(1)
    intervals = [agreement(*pairs(rng, 12, 0.8).T).icc for _ in range(1000)]
    assert np.mean([each.low < 0.8 < each.high for each in intervals]) == pytest.approx(0.95, abs=0.02)


def test_perfect_and_impossible_cases():
    assert agreement([1, 2, 3], [1, 2, 3]).icc.low == 1
    with pytest.raises(NotEstimable, match="2 of the 3 pairs"):
        agreement([1, 2], [1, 3])
    with pytest.raises(NotEstimable, match="same"):
        agreement([1, 1, 1], [1, 1, 1])
