"""Each group's mean histogram, with its uncertainty."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError, NotEstimable
from cohortlens.xray.ppi import GRAYS, percent_per_image

MOST_EXAMPLES = 200
RANGE_WIDTH = 25
_TASK_ROWS = 16_384
_BLOCK_ROWS = 1024
"""A block this size stays in the processor's cache."""


@dataclass(frozen=True)
class Curve:
    """Percent per image at gray values 1-255, with a pointwise 95% interval (NaN for one patient)."""

    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


@dataclass(frozen=True)
class GroupCurve:
    name: str
    n_patients: int
    mean: NDArray[np.float64]
    variance_of_mean: NDArray[np.float64]
    examples: NDArray[np.intp]
    """Positions of some of the group's images, in random order."""

    def curve(self) -> Curve:
        return _with_interval(self.mean, self.variance_of_mean, np.full(len(GRAYS), self.n_patients - 1.0))

    def minus(self, other: "GroupCurve") -> Curve:
        """The difference from another group, with Welch's interval."""
        variance = self.variance_of_mean + other.variance_of_mean
        with np.errstate(divide="ignore", invalid="ignore"):
            df = variance**2 / sum(
                group.variance_of_mean**2 / (group.n_patients - 1) for group in (self, other)
            )
        return _with_interval(self.mean - other.mean, variance, np.nan_to_num(df, nan=1))


@dataclass(frozen=True)
class MeanCurves:
    groups: tuple[GroupCurve, ...]
    n_missing: int
    """Patients left out because their group is not known."""

    @property
    def n_patients(self) -> int:
        return sum(group.n_patients for group in self.groups)

    def reference(self, name: str | None = None) -> GroupCurve:
        """The named group, or else the largest."""
        if name is None:
            return max(self.groups, key=lambda group: group.n_patients)
        for group in self.groups:
            if group.name == name:
                return group
        raise InputError(f"No selected patient is in the reference group {name!r}. Choose another.")

    def widest_gap(self) -> tuple[int, int]:
        """The run of `RANGE_WIDTH` gray values whose share of pixels differs most between the groups."""
        shares = np.array([np.convolve(group.mean, np.ones(RANGE_WIDTH), "valid") for group in self.groups])
        start = int(np.argmax(np.ptp(shares, axis=0) if len(shares) > 1 else shares[0]))
        return int(GRAYS[start]), int(GRAYS[start + RANGE_WIDTH - 1])


def mean_curves(sample: Sample, *, seed: int = 0) -> MeanCurves:
    """Average the histograms of each group, on the same one image per patient that the tests use."""
    groups = sample.groups()
    codes = groups.cat.codes.to_numpy()
    first = sample.first_of_each_patient(codes >= 0)
    if not len(first):
        raise NotEstimable(f"No selected image has a known {sample.by}. Compare by another attribute.")
    rng = np.random.default_rng(seed)
    curves = []
    for code, name in enumerate(groups.cat.categories):
        if len(members := first[codes[first] == code]):
            examples = rng.choice(members, min(len(members), MOST_EXAMPLES), replace=False)
            curves.append(GroupCurve(name, len(members), *_moments(sample, members), examples))
    return MeanCurves(tuple(curves), len(sample.first_of_each_patient()) - len(first))


def share_in_range(counts: NDArray[np.uint32], low: int, high: int) -> NDArray[np.float64]:
    """The percentage of each image's pixels from `low` to `high`, on the same footing as the curves."""
    return np.asarray(percent_per_image(counts)[:, max(low, 1) - 1 : high].sum(axis=1))


def _moments(sample: Sample, members: NDArray[np.intp]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The mean PPI of some images, and the variance of that mean."""
    n = len(members)
    parts = [members[start : start + _TASK_ROWS] for start in range(0, n, _TASK_ROWS)]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        sums, squares = np.sum(list(threads.map(partial(_sums_and_squares, sample), parts)), axis=0)
    if n == 1:
        return sums, np.full(len(GRAYS), np.nan)
    return sums / n, np.maximum(squares - sums**2 / n, 0) / (n - 1) / n


def _sums_and_squares(sample: Sample, positions: NDArray[np.intp]) -> NDArray[np.float64]:
    """(2, 255) sums of PPI and of its square. Weighting the counts spares a pass over them."""
    totals = np.zeros((2, 256))
    exposed = np.arange(256).clip(max=1).astype(np.float64)
    for start in range(0, len(positions), _BLOCK_ROWS):
        block = sample.counts(positions[start : start + _BLOCK_ROWS]).astype(np.float64)
        weights = 100 / np.maximum(block @ exposed, 1)
        totals[0] += weights @ block
        totals[1] += weights**2 @ np.square(block, out=block)
    return totals[:, 1:]


def _with_interval(
    mean: NDArray[np.float64], variance: NDArray[np.float64], df: NDArray[np.float64]
) -> Curve:
    from scipy.special import stdtrit

    margin = stdtrit(df, 0.975) * np.sqrt(variance)
    return Curve(mean, mean - margin, mean + margin)
