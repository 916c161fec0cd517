"""Who is in a selection: the counts behind a paper's Table 1 and its exclusion flow."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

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
    people = sample.people.to_numpy()
    names, group = _with_missing(sample.groups())
    names = [OVERALL, *(f"{name} " if name == OVERALL else name for name in names)]

    def counted(level: NDArray[np.intp], size: int) -> dict[str, NDArray[np.intp]]:
        """Patients and images at each level: overall, and then in each group."""
        cells = np.concatenate([level, (group + 1) * size + level])
        patients, images = _count_by_cell(np.tile(people, 2), cells, len(names) * size)
        return {"n_patients": patients, "n_images": images}

    sizes = pd.DataFrame({"group": names, **counted(np.zeros_like(group), 1)})
    levels, numbers = [], []
    for attribute in attributes:
        values, level = _with_missing(sample.groups(attribute))
        labels = {
            "group": np.repeat(names, len(values)),
            "attribute": attribute,
            "level": values * len(names),
        }
        levels.append(pd.DataFrame(labels | counted(level, len(values))))
        if attribute in sample.pool.continuous:
            measured = sample.values(attribute).to_numpy()
            for index, name in enumerate(names):
                first = measured[
                    sample.first_of_each_patient(~np.isnan(measured) & ((group == index - 1) | (index == 0)))
                ]
                numbers.append(
                    (
                        name,
                        attribute,
                        *(np.quantile(first, [0.5, 0.25, 0.75]) if len(first) else [np.nan] * 3),
                    )
                )
    return Description(
        sizes,
        pd.concat(levels, ignore_index=True) if levels else sizes.assign(attribute="", level="").iloc[:0],
        pd.DataFrame(numbers, columns=["group", "attribute", "median", "q1", "q3"]),
    )


def patients_by_group(sample: Sample) -> dict[str, int]:
    """The number of patients with an image in each group, `MISSING_GROUP` included if there are any."""
    names, group = _with_missing(sample.groups())
    return dict(
        zip(names, _count_by_cell(sample.people.to_numpy(), group, len(names))[0].tolist(), strict=True)
    )


def _count_by_cell(
    people: NDArray[np.intp], cells: NDArray[np.intp], size: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The distinct people and the images in each of `size` cells."""
    # People come nearly in order, which a stable sort is quick at.
    pairs = np.sort(people * size + cells, kind="stable")
    distinct = pairs[np.diff(pairs, prepend=-1) > 0]
    return np.bincount(distinct % max(size, 1), minlength=size), np.bincount(cells, minlength=size)


def _with_missing(groups: pd.Series) -> tuple[list[str], NDArray[np.intp]]:
    """The names of the groups and each image's place among them, with the missing as a group of their own."""
    names, codes = list(groups.cat.categories), groups.cat.codes.to_numpy(np.intp)
    if (codes >= 0).all():
        return names, codes
    names = list(dict.fromkeys([*names, MISSING_GROUP]))
    return names, np.where(codes < 0, names.index(MISSING_GROUP), codes)
