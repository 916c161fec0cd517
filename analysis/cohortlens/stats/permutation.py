"""Permutation p-values: deal the group labels again within strata and recompute a statistic."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from cohortlens.progress import Progress, silent
from cohortlens.stats.batches import in_batches
from cohortlens.stats.design import Design
from cohortlens.stats.linear import Residuals, contrasts_of

PERMUTATIONS = 999
ENOUGH_EXCEEDANCES = 50
"""A sequential test stops here. With 999 permutations, that only happens when p is over 0.05."""
TIE_TOLERANCE = 1e-9
"""The observed labelling, drawn again, must count as a tie whatever the rounding."""

Statistic = Callable[[NDArray[np.float64]], NDArray[np.float64]]
"""Turns (m, groups - 1, p) contrasts into m values; larger means further from the null."""


def shuffle_within_strata(design: Design, count: int, rng: np.random.Generator) -> NDArray[np.int16]:
    """Draw (count, patients) labellings that keep the group sizes of every stratum."""
    order = np.argsort(design.strata, kind="stable")
    dealt = np.tile(design.groups[order], (count, 1))
    for stratum in np.split(dealt, np.cumsum(np.bincount(design.strata))[:-1], axis=1):
        if stratum.shape[1] > 1:
            rng.permuted(stratum, axis=1, out=stratum)
    return np.take(dealt, np.argsort(order), axis=1) if design.strata.any() else dealt


def null_batches(
    residuals: Residuals,
    statistic: Statistic,
    *,
    permutations: int,
    seed: int,
    progress: Progress = silent,
) -> Iterator[NDArray[np.float64]]:
    """Yield the statistic of permuted labellings, a batch at a time."""
    rng = np.random.default_rng(seed)

    def draw(part: slice) -> NDArray[np.float64]:
        progress("Permuting patients", part.start, permutations)
        labellings = shuffle_within_strata(residuals.design, part.stop - part.start, rng)
        return statistic(contrasts_of(residuals, labellings))

    return in_batches(draw, permutations, size=int(np.clip(2**25 // len(residuals.values), 8, 128)))


def p_values(observed: NDArray[np.float64], null: NDArray[np.float64]) -> NDArray[np.float64]:
    """The share of labellings, the observed one included, that reach each observed value."""
    below = np.searchsorted(np.sort(null), observed * (1 - TIE_TOLERANCE))
    return (len(null) - below + 1) / (len(null) + 1)


def sequential_p_value(observed: float, batches: Iterator[NDArray[np.float64]]) -> float:
    """A p-value that stops drawing once it is clearly large (Besag and Clifford 1991)."""
    reached = np.zeros(0, dtype=np.bool_)
    for batch in batches:
        reached = np.append(reached, batch >= observed * (1 - TIE_TOLERANCE))
        if reached.sum() >= ENOUGH_EXCEEDANCES:
            draws = int(np.flatnonzero(reached)[ENOUGH_EXCEEDANCES - 1]) + 1
            # One more on each side keeps p over 0.05 wherever the full test's would be.
            return (ENOUGH_EXCEEDANCES + 1) / (draws + 1)
    return (int(reached.sum()) + 1) / (len(reached) + 1)
