"""Turn an attribute into groups."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

FEW_VALUES = 8
"""A numeric attribute with at most this many values, such as a grade, is grouped by value."""

MOST_GROUPS = 30
"""An attribute with more values than this, such as an id or free text, cannot be compared by."""

AGE_BANDS = (40.0, 60.0)


def is_continuous(values: pd.Series) -> bool:
    """Whether an attribute is a measurement rather than a set of named or numbered groups."""
    return bool(pd.api.types.is_float_dtype(values) and values.nunique() > FEW_VALUES)


def format_number(value: float) -> str:
    """Write a number in full, without a needless `.0`."""
    return str(np.format_float_positional(value, trim="-"))


def band(values: pd.Series, cuts: Sequence[float]) -> pd.Series:
    """Group numbers at the cut points; a value on a cut goes to the band above it."""
    cuts = sorted(set(cuts))
    whole = bool((values.dropna() % 1 == 0).all()) and all(cut % 1 == 0 for cut in cuts)
    between = [
        f"{format_number(low)}–{format_number(high - 1)}"
        if whole
        else f"{format_number(low)} to <{format_number(high)}"
        for low, high in pairwise(cuts)
    ]
    labels = [f"<{format_number(cuts[0])}", *between, f"{format_number(cuts[-1])}+"]
    return pd.cut(values, [-np.inf, *cuts, np.inf], right=False, labels=labels)


def default_cuts(values: pd.Series) -> tuple[float, ...]:
    """The usual bands for the ages of adults, and rounded tertiles for anything else."""
    if values.name == "age" and values.min() < AGE_BANDS[0] and values.max() >= AGE_BANDS[-1]:
        return AGE_BANDS
    digits = 1 - int(np.floor(np.log10(values.max() - values.min())))
    cuts = {round(float(cut), max(digits, 0)) for cut in values.quantile([1 / 3, 2 / 3])}
    # A cut at the minimum would leave its lower band empty.
    lowest = values.min()
    return tuple(sorted(cut for cut in cuts if cut > lowest)) or (float(values[values > lowest].min()),)


def drop_empty(groups: pd.Series) -> pd.Series:
    """A categorical without the categories that no row has. Counting is far quicker than pandas's sort."""
    sizes = np.bincount(groups.cat.codes.to_numpy(np.intp) + 1, minlength=len(groups.cat.categories) + 1)[1:]
    return groups if sizes.all() else groups.cat.set_categories(groups.cat.categories[sizes > 0])


def as_groups(values: pd.Series, cuts: Sequence[float] = ()) -> pd.Series:
    """Any attribute as a categorical series whose categories are text, in display order."""
    if not isinstance(values.dtype, pd.CategoricalDtype) and (cuts or is_continuous(values)):
        return band(values, cuts or default_cuts(values))
    return by_value(values)


def by_value(values: pd.Series) -> pd.Series:
    """Like `as_groups`, but every number is a group of its own."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values
    return values.astype("category").cat.rename_categories(format_number)


def with_missing(groups: pd.Series, name: str) -> pd.Series:
    """Put the rows without a group into a last group of this name."""
    others = [level for level in groups.cat.categories if level != name]
    return groups.cat.set_categories([*others, name]).fillna(name)


def patients_per_group(patients: NDArray[np.intp], groups: pd.Series) -> NDArray[np.intp]:
    """Count the distinct patients in each category of `groups`. A patient may be in several."""
    codes, size = groups.cat.codes.to_numpy(np.intp), len(groups.cat.categories)
    pairs = pd.unique((patients * size + codes)[codes >= 0])
    return np.bincount(pairs % max(size, 1), minlength=size)
