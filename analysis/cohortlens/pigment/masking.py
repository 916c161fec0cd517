"""Whether the masks behave alike in all groups, and how much the score depends on them."""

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

    images["change"] = np.maximum(images["eroded"].abs(), images["dilated"].abs())
    images["all"] = pd.Categorical.from_codes(np.zeros(len(images), int), ["All"])
    overall, groups, quintiles = (_summarise(images, column) for column in ("all", "group", "quintile"))
    return Masking(overall[0], groups, quintiles, float(images["rps"].std()))


def _summarise(images: pd.DataFrame, column: str) -> tuple[MaskSummary, ...]:
    patients = patient_means(images, list(MEASURES), within=(column,))
    means, levels = patients.to_numpy(), patients.index.get_level_values(column)
    summaries = []
    for name in images[column].cat.categories:
        own, changes = means[levels == name], images["change"][images[column] == name]
        summaries.append(
            MaskSummary(
                name=name,
                n_patients=len(own),
                positions=changes.index.to_numpy(np.intp),
                medians=tuple(map(median_interval, own.T)),
                large_change=float(changes.quantile(0.95)),
            )
        )
    return tuple(summaries)
