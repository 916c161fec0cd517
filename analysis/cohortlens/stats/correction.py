"""Correct p-values that are read together."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

ALPHA = 0.05


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's step-down correction. A NaN is a test that was not run: it stays NaN, uncounted.

    It holds the family-wise error as Bonferroni's does, whatever the dependence between the
    tests, and never rejects less.
    """
    p = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(p.shape, np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1.0)


def permutations_for(tests: int, *, at_least: int) -> int:
    """Enough permutations for the smallest corrected p-value of a family to reach 0.01."""
    return max(at_least, 100 * tests - 1)
