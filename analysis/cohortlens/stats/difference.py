"""The adjusted difference between two groups in one measurement."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from cohortlens.stats.bootstrap import NO_INTERVAL, Interval
from cohortlens.stats.design import Design


def group_difference(values: NDArray[np.float64], design: Design, first: int, second: int) -> Interval:
    """Group `first` minus group `second`; NaN where the covariates leave that undetermined.

    The interval lets the groups differ in spread (HC2 errors, which are Welch's without covariates)
    and takes its degrees of freedom from the smaller of the two.
    """
    model = np.column_stack([design.groups[:, None] == np.arange(len(design.sizes)), design.basis])
    contrast = np.zeros(model.shape[1])
    contrast[[first, second]] = 1, -1
    inverse = np.linalg.pinv(model, rcond=1e-10)
    weights = contrast @ inverse
    if not np.allclose(weights @ model, contrast, atol=1e-6):
        return NO_INTERVAL
    residuals = values - model @ (inverse @ values)
    leverage = np.einsum("ij,ji->i", model, inverse)
    error = math.sqrt(np.sum(weights**2 * residuals**2 / np.maximum(1 - leverage, 1e-9)))
    margin = error * float(stdtrit(design.sizes[[first, second]].min() - 1, 0.975))
    difference = float(weights @ values)
    return Interval(difference, difference - margin, difference + margin)
