"""One-way ANOVA of every column, corrected over the columns by the largest permuted F."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from cohortlens.progress import Progress, silent
from cohortlens.stats.correction import ALPHA
from cohortlens.stats.linear import Fit
from cohortlens.stats.permutation import PERMUTATIONS, null_batches, p_values


@dataclass(frozen=True)
class ColumnTests:
    """Statistics per column, NaN where a column does not vary."""

    f: NDArray[np.float64]
    p_f: NDArray[np.float64]
    eta_squared: NDArray[np.float64]
    """Partial, when there are covariates."""


@dataclass(frozen=True)
class FamilyWise:
    """Per-column p-values that hold over all columns together."""

    p_adjusted: NDArray[np.float64]
    f_threshold: float
    """A column is significant when its F is above this."""


def column_tests(fit: Fit) -> ColumnTests:
    """F, its p-value from the F distribution, and eta squared."""
    eta_squared = np.where(fit.residuals.varies, _eta_squared(fit, fit.contrasts), np.nan)
    f = _f_of(fit, eta_squared)
    return ColumnTests(f, fdtrc(fit.df_groups, fit.df_error, f), eta_squared)


def max_f_correction(
    fit: Fit, *, permutations: int = PERMUTATIONS, seed: int = 0, progress: Progress = silent
) -> FamilyWise:
    """Compare each column with the largest F of each permutation (Westfall and Young 1993)."""
    # Every column has the same degrees of freedom, so eta squared orders them as F does.
    batches = null_batches(
        fit.residuals,
        lambda contrasts: _eta_squared(fit, contrasts).max(axis=-1),
        permutations=permutations,
        seed=seed,
        progress=progress,
    )
    null = np.sort(np.concatenate(list(batches)))
    p_adjusted = p_values(_eta_squared(fit, fit.contrasts), null)
    allowed_above = int(ALPHA * (permutations + 1) + 1e-9)
    critical = null[-allowed_above] if allowed_above else 1.0
    return FamilyWise(
        np.where(fit.residuals.varies, p_adjusted, np.nan), float(_f_of(fit, np.array(critical)))
    )


def _eta_squared(fit: Fit, contrasts: NDArray[np.float64]) -> NDArray[np.float64]:
    total = np.where(fit.residuals.varies, np.diag(fit.residuals.cross_product), np.inf)
    return np.asarray(np.minimum((contrasts**2).sum(axis=-2) / total, 1.0))


def _f_of(fit: Fit, eta_squared: NDArray[np.float64]) -> NDArray[np.float64]:
    with np.errstate(divide="ignore"):
        return eta_squared / (1 - eta_squared) * fit.df_error / fit.df_groups
