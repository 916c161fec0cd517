"""Who is in a selection: the counts behind a paper's Table 1 and its exclusion flow."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cohortlens.cohorts.grouping import is_continuous
from cohortlens.cohorts.sample import Sample

OVERALL = "All"
MISSING_GROUP = "missing"


@dataclass(frozen=True)
class Description:
    """Long tables with a `group` column, which also takes `OVERALL` and, if need be, `MISSING_GROUP`.

    `sizes` has n_patients and n_images. `levels` has them by attribute and level, a missing level included.
    `numbers` has the median, q1 and q3 of each numeric attribute, from each patient's first image.
    A patient whose images differ, as in view, is counted under each level.
    """

    sizes: pd.DataFrame
    levels: pd.DataFrame
    numbers: pd.DataFrame


def describe(sample: Sample, attributes: tuple[str, ...] | None = None) -> Description:
    """Count patients and images by group, for these attributes or for all that can be compared."""
    if attributes is None:
        attributes = tuple(name for name in sample.comparable() if name != sample.by)
    people = sample.rows["person"]
    groups = _with_missing(sample.groups())
    members = {OVERALL: np.ones(len(sample), bool)}
    members |= {
        f"{name} " if name == OVERALL else name: (groups == name).to_numpy() for name in groups.cat.categories
    }

    sizes = [(group, people[inside].nunique(), int(inside.sum())) for group, inside in members.items()]
    levels, numbers = [], []
    for attribute in attributes:
        banded, values = _with_missing(sample.groups(attribute)), sample.values(attribute)
        continuous = is_continuous(sample.pool.rows[attribute])
        for group, inside in members.items():
            counts = people[inside].groupby(banded[inside], observed=False).agg(["nunique", "size"])
            levels += [(group, attribute, *row) for row in counts.itertuples()]
            if continuous:
                first = sample.first_of_each_patient(inside & values.notna().to_numpy())
                numbers.append((group, attribute, *values.iloc[first].quantile([0.5, 0.25, 0.75])))
    return Description(
        pd.DataFrame(sizes, columns=["group", "n_patients", "n_images"]),
        pd.DataFrame(levels, columns=["group", "attribute", "level", "n_patients", "n_images"]),
        pd.DataFrame(numbers, columns=["group", "attribute", "median", "q1", "q3"]),
    )


def _with_missing(groups: pd.Series) -> pd.Series:
    if not groups.isna().any():
        return groups
    return groups.cat.set_categories(list(dict.fromkeys([*groups.cat.categories, MISSING_GROUP]))).fillna(
        MISSING_GROUP
    )
