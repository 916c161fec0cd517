"""How much groups overlap in pigment, and which parts of a reference group's range the others lack."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError, NotEstimable
from cohortlens.pigment.density import density, shared_grid
from cohortlens.pigment.patients import FEWEST_PATIENTS, cautions, scored_images, scores_by_group
from cohortlens.stats.bootstrap import Interval, percentile_interval, wilson_interval

BANDS = 10
THIN = 0.025
"""A tenth of the reference is lacking in a group that has less than this share of its patients there."""

RESAMPLES = 400


@dataclass(frozen=True)
class GroupCoverage:
    """One group's patients in each tenth of the reference, and the reference's share beyond its range."""

    name: str
    n_patients: int
    counts: tuple[int, ...]
    shares: tuple[Interval, ...]
    reference_outside: Interval

    @property
    def lacking(self) -> tuple[int, ...]:
        return tuple(band for band, share in enumerate(self.shares) if share.value < THIN)


@dataclass(frozen=True)
class Overlap:
    """The area that two groups' density curves share: 0 when apart, 1 when the same."""

    first: str
    second: str
    area: Interval


@dataclass(frozen=True)
class Coverage:
    """`cuts` are the reference's nine deciles. `too_small` names the groups that are left out."""

    reference: str
    n_reference: int
    cuts: tuple[float, ...]
    groups: tuple[GroupCoverage, ...]
    overlaps: tuple[Overlap, ...]
    too_small: tuple[str, ...]
    n_patients: int
    n_images: int
    notes: tuple[str, ...]


def pigment_coverage(sample: Sample, *, reference: str | None = None, seed: int = 0) -> Coverage:
    """Compare each group with `reference`, by default the largest: the people a model will be used on."""
    images = scored_images(sample)
    every = scores_by_group(images)
    scores = {name: own for name, own in every.items() if len(own) >= FEWEST_PATIENTS}
    if len(scores) < 2:
        raise NotEstimable(
            f"Coverage needs two groups of at least {FEWEST_PATIENTS} patients. Add a cohort, or compare by "
            "another attribute."
        )
    reference = reference or max(scores, key=lambda name: len(scores[name]))
    if reference not in every:
        raise InputError(f"There is no group {reference!r} by {sample.by}. Choose from: {', '.join(every)}.")
    if len(every[reference]) < BANDS:
        raise NotEstimable(
            f"{reference} has too few patients to be cut into tenths. Choose another reference."
        )
    cuts = np.quantile(scores[reference], np.arange(1, BANDS) / BANDS)
    used = images[images["group"].isin(list(scores))]
    return Coverage(
        reference=reference,
        n_reference=len(scores[reference]),
        cuts=tuple(cuts.tolist()),
        groups=tuple(
            _cover(name, own, scores[reference], cuts) for name, own in scores.items() if name != reference
        ),
        overlaps=_overlaps(scores, seed),
        too_small=tuple(name for name in every if name not in scores),
        n_patients=used["person"].nunique(),
        n_images=len(used),
        notes=cautions(sample, images),
    )


def _cover(
    name: str, scores: NDArray[np.float64], reference: NDArray[np.float64], cuts: NDArray[np.float64]
) -> GroupCoverage:
    counts = np.bincount(np.searchsorted(cuts, scores), minlength=BANDS).tolist()
    outside = float(np.mean((reference < scores.min()) | (reference > scores.max())))
    return GroupCoverage(
        name=name,
        n_patients=len(scores),
        counts=tuple(counts),
        shares=tuple(wilson_interval(count / len(scores), len(scores)) for count in counts),
        reference_outside=wilson_interval(outside, len(reference)),
    )


def _overlaps(scores: dict[str, NDArray[np.float64]], seed: int) -> tuple[Overlap, ...]:
    grid = shared_grid(scores.values())
    curves = {
        name: density(own, grid, resamples=RESAMPLES, seed=seed + index)
        for index, (name, own) in enumerate(scores.items())
    }
    overlaps = []
    for first, second in combinations(scores, 2):
        areas = np.minimum(curves[first], curves[second]).sum(axis=1) * (grid[1] - grid[0])
        # Resampling adds noise, which can only part two curves: move the draws back onto the estimate.
        draws = (areas[1:] + areas[0] - np.median(areas[1:])).clip(0, 1)
        overlaps.append(Overlap(first, second, percentile_interval(float(areas[0]), draws)))
    return tuple(overlaps)
