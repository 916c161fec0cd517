"""Splits that keep a patient's images, and copies of one image, on one side."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def grouped_folds(strata: ArrayLike, groups: ArrayLike, *, folds: int = 5, seed: int = 0) -> NDArray[np.intp]:
    """Give each image a fold, 0 to `folds` - 1, keeping groups whole and spreading each stratum evenly.

    Strata are dealt from the rarest up; each group goes to the fold that has least of that stratum.
    This stays quick for 100,000 groups, which scikit-learn's StratifiedGroupKFold does not.
    """
    stratum_of = np.unique(np.asarray(strata), return_inverse=True)[1]
    group_of = np.unique(np.asarray(groups), return_inverse=True)[1]
    holdings = np.zeros((group_of.max() + 1, stratum_of.max() + 1), dtype=np.intp)
    np.add.at(holdings, (group_of, stratum_of), 1)

    shuffled = np.random.default_rng(seed).permutation(len(holdings))
    fold_of = np.full(len(holdings), -1, dtype=np.intp)
    filled = np.zeros((folds, holdings.shape[1]), dtype=np.intp)
    for stratum in np.argsort(np.count_nonzero(holdings, axis=0), kind="stable"):
        # Large groups are not dealt first: that would give fold 0 the same patient whatever the seed.
        for group in shuffled[(holdings[shuffled, stratum] > 0) & (fold_of[shuffled] < 0)]:
            fold_of[group] = np.lexsort((filled.sum(axis=1), filled[:, stratum]))[0]
            filled[fold_of[group]] += holdings[group]
    return fold_of[group_of]


def every_fold_has_both_classes(labels: ArrayLike, fold_of: NDArray[np.intp], *, folds: int = 5) -> bool:
    """Whether each fold holds a positive and a negative image."""
    return bool(np.bincount(2 * fold_of + np.asarray(labels, dtype=bool), minlength=2 * folds).all())
