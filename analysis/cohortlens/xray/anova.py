"""ANOVA at every gray value, and the gray ranges where the groups differ most."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.progress import Progress, silent
from cohortlens.stats.anova import column_tests, max_f_correction
from cohortlens.stats.correction import ALPHA
from cohortlens.stats.linear import Fit
from cohortlens.stats.permutation import PERMUTATIONS
from cohortlens.xray.comparison import Basis, check_permutations, compare, with_tie_notes
from cohortlens.xray.ppi import GRAYS

MOST_RANGES = 4
SHOULDER = 0.3
"""A range reaches out from its peak for as long as the smoothed F keeps this share of it."""
SMOOTHING = np.array([1, 2, 3, 2, 1]) / 9
"""Rescaling an image to 8 bits leaves a comb in its histogram, which would cut every range short."""


@dataclass(frozen=True)
class GrayRange:
    """Neighbouring gray values, both ends included, where the same group has the most pixels."""

    low: int
    high: int
    f: float
    """The largest F in the range."""
    p_adjusted: float
    higher: str
    lower: str
    difference: float
    """Percentage points of pixels in the range, `higher` minus `lower`."""

    @property
    def significant(self) -> bool:
        return self.p_adjusted <= ALPHA


@dataclass(frozen=True)
class AnovaResult:
    """`table` has gray, f, p_f, p_adjusted and eta_squared; they are NaN where a value does not vary."""

    table: pd.DataFrame
    f_threshold: float
    """F above this is significant at 5% over all gray values together."""
    ranges: tuple[GrayRange, ...]
    """The significant ranges, strongest first; if there is none, the one that comes closest."""
    permutations: int
    basis: Basis


def anova(
    sample: Sample,
    *,
    adjust: Sequence[str] = (),
    all_images: bool = False,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    progress: Progress = silent,
) -> AnovaResult:
    """Test each gray value for a difference between the groups, on one image per patient.

    `all_images` counts every image as a patient, as Burns et al. do, which makes p-values too small.
    """
    check_permutations(permutations)
    comparison = compare(sample, adjust=adjust, all_images=all_images)
    fit = comparison.fit()
    tests = column_tests(fit)
    corrected = max_f_correction(fit, permutations=permutations, seed=seed, progress=progress)
    table = pd.DataFrame(
        {
            "gray": GRAYS,
            "f": tests.f,
            "p_f": tests.p_f,
            "p_adjusted": corrected.p_adjusted,
            "eta_squared": tests.eta_squared,
        }
    )
    ranges = strongest_ranges(fit, comparison.basis.tested, corrected.p_adjusted)
    basis = with_tie_notes(comparison.basis, sample, seed=seed)
    return AnovaResult(table, corrected.f_threshold, ranges, permutations, basis)


def strongest_ranges(
    fit: Fit, names: Sequence[str], p_adjusted: NDArray[np.float64] | None = None
) -> tuple[GrayRange, ...]:
    """Grow a range around each significant peak of F from the highest down, or else around the highest."""
    f = np.nan_to_num(column_tests(fit).f, posinf=1e12)
    p_adjusted = np.full(len(f), np.nan) if p_adjusted is None else p_adjusted
    smooth = np.convolve(f, SMOOTHING, mode="same")
    # Weighted by size, so that a small group's noise does not decide the direction.
    sizes = fit.residuals.design.sizes[:, None]
    pattern = (fit.effects - (sizes * fit.effects).sum(axis=0) / sizes.sum()) * np.sqrt(sizes)
    peaks = p_adjusted <= ALPHA if (p_adjusted <= ALPHA).any() else np.arange(len(f)) == f.argmax()
    free = np.ones(len(f), bool)
    ranges: list[GrayRange] = []
    while (peaks & free).any() and len(ranges) < MOST_RANGES:
        peak = int(np.argmax(np.where(peaks & free, f, -1)))
        alike = free & (np.convolve(pattern[:, peak] @ pattern, SMOOTHING, mode="same") > 0)
        start, stop = _run_around(peak, alike & (smooth >= SHOULDER * smooth[peak]))
        effects = fit.effects[:, start:stop].sum(axis=1)
        higher, lower = extreme_groups(effects, fit.residuals.design.sizes)
        ranges.append(
            GrayRange(
                low=int(GRAYS[start]),
                high=int(GRAYS[stop - 1]),
                f=float(f[peak]),
                p_adjusted=float(p_adjusted[peak]),
                higher=names[higher],
                lower=names[lower],
                difference=float(effects[higher] - effects[lower]),
            )
        )
        # The slopes of this peak are not a finding of their own.
        free[slice(*_run_around(peak, alike & (smooth >= SHOULDER / 3 * smooth[peak])))] = False
    return tuple(ranges)


def extreme_groups(means: NDArray[np.float64], sizes: NDArray[np.intp]) -> tuple[int, int]:
    """The higher and the lower of the two groups whose means are the most standard errors apart."""
    gaps = (means[:, None] - means) / np.sqrt(1 / sizes[:, None] + 1 / sizes)
    np.fill_diagonal(gaps, -np.inf)
    higher, lower = np.unravel_index(gaps.argmax(), gaps.shape)
    return int(higher), int(lower)


def _run_around(index: int, inside: NDArray[np.bool_]) -> tuple[int, int]:
    """The start and stop of the unbroken run around an index, which always belongs to it."""
    breaks = np.flatnonzero(~inside)
    return int(breaks[breaks < index].max(initial=-1)) + 1, int(
        breaks[breaks > index].min(initial=len(inside))
    )
