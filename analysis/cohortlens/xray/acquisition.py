"""Attributes that describe how an image was made, and their ties to the attribute being compared."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cohortlens.cohorts.grouping import MOST_GROUPS
from cohortlens.cohorts.sample import Sample
from cohortlens.stats.association import associate, cross_table
from cohortlens.stats.correction import ALPHA, holm
from cohortlens.stats.permutation import PERMUTATIONS

ACQUISITION_WORDS = frozenset(
    {"view", "site", "device", "kvp", "exposure", "cohort"}
    | {"camera", "scanner", "manufacturer", "detector", "hospital", "institution", "encoding", "projection"}
)
"""An attribute is about acquisition when its name holds one of these, as `source_encoding` does."""

WEAKEST_TIE = 0.1
"""Cramér's V under this is left unsaid: large cohorts make every slight imbalance significant."""


@dataclass(frozen=True)
class Tie:
    """An attribute whose values are spread unevenly over the groups."""

    attribute: str
    cramers_v: float
    p: float
    inseparable: bool
    """No value of the attribute occurs in two groups."""
    example: str
    """The most uneven value, in words."""


def acquisition_attributes(sample: Sample) -> tuple[str, ...]:
    """The attributes about site, machine and settings that vary within the sample."""
    return tuple(
        name
        for name in sample.attributes
        if ACQUISITION_WORDS.intersection(re.findall("[a-z]+", name.casefold()))
        and sample.values(name).nunique() > 1
    )


def measure_tie(
    sample: Sample, groups: pd.Series, values: pd.Series, *, permutations: int = PERMUTATIONS, seed: int = 0
) -> Tie | None:
    """How `values` are spread over `groups`, by patient; None if either is constant.

    Both are categorical, aligned with the sample, and named after their attributes.
    """
    first = sample.first_of_each_patient((groups.notna() & values.notna()).to_numpy())
    groups, values = (column.iloc[first].cat.remove_unused_categories() for column in (groups, values))
    if min(len(groups.cat.categories), len(values.cat.categories)) < 2:
        return None
    table = cross_table(groups.cat.codes.to_numpy(), values.cat.codes.to_numpy())
    association = associate(table, permutations=permutations, seed=seed)

    # The cell furthest above its expected count, so that a group of two does not supply the example.
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    row, column = np.unravel_index(np.argmax((table - expected) / np.sqrt(expected)), table.shape)
    inside = table[row, column] / table[row].sum()
    outside = (table[:, column].sum() - table[row, column]) / (table.sum() - table[row].sum())
    example = (
        f"{values.name} is {values.cat.categories[column]} for {inside:.0%} of patients "
        f"{whose(groups.name, groups.cat.categories[row])} and {outside:.0%} of the rest"
    )
    inseparable = bool(((table > 0).sum(axis=0) == 1).all())
    return Tie(values.name, association.cramers_v, association.p, inseparable, example)


def acquisition_ties(sample: Sample, *, seed: int = 0) -> tuple[Tie, ...]:
    """The acquisition attributes tied to the compared one, strongest first, corrected together."""
    measured = [
        tie
        for name in acquisition_attributes(sample)
        if name != sample.by
        and (tie := measure_tie(sample, sample.groups(), commonest_values(sample, name), seed=seed))
    ]
    corrected = holm([tie.p for tie in measured])
    ties = [
        tie
        for tie, p in zip(measured, corrected, strict=True)
        if tie.inseparable or (p <= ALPHA and tie.cramers_v >= WEAKEST_TIE)
    ]
    return tuple(sorted(ties, key=lambda tie: -tie.cramers_v))


def describe_tie(by: str, tie: Tie) -> str:
    """Say what a tie means for a difference between the groups."""
    if tie.inseparable:
        return (
            f"No value of {tie.attribute} occurs in two groups of {by}, so a difference between the groups "
            f"cannot be told from a difference in {tie.attribute}."
        )
    return f"The groups also differ in {tie.attribute}, which may explain a difference: {tie.example}."


def named(attribute: str, value: str) -> str:
    """`view AP`, but `Site 2` rather than `site Site 2`."""
    if value.isdecimal():
        return f"{attribute} = {value}"
    return value if value.casefold().startswith(attribute.casefold()) else f"{attribute} {value}"


def whose(attribute: str, value: str) -> str:
    """What follows "patients": `with view AP`, `in Site 2`."""
    name = named(attribute, value)
    return f"{'in' if name == value or attribute == 'cohort' else 'with'} {name}"


def commonest_values(sample: Sample, attribute: str) -> pd.Series:
    """An attribute as groups, its rarest values merged where there are too many, as with devices."""
    values = sample.values(attribute)
    if not isinstance(values.dtype, pd.CategoricalDtype) or values.nunique() <= MOST_GROUPS:
        return sample.groups(attribute)
    common = values.isin(values.value_counts().index[: MOST_GROUPS - 1]) | values.isna()
    return values.astype("str").where(common, "(a rarer value)").astype("category")
