"""From the scores of photographs to the scores of eyes and patients."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.scales import Scale
from cohortlens.cohorts.scoring import UNFITTED, choose_scale
from cohortlens.errors import InputError, NotEstimable

FEWEST_PATIENTS = 5
"""A smaller group keeps its row in a result, but gets no curve and no interval."""


def scale_of(sample: Sample) -> Scale:
    """The scale that the sample's scores are on."""
    for cohort in sample.cohorts:
        if cohort.kind != "fundus":
            raise InputError(
                f"Pigment scores exist for adult fundus cohorts only, and {cohort.name} is {cohort.kind}."
            )
    scale = choose_scale(sample.cohorts, sample.selection.scale)
    if scale is UNFITTED:
        raise NotEstimable("There are too few photographs to fit a scale. Add some, or apply a saved scale.")
    return scale


def scored_images(sample: Sample) -> pd.DataFrame:
    """The photographs that have a score, indexed by position, with identical copies of a patient's once.

    Columns: `person`, `unit`, `eye` (left, right or unknown), `group` and `rps`.
    """
    scale_of(sample)
    rows = sample.rows
    images = rows[["person", "unit", "rps"]].assign(eye=_eyes(sample), group=sample.groups())
    copy = rows["digest"].notna() & rows.duplicated(["person", "digest"])
    images = images[images["rps"].notna() & ~copy]
    if images.empty:
        raise NotEstimable(
            "The quality gate rejects every selected photograph. See why under Quality, or lower the "
            "strictness."
        )
    return images


def patient_means(images: pd.DataFrame, columns: list[str], *, within: tuple[str, ...] = ()) -> pd.DataFrame:
    """Average photographs within an eye, then eyes within a patient. Indexed by `within` and `person`."""
    keys = [*within, "person"]
    eyes = images.groupby([*keys, "eye"], observed=True)[columns].mean()
    return eyes.groupby(keys, observed=True).mean()


def distinct_patients(images: pd.DataFrame) -> pd.DataFrame:
    """For tests: of patients whom identical files tie together, and who are thus one, keep the first."""
    return images[images["person"] == images.groupby("unit")["person"].transform("first")]


def standardised_scores(images: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Each patient's score as a z-score, and in RPS."""
    scores = patient_means(images, ["rps"])["rps"]
    if not scores.std() > 0:
        raise NotEstimable("This needs several patients whose scores differ.")
    return (scores - scores.mean()) / scores.std(), scores


def scores_by_group(images: pd.DataFrame) -> dict[str, NDArray[np.float64]]:
    """Patients' scores in each group. A patient whose photographs fall in two groups is in both."""
    scores = patient_means(images, ["rps"], within=("group",)).reset_index()
    return {
        group: scores.loc[scores["group"] == group, "rps"].to_numpy()
        for group in images["group"].cat.categories
    }


def thinned(groups: ArrayLike, *, most: int, seed: int) -> NDArray[np.intp]:
    """Positions of at most `most` points to draw, taken at random from the largest groups first."""
    order = np.random.default_rng(seed).permutation(np.size(groups))
    codes = pd.Series(np.asarray(groups)[order])
    turn = codes.groupby(codes).cumcount().to_numpy()
    return np.sort(order[np.argsort(turn, kind="stable")[:most]])


def camera_attribute(sample: Sample) -> str | None:
    """The attribute that names the camera, if any photograph has one."""
    named = [name for name in sample.attributes if name.casefold() in ("device", "camera")]
    return next((name for name in named if sample.values(name).notna().any()), None)


def cautions(sample: Sample, images: pd.DataFrame) -> tuple[str, ...]:
    """What a reader must know before comparing groups: what is left out, and what the camera may explain."""
    notes = []
    if rejected := int(sample.rows["rps"].isna().sum()):
        notes.append(f"{rejected:,} of {len(sample):,} photographs fail the quality gate and have no score.")
    if ungrouped := int(images["group"].isna().sum()):
        notes.append(f"{ungrouped:,} scored photographs have no {sample.by} and are in no group.")
    camera = camera_attribute(sample)
    if images["group"].nunique() < 2 or camera == sample.by:
        return tuple(notes)
    cameras = sample.values(camera)[images.index] if camera else pd.Series(np.nan, images.index)
    groups_per_camera = images["group"].groupby(cameras, observed=True).nunique()
    if cameras.notna().all() and groups_per_camera.max() == 1:
        notes.append(
            f"No two groups share a camera, so a difference by {sample.by} cannot be told apart from a "
            "difference between cameras."
        )
    elif cameras.isna().any() and (len(sample.cohorts) > 1 or sample.by == "site"):
        notes.append(
            "Not every camera is recorded: a difference between cohorts or sites cannot be told apart from "
            "one between their cameras."
        )
    return tuple(notes)


def _eyes(sample: Sample) -> pd.Categorical:
    sides = ["left", "right", "unknown"]
    if "eye" not in sample.attributes:
        return pd.Categorical.from_codes(np.full(len(sample), 2), sides)
    eye = sample.values("eye")
    return pd.Categorical.from_codes(np.select([eye == "left", eye == "right"], [0, 1], 2), sides)
