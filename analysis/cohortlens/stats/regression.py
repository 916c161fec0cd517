"""Linear regression that says when an effect cannot be separated from another, rather than picking one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cohortlens.errors import NotEstimable
from cohortlens.stats.bootstrap import NO_INTERVAL, Z_95, Interval

Matrix = NDArray[np.float64]

FEWEST_SPARE = 3
"""Residual degrees of freedom below which nothing is fitted."""

_TOLERANCE = 1e-9


@dataclass(frozen=True)
class FTest:
    f: float
    df: int
    p: float


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Least squares of an outcome on an intercept and some columns, which may be collinear.

    `null_space` holds the combinations of coefficients that the data says nothing about.
    """

    coefficients: Matrix
    covariance: Matrix
    null_space: Matrix
    residual_sum: float
    df_residual: int
    r_squared: float

    def estimate(self, weights: Matrix) -> tuple[Interval, float]:
        """A weighted sum of the coefficients, intercept first, and its p-value; NaN if not identified."""
        from scipy.special import stdtr, stdtrit

        if np.abs(weights @ self.null_space).max(initial=0) > 1e-6:
            return NO_INTERVAL, math.nan
        value = float(weights @ self.coefficients)
        error = math.sqrt(max(float(weights @ self.covariance @ weights), 1e-300))
        margin = float(stdtrit(self.df_residual, 0.975)) * error
        return Interval(value, value - margin, value + margin), float(
            2 * stdtr(self.df_residual, -abs(value) / error)
        )

    def coefficient(self, column: int) -> tuple[Interval, float]:
        """The effect of one column, counted from 0 after the intercept."""
        return self.estimate(np.eye(len(self.coefficients))[column + 1])


def fit_linear(outcome: Matrix, blocks: Sequence[Matrix]) -> LinearModel:
    """Fit blocks of (n, k) columns, each on a scale of about 1, with statsmodels' ordinary least squares."""
    from statsmodels.regression.linear_model import OLS

    design = np.column_stack([np.ones(len(outcome)), *blocks])
    spreads, directions = np.linalg.eigh(design.T @ design)
    known = spreads > _TOLERANCE * spreads[-1]
    if len(outcome) - known.sum() < FEWEST_SPARE:
        raise NotEstimable(
            f"{len(outcome)} patients are too few for a model with {design.shape[1]} coefficients"
        )
    basis = directions[:, known]
    fit = OLS(outcome, design @ basis, hasconst=True).fit(method="qr")
    return LinearModel(
        coefficients=basis @ fit.params,
        covariance=basis @ fit.cov_params() @ basis.T,
        null_space=directions[:, ~known],
        residual_sum=float(fit.ssr),
        df_residual=len(outcome) - int(known.sum()),
        r_squared=float(fit.rsquared),
    )


def compare_models(smaller: LinearModel, larger: LinearModel) -> FTest:
    """The F test of what `larger` adds to a model nested in it; NaN if it adds no new direction."""
    from scipy.special import fdtrc

    df = smaller.df_residual - larger.df_residual
    if df <= 0 or larger.residual_sum == 0:
        return FTest(math.nan, df, math.nan)
    gain = max(smaller.residual_sum - larger.residual_sum, 0) / df
    f = gain / (larger.residual_sum / larger.df_residual)
    return FTest(f, df, float(fdtrc(df, larger.df_residual, f)))


def generalised_vif(block: Matrix, others: Sequence[Matrix]) -> float:
    """Fox and Monette's (1992) GVIF of a block of columns; infinite if the others explain part of it fully.

    It is the block's generalised variance over what is left of it once the others are taken out.
    """
    columns = np.column_stack([block, *others])
    covariance, size = np.atleast_2d(np.cov(columns.T)), block.shape[1]
    own, shared, rest = covariance[:size, :size], covariance[:size, size:], covariance[size:, size:]
    explained = shared @ np.linalg.pinv(rest, rcond=_TOLERANCE, hermitian=True) @ shared.T
    remaining = 1 - np.linalg.eigvals(np.linalg.pinv(own) @ explained).real
    return float(1 / remaining.prod()) if remaining.min() > 1e-7 else math.inf


def correlation(x: ArrayLike, y: ArrayLike) -> Interval:
    """Pearson's r with the interval from Fisher's z; NaN for under four pairs, or without variation."""
    pairs = np.stack([x, y]).astype(np.float64)
    if pairs.shape[1] < 4 or not np.ptp(pairs, axis=1).all():
        return NO_INTERVAL
    r = float(np.asarray(np.corrcoef(pairs))[0, 1])
    z, margin = math.atanh(r * (1 - 1e-12)), Z_95 / math.sqrt(pairs.shape[1] - 3)
    return Interval(r, math.tanh(z - margin), math.tanh(z + margin))
