"""What a probe has to tell apart, on which images, in which folds."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError
from cohortlens.stats.splits import grouped_folds
from cohortlens.xray.comparison import ALL_IMAGES_NOTE, Basis, compare

FOLDS = 5
FEWEST_PATIENTS = 10
"""In each class: two for every fold."""
REST = "the rest"


@dataclass(frozen=True)
class Task:
    """The images of a probe. With two classes, the second counts as positive."""

    positions: NDArray[np.intp]
    labels: NDArray[np.int16]
    units: NDArray[np.intp]
    folds: NDArray[np.intp]
    classes: tuple[str, ...]
    basis: Basis


def make_task(sample: Sample, *, target: str | None = None, versus: str | None = None, seed: int = 0) -> Task:
    """All groups at once, or `target` against `versus`, or `target` against the rest.

    Every image is used: folds and intervals keep a patient's images together.
    """
    groups = sample.groups()
    names = list(groups.cat.categories)
    for name in (target, versus):
        if name is not None and name not in names:
            raise InputError(f"{name!r} is not a group of {sample.by} here. Choose from: {', '.join(names)}.")
    if versus is not None and target in (None, versus):
        raise InputError(f"Name a target group other than {versus!r} to set against it.")
    if versus is not None:
        sample_positions = np.flatnonzero(groups.isin([target, versus]))
        groups = groups.cat.set_categories([versus, target])
    else:
        sample_positions = np.arange(len(sample))
        if target is not None:
            others = [name for name in names if name != target]
            codes = np.where(groups.isna(), -1, groups == target)
            groups = pd.Series(
                pd.Categorical.from_codes(codes, [others[0] if len(others) == 1 else REST, target])
            )

    comparison = compare(
        sample.subset(sample_positions),
        all_images=True,
        fewest=FEWEST_PATIENTS,
        groups=groups.iloc[sample_positions].reset_index(drop=True),
    )
    positions, labels = sample_positions[comparison.positions], comparison.design.groups
    units = sample.units[positions]
    notes = tuple(note for note in comparison.basis.notes if note != ALL_IMAGES_NOTE)
    basis = replace(comparison.basis, notes=notes)
    return Task(
        positions, labels, units, grouped_folds(labels, units, folds=FOLDS, seed=seed), basis.tested, basis
    )
