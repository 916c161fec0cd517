"""Whether the score repeats: left eye against right, and two photographs of one eye."""

import contextlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.scales import first_axis
from cohortlens.cohorts.scoring import LAB, SCORES
from cohortlens.errors import NotEstimable
from cohortlens.pigment.patients import scored_images, thinned
from cohortlens.stats.icc import Agreement, agreement

EYES = "left against right eye"
REPEATS = "repeat photographs"
MOST_POINTS = 3000


@dataclass(frozen=True)
class Comparison:
    """One row of the result. `agreement` is None where `reason` says why."""

    name: str
    score: str
    group: str
    n_pairs: int
    agreement: Agreement | None
    reason: str


@dataclass(frozen=True)
class Pairs:
    """`positions` is (pairs, 2): a photograph of each side. `drawn` picks pairs to plot."""

    name: str
    means: NDArray[np.float64]
    differences: NDArray[np.float64]
    positions: NDArray[np.intp]
    drawn: NDArray[np.intp]
    n_images: int


@dataclass(frozen=True)
class Reliability:
    """The first comparison is left against right eye, and the second is repeat photographs."""

    comparisons: tuple[Comparison, ...]
    pairs: tuple[Pairs, ...]


def pigment_reliability(sample: Sample, *, seed: int = 0) -> Reliability:
    """One-way ICCs of the score, of its L, a, b variant, and of the score within each group."""
    images = scored_images(sample)
    images = images.assign(position=images.index, lab=_lab_scores(sample.rows.loc[images.index, LAB]))
    # Identical files would agree perfectly, whatever the score is worth.
    digests = sample.rows["digest"][images.index]
    images = images[(digests.isna() | ~digests.duplicated()) & (images["eye"] != "unknown")]
    paired = {EYES: _left_and_right(images), REPEATS: _repeats(images)}

    comparisons = [
        _compare(name, score, "All", pairs[f"{column}_1"], pairs[f"{column}_2"])
        for score, column in (("a, b", "rps"), ("L, a, b", "lab"))
        for name, pairs in paired.items()
    ]
    if not any(comparison.agreement for comparison in comparisons):
        raise NotEstimable(
            "Reliability needs at least 3 patients with both eyes, or with one eye photographed twice, and "
            f"there are {len(paired[EYES])} and {len(paired[REPEATS])}. It uses the columns for patient and "
            "eye."
        )
    if len(groups := images["group"].cat.categories) > 1 and sample.by not in ("eye", *SCORES):
        for name, pairs in paired.items():
            for group in groups if len(pairs) else ():
                own = pairs[(pairs["group_1"] == group) & (pairs["group_2"] == group)]
                comparisons.append(_compare(name, "a, b", group, own["rps_1"], own["rps_2"]))
    return Reliability(tuple(comparisons), tuple(_plot(name, pairs, seed) for name, pairs in paired.items()))


def _lab_scores(colours: pd.DataFrame) -> NDArray[np.float64]:
    """The paper's variant: the first principal axis of L, a and b, fitted on these photographs."""
    known = colours.dropna()
    with contextlib.suppress(NotEstimable):
        return np.asarray((colours - known.mean()).to_numpy() @ first_axis(known.to_numpy())[0])
    return np.full(len(colours), np.nan)


def _left_and_right(images: pd.DataFrame) -> pd.DataFrame:
    """One row per patient with both eyes: the right eye's mean is side 1, the left's side 2."""
    right, left = (
        images[images["eye"] == side]
        .groupby("person")
        .agg(
            rps=("rps", "mean"),
            lab=("lab", "mean"),
            group=("group", "first"),
            position=("position", "first"),
            n=("rps", "size"),
        )
        for side in ("right", "left")
    )
    return right.merge(left, on="person", suffixes=("_1", "_2"))


def _repeats(images: pd.DataFrame) -> pd.DataFrame:
    """One row per patient: the first two photographs, by name, of the first eye that has two."""
    turn = images.groupby(["person", "eye"], observed=True).cumcount()
    first, second = (images[turn == k].assign(n=1) for k in (0, 1))
    return first.merge(second, on=["person", "eye"], suffixes=("_1", "_2")).drop_duplicates("person")


def _compare(name: str, score: str, group: str, first: pd.Series, second: pd.Series) -> Comparison:
    known = first.notna() & second.notna()
    try:
        return Comparison(name, score, group, int(known.sum()), agreement(first[known], second[known]), "")
    except NotEstimable as error:
        return Comparison(name, score, group, int(known.sum()), None, str(error))


def _plot(name: str, pairs: pd.DataFrame, seed: int) -> Pairs:
    first, second = pairs["rps_1"].to_numpy(np.float64), pairs["rps_2"].to_numpy(np.float64)
    return Pairs(
        name=name,
        means=(first + second) / 2,
        differences=first - second,
        positions=pairs[["position_1", "position_2"]].to_numpy(np.intp),
        drawn=thinned(pairs["group_1"].cat.codes, most=MOST_POINTS, seed=seed),
        n_images=int(pairs["n_1"].sum() + pairs["n_2"].sum()),
    )
