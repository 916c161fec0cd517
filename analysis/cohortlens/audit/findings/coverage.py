"""Who is thinly represented or absent, and on whom exclusions fall."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.audit.findings.finding import PEOPLE, SCAN_ALPHA, Finding, scan_permutations
from cohortlens.cohorts.grouping import MOST_GROUPS, as_groups
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.store import Cohort
from cohortlens.stats.association import associate, cross_table
from cohortlens.stats.correction import holm
from cohortlens.wording import listed, some_of
from cohortlens.xray.acquisition import acquisition_attributes, named, whose
from cohortlens.xray.comparison import THIN_GROUP

SPARSE_QUINTILE = 0.05
"""A quarter of a group's even share."""

_Loss = tuple[str | None, pd.Series, NDArray[np.bool_]]
"""The cohort whose import lost images, or None for the quality gate; groups; and who was lost."""


def thin_findings(sample: Sample, attributes: Sequence[str]) -> list[Finding]:
    """Groups with few patients or none. Attributes that are no population or machine share one line."""
    populations = {*PEOPLE, *map(str.casefold, acquisition_attributes(sample))}
    findings, others = [], {}
    for attribute in attributes:
        sizes = _patients(sample, sample.groups(attribute))
        thin = [f"{named(attribute, name)} ({size:,})" for name, size in sizes[sizes < THIN_GROUP].items()]
        if thin and attribute.casefold() in populations:
            text = f"Fewer than {THIN_GROUP} patients, too few for a firm estimate: {some_of(thin)}."
            findings.append(
                Finding(topic="thin", text=text, strength=1 - sizes.min() / THIN_GROUP, attribute=attribute)
            )
        elif thin:
            others[attribute] = thin
    if others:
        text = (
            f"{some_of(list(others))} {'has' if len(others) == 1 else 'each have'} a value with fewer than "
            f"{THIN_GROUP} patients."
        )
        findings.append(Finding(topic="thin", text=text, strength=-1, attribute=next(iter(others))))
    return [*findings, *_absent_findings(sample)]


def pigment_findings(sample: Sample, attributes: Sequence[str]) -> list[Finding]:
    """Pigment quintiles that a group hardly reaches."""
    if "rps_quintile" not in sample.attributes:
        return []
    quintiles, findings = sample.values("rps_quintile"), []
    populations = {*PEOPLE, *map(str.casefold, acquisition_attributes(sample))}
    for attribute in (name for name in attributes if name.casefold() in populations):
        groups = sample.groups(attribute).where(quintiles.notna())
        sizes = _patients(sample, groups)
        cells = pd.Series(sample.units).groupby([groups, quintiles], observed=False).nunique().unstack()
        gaps = []
        for name in sizes.index[sizes >= 1 / SPARSE_QUINTILE]:
            if len(sparse := cells.columns[cells.loc[name] < SPARSE_QUINTILE * sizes[name]]):
                reached = groups.eq(name) & quintiles.isin(sparse)
                gaps.append(
                    f"{len(np.unique(sample.units[reached]))} of {sizes[name]:,} patients "
                    f"{whose(attribute, name)} have an eye in {listed(list(sparse), joined_by='or')}"
                )
        if gaps:
            text = f"Some pigment ranges (Q1 least, Q5 most) are thin or absent: {'; '.join(gaps[:4])}."
            findings.append(
                Finding(topic="pigment range", text=text, strength=len(gaps), attribute=attribute)
            )
    return findings


def exclusion_findings(sample: Sample, attributes: Sequence[str], *, seed: int) -> list[Finding]:
    """Groups that lose more images than others, at import or at the quality gate, corrected together."""
    losses = [loss for cohort in sample.cohorts for loss in _import_losses(cohort, attributes)]
    if "gradable" in sample.rows:
        first, rejected = sample.first_of_each_patient(), ~sample.rows["gradable"].to_numpy(bool)
        losses += [(None, sample.groups(name).iloc[first], rejected[first]) for name in attributes]
    losses = [(cohort, groups.dropna(), lost[groups.notna()]) for cohort, groups, lost in losses]
    losses = [(cohort, groups, lost) for cohort, groups, lost in losses if lost.any() and not lost.all()]
    tables = [cross_table(groups.cat.codes.to_numpy(), lost.astype(np.intp)) for _, groups, lost in losses]
    tests = [associate(table, permutations=scan_permutations(len(tables)), seed=seed) for table in tables]

    findings = []
    for index in np.flatnonzero(holm([test.p for test in tests]) <= SCAN_ALPHA):
        (cohort, groups, _), table = losses[index], tables[index]
        sizes, lost = table.sum(axis=1), table[:, 1]
        worst = int(np.argmax((lost - sizes * lost.sum() / sizes.sum()) / np.sqrt(np.maximum(sizes, 1))))
        rest = (lost.sum() - lost[worst]) / (sizes.sum() - sizes[worst])
        what = f"is missing or unusable in {cohort}" if cohort else "fails the quality gate"
        text = (
            f"Exclusions fall unevenly: the first image {what} for {lost[worst] / sizes[worst]:.0%} of "
            f"patients {whose(groups.name, groups.cat.categories[worst])} and {rest:.0%} of the rest."
        )
        findings.append(
            Finding(
                topic="exclusions" if cohort else "quality gate",
                text=text,
                strength=tests[index].cramers_v,
                attribute=groups.name,
                cohort=cohort,
            )
        )
    return findings


def _patients(sample: Sample, groups: pd.Series) -> pd.Series:
    return pd.Series(sample.units).groupby(groups, observed=True).nunique()


def _absent_findings(sample: Sample) -> Iterator[Finding]:
    """Groups that a cohort lacks although another cohort, or its own excluded rows, have them."""
    filtered = {condition.partition("=")[0].casefold() for condition in sample.selection.where}
    for attribute in (name for name in sample.attributes if name.casefold() in PEOPLE - filtered):
        if len(expected := _expected_groups(sample, attribute)) > MOST_GROUPS:
            continue
        groups, gaps = sample.groups(attribute), []
        for cohort in sample.cohorts:
            present = set(groups[sample.values("cohort") == cohort.name].dropna())
            if present and (absent := [named(attribute, name) for name in expected if name not in present]):
                gaps.append(f"{cohort.name} has no usable image of {some_of(absent)}")
        if gaps:
            yield Finding(topic="thin", text=f"{'; '.join(gaps)}.", strength=2, attribute=attribute)


def _expected_groups(sample: Sample, attribute: str) -> list[str]:
    levels = list(sample.levels(attribute))
    both_sexes = ["female", "male"] if attribute == "sex" and set(levels) & {"female", "male"} else []
    return list(dict.fromkeys([*levels, *both_sexes]))


def _import_losses(cohort: Cohort, attributes: Sequence[str]) -> Iterator[_Loss]:
    """Each attribute's groups and whether the image was excluded, for every patient's first image."""
    if not cohort.manifest.n_excluded:
        return
    rows = cohort.rows[cohort.rows["patient"].isna() | ~cohort.rows["patient"].duplicated()]
    for attribute in (name for name in attributes if name in cohort.attributes):
        groups = as_groups(rows[attribute]).cat.remove_unused_categories()
        if len(groups.cat.categories) <= MOST_GROUPS:
            yield cohort.name, groups, (rows["status"] != "ok").to_numpy()
