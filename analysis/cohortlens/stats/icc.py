"""Agreement between repeated measurements."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cohortlens.errors import NotEstimable
from cohortlens.stats.bootstrap import Interval

FEWEST_PAIRS = 3


@dataclass(frozen=True)
class Agreement:
    """Differences are first minus second; the limits are Bland and Altman's mean ± 1.96 SD."""

    n_pairs: int
    icc: Interval
    p: float
    mean_difference: Interval
    sd_difference: float

    @property
    def limits(self) -> tuple[float, float]:
        reach = 1.96 * self.sd_difference
        return self.mean_difference.value - reach, self.mean_difference.value + reach


def agreement(first: ArrayLike, second: ArrayLike) -> Agreement:
    """One-way, single-measure ICC of pairs, with its exact 95% interval (Shrout and Fleiss 1979, case 1)."""
    from scipy.special import fdtrc, fdtri, stdtrit

    pairs = np.stack([first, second], axis=1).astype(np.float64)
    n = len(pairs)
    if n < FEWEST_PAIRS:
        raise NotEstimable(f"{n} of the {FEWEST_PAIRS} pairs needed")
    if not np.ptp(pairs):
        raise NotEstimable("every score is the same")
    differences = pairs[:, 0] - pairs[:, 1]
    between, within = 2 * float(pairs.mean(axis=1).var(ddof=1)), float(np.mean(differences**2)) / 2
    f = between / within if within else math.inf
    ratios = (f, f / fdtri(n - 1, n, 0.975), f * fdtri(n, n - 1, 0.975))
    mean, sd = float(differences.mean()), float(differences.std(ddof=1))
    margin = float(stdtrit(n - 1, 0.975)) * sd / math.sqrt(n)
    return Agreement(
        n_pairs=n,
        icc=Interval(*(float(1 - 2 / (ratio + 1)) for ratio in ratios)),
        p=float(fdtrc(n - 1, n, f)),
        mean_difference=Interval(mean, mean - margin, mean + margin),
        sd_difference=sd,
    )
