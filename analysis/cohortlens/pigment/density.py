"""Kernel density curves of scores, on one grid so that they can be compared."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

POINTS = 256


def shared_grid(groups: Iterable[NDArray[np.float64]]) -> NDArray[np.float64]:
    """Evenly spaced scores that hold every group's curve."""
    ends = [(s.min() - 3 * bandwidth(s), s.max() + 3 * bandwidth(s)) for s in groups if len(s)]
    return np.linspace(min(low for low, _ in ends), max(high for _, high in ends), POINTS)


def bandwidth(scores: NDArray[np.float64]) -> float:
    """Silverman's rule of thumb, as in R's `bw.nrd0`."""
    if not np.ptp(scores):
        return 1.0
    spread = float(scores.std(ddof=1))
    between_quartiles = float(np.ptp(np.quantile(scores, [0.25, 0.75]))) / 1.34
    return float(0.9 * (min(spread, between_quartiles) or spread) * len(scores) ** -0.2)


def density(
    scores: NDArray[np.float64], grid: NDArray[np.float64], *, resamples: int = 0, seed: int = 0
) -> NDArray[np.float64]:
    """(1 + resamples, grid) Gaussian densities with area 1: of the scores, then of bootstrap draws.

    Scores are first counted at their nearest grid point, so the cost does not grow with the cohort.
    """
    step = grid[1] - grid[0]
    counts = np.bincount(np.rint((scores - grid[0]) / step).astype(np.intp), minlength=len(grid))
    draws = np.random.default_rng(seed).multinomial(len(scores), counts / len(scores), size=resamples)
    kernel = np.exp(-0.5 * (np.subtract.outer(grid, grid) / max(bandwidth(scores), step)) ** 2)
    curves = np.vstack([counts, draws]) @ kernel
    return np.asarray(curves / (curves.sum(axis=1, keepdims=True) * step), np.float64)
