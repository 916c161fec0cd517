"""Images that are filed twice, and patients or copies on both sides of a split."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.audit.duplicates_search import Pairs, Thumbnails, find_copies
from cohortlens.cohorts.grouping import MOST_GROUPS
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.scoring import SCORES
from cohortlens.cohorts.store import THUMBNAIL_SHAPE
from cohortlens.progress import Progress, silent

SPLIT_NAMES = frozenset({"split", "fold", "partition"})
SPLIT_VALUES = frozenset(
    {
        "train",
        "training",
        "test",
        "testing",
        "val",
        "valid",
        "validation",
        "validate",
        "dev",
        "tune",
        "holdout",
    }
)


@dataclass(frozen=True)
class DuplicatesResult:
    """`pairs` has a row for each pair of copies, those that matter most first.

    Its columns are position_a and position_b (in the sample), match (identical or near), similarity,
    same_patient, across_cohorts, across_split, and conflicts: the attributes whose values differ.
    """

    pairs: pd.DataFrame
    split: str | None
    leaks: pd.DataFrame
    """position_a and position_b: for each patient on two sides of the split, an image from either side."""
    notes: tuple[str, ...]


def duplicates(
    sample: Sample, *, split: str | None = None, seed: int = 0, progress: Progress = silent
) -> DuplicatesResult:
    """Find copies within and across the cohorts. `split` is recognised by its name or values if not given."""
    split = sample.pool.attribute(split) if split else split_attribute(sample)
    found = find_copies(sample_thumbnails(sample), sample.rows["digest"], seed=seed, progress=progress)
    labels = [
        name
        for name in sample.attributes
        if name not in {"cohort", split, *SCORES}
        and (name == "age" or sample.values(name).nunique() <= MOST_GROUPS)
    ]
    differing = pd.DataFrame(
        {name: _differ(sample.values(name), found) for name in labels}, index=range(len(found.first))
    )
    pairs = pd.DataFrame(
        {
            "position_a": found.first,
            "position_b": found.second,
            "match": pd.Series(np.where(found.identical, "identical", "near"), dtype="str"),
            "similarity": found.similarity,
            "same_patient": ~_differ(sample.rows["person"], found),
            "across_cohorts": _differ(sample.values("cohort"), found),
            "across_split": _differ(sample.values(split), found)
            if split
            else np.zeros(len(found.first), bool),
            "conflicts": pd.Series(
                [", ".join(differing.columns[row]) for row in differing.to_numpy(bool)], dtype="str"
            ),
        }
    )
    urgency = 2 * (pairs["conflicts"] != "") + pairs["across_split"]
    pairs = pairs.iloc[np.argsort(-urgency.to_numpy(), kind="stable")].reset_index(drop=True)
    bare = [cohort.name for cohort in sample.cohorts if not cohort.has_images]
    notes = (
        [f"{', '.join(bare)} came without images, so resized or recompressed copies cannot be found there."]
        if bare
        else []
    )
    return DuplicatesResult(pairs, split, _leaks(sample, split), tuple(notes))


def split_attribute(sample: Sample) -> str | None:
    """The attribute that assigns images to training and testing, if there is one."""
    for name in sample.comparable():
        if name != "cohort" and (
            name.casefold() in SPLIT_NAMES
            or {level.casefold() for level in sample.levels(name)} <= SPLIT_VALUES
        ):
            return name
    return None


def sample_thumbnails(sample: Sample) -> Thumbnails:
    """(images, 32, 32) gray miniatures; black where a cohort has no images."""
    thumbnails = np.zeros((len(sample), *THUMBNAIL_SHAPE), np.uint8)
    owners, rows = sample.rows["cohort"].cat.codes.to_numpy(), sample.rows["row"].to_numpy()
    for index, cohort in enumerate(sample.cohorts):
        if cohort.has_images:
            thumbnails[owners == index] = cohort.thumbnails[rows[owners == index]]
    return thumbnails


def _differ(values: pd.Series, pairs: Pairs) -> NDArray[np.bool_]:
    """Whether both images of each pair have a value, and not the same one."""
    codes = pd.factorize(values)[0]
    one, other = codes[pairs.first], codes[pairs.second]
    return np.asarray((one != other) & (one >= 0) & (other >= 0))


def _leaks(sample: Sample, split: str | None) -> pd.DataFrame:
    sides = pd.DataFrame({"person": sample.rows["person"], "side": sample.values(split) if split else np.nan})
    firsts = sides.dropna().drop_duplicates().reset_index(names="position")
    visit = firsts.groupby("person").cumcount()
    both = firsts[visit == 0].merge(firsts[visit == 1], on="person", suffixes=("_a", "_b"))
    return both[["position_a", "position_b"]]
