"""Whether the masks behave alike in all groups, and how much the score depends on them."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import NotEstimable
from cohortlens.pigment.distribution import median_interval
from cohortlens.pigment.patients import patient_means, scale_of, scored_images
from cohortlens.stats.bootstrap import Interval

MEASURES = ("vessel_area", "disc_area", "eroded", "dilated")


@dataclass(frozen=True)
class MaskSummary:
    """Medians over one group's patients, in the order of `MEASURES`.

    Areas are percentages of the field. `eroded` and `dilated` are changes in RPS when the vessel and disc
    masks shrink or grow by one pixel, and `large_change` is the 95th percentile of their size.
    """

    name: str
    n_patients: int
    positions: NDArray[np.intp]
    medians: tuple[Interval, ...]
    large_change: float


@dataclass(frozen=True)
class Masking:
    overall: MaskSummary
    groups: tuple[MaskSummary, ...]
    quintiles: tuple[MaskSummary, ...]
    score_sd: float


def mask_effects(sample: Sample) -> Masking:
    """Summarise mask areas and their effect on the score by group and by pigment quintile."""
    scale, images = scale_of(sample), scored_images(sample)
    if "vessel_area" not in sample.rows or sample.rows["vessel_area"][images.index].isna().all():
        raise NotEstimable("These colours were imported from a table, so they have no masks.")
    rows = sample.rows.loc[images.index]
    images = images.assign(
        quintile=rows["rps_quintile"],
        vessel_area=100 * rows["vessel_area"],
        disc_area=100 * rows["disc_area"],
        eroded=scale.score(rows["eroded_a"], rows["eroded_b"]) - rows["rps"],
        dilated=scale.score(rows["dilated_a"], rows["dilated_b"]) - rows["rps"],
    ).dropna(subset="vessel_area")

    def by(column: str) -> tuple[MaskSummary, ...]:
        return tuple(
            _summarise(name, images[images[column] == name]) for name in images[column].cat.categories
        )

    return Masking(_summarise("All", images), by("group"), by("quintile"), float(images["rps"].std()))


def _summarise(name: str, images: pd.DataFrame) -> MaskSummary:
    patients = patient_means(images, list(MEASURES))
    changes = images[["eroded", "dilated"]].abs().max(axis=1)
    return MaskSummary(
        name=name,
        n_patients=len(patients),
        positions=images.index.to_numpy(np.intp),
        medians=tuple(median_interval(patients[measure].to_numpy()) for measure in MEASURES),
        large_change=float(changes.quantile(0.95)) if len(images) else math.nan,
    )
