"""Turn attributes of photographs into covariates of patients, and those into columns of a model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.grouping import is_continuous, with_missing
from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError

MISSING = "Missing"
VARIES = "Varies within patient"
USUAL_COVARIATES = ("age", "sex")


@dataclass(frozen=True, eq=False)
class Covariate:
    """One value per patient: numbers, or a category whose last levels may be `VARIES` and `MISSING`.

    `step` is the change in a number that its coefficient stands for. `ranks` place the levels for a
    test of trend.
    """

    name: str
    values: pd.Series
    reference: str = ""
    step: float = math.nan
    ranks: pd.Series | None = None

    @property
    def is_number(self) -> bool:
        return not isinstance(self.values.dtype, pd.CategoricalDtype)

    def columns(self) -> pd.DataFrame:
        """One column for each level but the reference, or the number and where it is missing."""
        if self.is_number:
            number = ((self.values - self.values.mean()) / self.step).fillna(0)
            columns = pd.DataFrame({f"per {self.step:g}": number, MISSING: self.values.isna()}, dtype=float)
        else:
            columns = pd.get_dummies(self.values, dtype=float).drop(columns=self.reference)
        return columns.loc[:, columns.max() > columns.min()]

    def trend_columns(self) -> NDArray[np.float64]:
        """The levels' ranks as one number, then a column for each level that has no rank."""
        assert self.ranks is not None
        rank = self.ranks.reindex(self.values.astype(str)).to_numpy(np.float64)
        unranked = pd.get_dummies(self.values.where(np.isnan(rank)).cat.remove_unused_categories())
        return np.column_stack([np.nan_to_num((rank - np.nanmean(rank)) / np.nanstd(rank)), unranked])

    def among(self, patients: NDArray[np.bool_]) -> "Covariate":
        """The covariate for some of the patients, with the same step and, if present, the same reference."""
        values = self.values[patients]
        if self.is_number:
            return Covariate(self.name, values, step=self.step)
        return as_levels(self.name, values, reference=self.reference)


def usual_covariates(sample: Sample) -> list[str]:
    """Age and sex, where every cohort records them. Otherwise their absence would stand for the cohort."""
    return [name for name in USUAL_COVARIATES if all(name in each.attributes for each in sample.cohorts)]


def read_covariate(
    sample: Sample, name: str, images: pd.DataFrame, *, quintiles: bool = False, reference: str | None = None
) -> Covariate:
    """One value for each patient of `images`: the mean of a measurement, or the level that they have."""
    values = sample.values(name)[images.index]
    if is_continuous(sample.pool.rows[name]) and not (name == sample.by and sample.selection.bands):
        means = values.groupby(images["person"]).mean()
        if quintiles:
            return as_levels(name, with_missing(equal_bands(means, 5), MISSING), ordered=True)
        return Covariate(name, means, step=_round_step(means))
    levels = patient_levels(sample.groups(name)[images.index], images["person"])
    return as_levels(name, levels, reference=reference, ordered=values.dtype == float)


def patient_levels(groups: pd.Series, patients: pd.Series) -> pd.Series:
    """Each patient's level: `MISSING` if no photograph has one, `VARIES` if their photographs disagree."""
    codes = groups.cat.codes.where(groups.notna()).groupby(patients).agg(["min", "max"])
    levels = pd.Series(
        pd.Categorical.from_codes(codes["min"].fillna(-1).astype(int), groups.cat.categories), codes.index
    )
    levels = levels.cat.add_categories(VARIES).mask(codes["min"] < codes["max"], VARIES)
    return with_missing(levels, MISSING)


def as_levels(
    name: str, values: pd.Series, *, reference: str | None = None, ordered: bool = False
) -> Covariate:
    """A categorical covariate. The reference is the lowest of ordered levels, and otherwise the largest."""
    values = values.cat.remove_unused_categories()
    proper = [level for level in values.cat.categories if level not in (MISSING, VARIES)]
    if reference is None or reference not in proper:
        candidates = proper or list(values.cat.categories)
        reference = candidates[0] if ordered else values.value_counts()[candidates].idxmax()
    ranks = pd.Series(np.arange(len(proper)), proper) if ordered and len(proper) > 2 else None
    return Covariate(name, values, reference=reference, ranks=ranks)


def with_order(covariate: Covariate, order: Sequence[str]) -> Covariate:
    """Rank the levels of a categorical covariate as given, for a test of trend."""
    levels = [] if covariate.is_number else list(covariate.values.cat.categories)
    if unknown := [level for level in order if level not in levels]:
        raise InputError(
            f"{covariate.name} has no level {unknown[0]!r} here. Its levels: {', '.join(levels) or 'none'}."
        )
    if len(set(order)) < max(len(order), 3):
        raise InputError(f"A trend in {covariate.name} needs three or more levels, each named once.")
    values = covariate.values.cat.reorder_categories(
        [*order, *(level for level in levels if level not in order)]
    )
    return Covariate(
        covariate.name, values, reference=order[0], ranks=pd.Series(np.arange(len(order)), order)
    )


def equal_bands(values: pd.Series, count: int) -> pd.Series:
    """Cut numbers into up to `count` bands of equal size, each named by the values that it holds."""
    known = values.dropna()
    cuts = known.quantile(np.arange(1, count) / count).unique()
    band = pd.Series(np.searchsorted(cuts, known), known.index)
    ends = known.groupby(band).agg(["min", "max"])
    for digits in (4, 8, 17):
        names = [f"{low:.{digits}g} to {high:.{digits}g}" for low, high in ends.to_numpy()]
        if len(set(names)) == len(names):
            break
    return pd.Series(pd.Categorical.from_codes(ends.index.get_indexer(band), names), known.index).reindex(
        values.index
    )


def _round_step(values: pd.Series) -> float:
    """The largest of 1, 2, 5, 10, … (or their fractions) within one standard deviation."""
    spread = values.std()
    if not spread > 0:
        return 1.0
    power = 10.0 ** math.floor(math.log10(spread))
    return next(factor * power for factor in (5, 2, 1) if factor * power <= spread * (1 + 1e-9))
