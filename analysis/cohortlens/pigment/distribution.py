"""How retinal pigment scores are spread in each group."""

import math
from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.scales import QUINTILES, Scale
from cohortlens.errors import NotEstimable
from cohortlens.pigment.density import density, shared_grid
from cohortlens.pigment.patients import FEWEST_PATIENTS, cautions, scale_of, scored_images, scores_by_group
from cohortlens.stats.bootstrap import NO_INTERVAL, Interval


@dataclass(frozen=True)
class GroupScores:
    """One group's patients. `quintiles` holds the positions of its photographs in each fifth of the scale."""

    name: str
    n_patients: int
    n_images: int
    median: Interval
    q1: float
    q3: float
    density: NDArray[np.float64] | None
    quintiles: tuple[NDArray[np.intp], ...]
    reason: str


@dataclass(frozen=True)
class Distribution:
    """Each group's `density` is over `grid`. `lightness` holds the 10th, 50th and 90th percentile of L."""

    scale: Scale
    grid: NDArray[np.float64]
    groups: tuple[GroupScores, ...]
    lightness: tuple[float, ...]
    n_patients: int
    n_images: int
    notes: tuple[str, ...]


def pigment_distribution(sample: Sample) -> Distribution:
    """Summarise patients' scores by group, on the selection's scale."""
    scale, scored = scale_of(sample), scored_images(sample)
    images = scored.dropna(subset="group")
    if images.empty:
        raise NotEstimable(f"No scored photograph has a value for {sample.by}. Compare by something else.")
    scores = scores_by_group(images)
    grid = shared_grid(scores.values())
    quintile = scale.quintile(images["rps"])

    def summarise(name: str) -> GroupScores:
        own, member = scores[name], (images["group"] == name).to_numpy()
        q1, q3 = np.quantile(own, [0.25, 0.75]).tolist() if len(own) else (math.nan, math.nan)
        enough = len(own) >= FEWEST_PATIENTS
        return GroupScores(
            name=name,
            n_patients=len(own),
            n_images=int(member.sum()),
            median=median_interval(own),
            q1=q1,
            q3=q3,
            density=density(own, grid)[0] if enough else None,
            quintiles=tuple(images.index.to_numpy()[member & (quintile == k)] for k in range(len(QUINTILES))),
            reason="" if enough else f"fewer than {FEWEST_PATIENTS} patients with a gradable photograph",
        )

    lightness = sample.rows["lab_l"][images.index].quantile([0.1, 0.5, 0.9]).dropna()
    return Distribution(
        scale=scale,
        grid=grid,
        groups=tuple(map(summarise, scores)),
        lightness=tuple(lightness),
        n_patients=images["person"].nunique(),
        n_images=len(images),
        notes=cautions(sample, scored),
    )


def median_interval(scores: NDArray[np.float64]) -> Interval:
    """The median between the order statistics that hold it with at least 95% probability."""
    from scipy.special import bdtr

    if not len(scores):
        return NO_INTERVAL
    ordered, median = np.sort(scores), float(np.median(scores))
    outside = bisect_right(range(len(scores)), 0.025, key=lambda below: bdtr(below, len(scores), 0.5))
    if not outside:
        return Interval(median, math.nan, math.nan)
    return Interval(median, float(ordered[outside - 1]), float(ordered[-outside]))
