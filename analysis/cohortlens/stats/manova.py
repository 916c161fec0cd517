"""MANOVA by Pillai's trace, on the rank that the data has."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from cohortlens.errors import NotEstimable
from cohortlens.progress import Progress, silent
from cohortlens.stats.linear import RELATIVE_ZERO, Fit
from cohortlens.stats.permutation import PERMUTATIONS, null_batches, sequential_p_value


@dataclass(frozen=True)
class Pillai:
    """Pillai's trace with the F approximation that R's ``summary.manova`` uses."""

    pillai: float
    f: float
    df_num: int
    df_den: int
    p_f: float
    effect_size: float
    """The share of group membership explained beyond chance: 0 for none, 1 for all.

    The plain trace is not one: with 254 columns and 1,000 patients, noise alone gives 0.25.
    """


def whitener(fit: Fit, *, bins: int | None = None) -> NDArray[np.float64]:
    """A (p, rank) matrix that makes the residuals orthonormal.

    With ``bins``, neighbouring columns are first summed into that many runs of near-equal width.
    """
    residuals = fit.residuals
    width = len(residuals.varies)
    bins = min(bins or width, width)
    merge = (np.arange(width)[:, None] * bins // width == np.arange(bins)) * 1.0
    merge *= residuals.varies[:, None]
    # Scaled by the columns that went in, so that a bin whose sum is constant stays near zero.
    scales = np.sqrt(np.diag(residuals.cross_product) @ merge)
    merge = merge[:, scales > 0] / scales[scales > 0]
    eigenvalues, vectors = np.linalg.eigh(merge.T @ residuals.cross_product @ merge)
    kept = eigenvalues > RELATIVE_ZERO * max(eigenvalues[-1], 1.0)
    if not kept.any():
        raise NotEstimable("The merged values are the same for every patient: use more bins.")
    return np.asarray(merge @ vectors[:, kept] / np.sqrt(eigenvalues[kept]))


def pillai_test(fit: Fit, whiten: NDArray[np.float64]) -> Pillai:
    """Test whether the groups differ in any combination of the whitened columns."""
    rank = whiten.shape[1]
    if rank > fit.df_error:
        raise NotEstimable(
            f"{len(fit.residuals.values)} patients are too few to test this many values at once: "
            "use fewer bins or covariates."
        )
    trace = float(_trace(fit.contrasts, whiten))
    return approximate(trace, rank=rank, df_groups=fit.df_groups, df_error=fit.df_error)


def approximate(trace: float, *, rank: int, df_groups: int, df_error: int) -> Pillai:
    """Refer a trace to the F distribution."""
    fewer, more = sorted((rank, df_groups))
    df_num, df_den = fewer * more, fewer * (df_error - rank + fewer)
    share = min(trace / fewer, 1.0)
    f = share / (1 - share) * df_den / df_num if share < 1 else np.inf
    by_chance = df_num / (df_num + df_den)
    effect_size = max((share - by_chance) / (1 - by_chance), 0.0)
    return Pillai(trace, f, df_num, df_den, float(fdtrc(df_num, df_den, f)), effect_size)


def pillai_p_value(
    fit: Fit,
    whiten: NDArray[np.float64],
    *,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    progress: Progress = silent,
) -> float:
    """The permutation p-value of the trace."""
    batches = null_batches(
        fit.residuals,
        lambda contrasts: _trace(contrasts, whiten),
        permutations=permutations,
        seed=seed,
        progress=progress,
    )
    return sequential_p_value(float(_trace(fit.contrasts, whiten)), batches)


def _trace(contrasts: NDArray[np.float64], whiten: NDArray[np.float64]) -> NDArray[np.float64]:
    whitened = contrasts.reshape(-1, len(whiten)) @ whiten
    return np.asarray((whitened**2).reshape(*contrasts.shape[:-2], -1).sum(axis=-1))
