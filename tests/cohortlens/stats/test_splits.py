import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from cohortlens.stats.splits import every_fold_has_both_classes, grouped_folds


@given(st.integers(0, 10_000), st.integers(5, 12), st.integers(5, 60))
def test_groups_stay_whole_and_five_of_each_class_fill_every_fold(seed, positive, negative):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(positive + negative), rng.integers(1, 9, positive + negative))
    labels = groups < positive
    folds = grouped_folds(labels, groups, seed=seed)
    assert pd.Series(folds).groupby(groups).nunique().max() == 1
    assert every_fold_has_both_classes(labels, folds)


def test_strata_are_spread_evenly_and_the_seed_decides():
    strata, groups = np.repeat(["a", "b", "c"], [500, 52, 10]), np.arange(562)
    folds = grouped_folds(strata, groups)
    assert np.ptp(pd.crosstab(strata, folds).to_numpy(), axis=1).max() <= 1
    assert (folds == grouped_folds(strata, groups)).all()
    assert (folds != grouped_folds(strata, groups, seed=1)).any()


def test_a_fold_without_a_class_is_noticed():
    labels = np.arange(40) < 4
    assert not every_fold_has_both_classes(labels, grouped_folds(labels, np.arange(40)))
