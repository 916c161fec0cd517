"""The colours behind the scores: where they lie against the scale, and what else they follow."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.scales import Scale, fit_scale
from cohortlens.cohorts.scoring import LAB
from cohortlens.errors import NotEstimable
from cohortlens.pigment.distribution import GroupScores, pigment_distribution
from cohortlens.pigment.patients import (
    FEWEST_PATIENTS,
    camera_attribute,
    cautions,
    patient_means,
    scale_of,
    scored_images,
    thinned,
)
from cohortlens.stats.bootstrap import Interval
from cohortlens.stats.regression import correlation

MOST_POINTS = 3000


@dataclass(frozen=True)
class Plane:
    """`scored` are the positions of the photographs with a score, and `drawn` a part of them to plot.

    `variance_share` is how much of these photographs' variance lies along the scale's axis.
    `lightness_correlation` is Pearson's, between patients' scores and their mean L.
    """

    scale: Scale
    scored: NDArray[np.intp]
    drawn: NDArray[np.intp]
    variance_share: float
    lightness_correlation: Interval
    camera: str | None
    cameras: tuple[GroupScores, ...]
    n_patients: int
    notes: tuple[str, ...]


def colour_plane(sample: Sample, *, seed: int = 0) -> Plane:
    """Set the sample's colours against its scale, its lightness and its cameras."""
    scale, images = scale_of(sample), scored_images(sample)
    colours = sample.rows.loc[images.index, LAB]
    total = float(colours[["lab_a", "lab_b"]].var().sum())
    camera = camera_attribute(sample)
    cameras: tuple[GroupScores, ...] = ()
    if camera and sample.values(camera)[images.index].notna().any():
        cameras = pigment_distribution(sample.compared_by(camera)).groups
    means = patient_means(images.join(colours), ["rps", "lab_l"]).dropna()
    positions = images.index.to_numpy()
    return Plane(
        scale=scale,
        scored=positions,
        drawn=positions[thinned(images["group"].cat.codes, most=MOST_POINTS, seed=seed)],
        variance_share=float(images["rps"].var()) / total if total else math.nan,
        lightness_correlation=correlation(means["rps"], means["lab_l"]),
        camera=camera,
        cameras=cameras,
        n_patients=images["person"].nunique(),
        notes=cautions(sample, images),
    )


def fit_scale_on(sample: Sample, *, name: str) -> Scale:
    """Fit a scale to the gradable photographs of a selection, such as its normal eyes. It is not saved."""
    scale_of(sample)
    rows = sample.rows[sample.rows["rps"].notna()]
    if rows["person"].nunique() < FEWEST_PATIENTS:
        raise NotEstimable(
            f"A scale to keep needs gradable photographs of at least {FEWEST_PATIENTS} patients."
        )
    cohorts = ", ".join(cohort.name for cohort in sample.cohorts)
    details = [*sample.selection.where, f"strictness {sample.selection.strictness:g}"]
    details += ["simulated data"] * sample.simulated
    described = " ".join(f"gradable photographs of {cohorts} ({'; '.join(details)})".split())
    return fit_scale(rows["lab_a"], rows["lab_b"], name=name, fitted_on=described)
