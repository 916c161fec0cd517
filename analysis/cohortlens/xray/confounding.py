"""Is it the patient or the machine? One difference, seen raw, adjusted and within each stratum."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import NotEstimable
from cohortlens.progress import Progress, silent
from cohortlens.stats.bootstrap import NO_INTERVAL, Interval
from cohortlens.stats.correction import ALPHA, holm, permutations_for
from cohortlens.stats.difference import group_difference
from cohortlens.stats.permutation import PERMUTATIONS
from cohortlens.xray.acquisition import Tie, acquisition_attributes, acquisition_ties, commonest_values, named
from cohortlens.xray.anova import extreme_groups, strongest_ranges
from cohortlens.xray.comparison import Basis, Comparison, check_permutations, compare, covariate_names
from cohortlens.xray.manova import ManovaTest, family_table, run_test, step
from cohortlens.xray.ppi import gray_columns, range_shares
from cohortlens.xray.probes.covariates import CovariateProbes, covariate_probes

Verdict = Literal["no difference", "too few", "inseparable", "thin", "unclear", "remains", "vanishes"]
RAW, ADJUSTED, STRATUM = "raw", "adjusted", "stratum"
BODY_COVARIATES = ("age", "bmi")
MOST_DEFAULT_COVARIATES = 2
MOST_STRATA = 6
"""The largest strata of each covariate, and of all covariates at once, that are shown."""


@dataclass(frozen=True)
class Focus:
    """The gray range and the two groups whose difference is followed from row to row."""

    low: int
    high: int
    higher: str
    lower: str
    chosen_by_data: bool


@dataclass(frozen=True)
class ConfoundingResult:
    """`table` has the raw row, the adjusted row, then the strata.

    Its columns are kind, label, the fields of `ManovaTest`, p_adjusted, the focus's difference in
    percentage points with its limits, and the histogram probe's AUROC with its limits.
    """

    table: pd.DataFrame
    verdict: Verdict
    focus: Focus
    covariates: tuple[str, ...]
    ties: tuple[Tie, ...]
    histogram_auroc: Interval
    covariate_auroc: Interval
    """Of a probe that is given the covariates and no pixels."""
    basis: Basis
    notes: tuple[str, ...]


def confounding(
    sample: Sample,
    *,
    adjust: Sequence[str] = (),
    gray: tuple[int, int] | None = None,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    progress: Progress = silent,
) -> ConfoundingResult:
    """Follow the difference between the groups as covariates are held fixed.

    Without `adjust`, those are the acquisition attributes tied to the groups, or else the usual ones.
    Without `gray`, the range is the one where the groups differ most.
    """
    check_permutations(permutations)
    raw, ties = compare(sample), acquisition_ties(sample, seed=seed)
    covariates = covariate_names(sample, adjust) or _default_covariates(sample.subset(raw.positions), ties)
    focus = _focus(raw, gray)
    strata, notes = strata_of(sample, covariates)
    everyone = np.arange(len(sample))
    views = [
        (RAW, "Raw", everyone, ()),
        (ADJUSTED, f"Adjusted for {', '.join(covariates)}", everyone, covariates),
        *((STRATUM, label, positions, ()) for label, positions in strata.items()),
    ]
    permutations = permutations_for(len(views), at_least=permutations)
    looks = [
        _look(
            sample.subset(positions),
            held,
            focus,
            permutations,
            seed,
            step(progress, "Permuting patients", done, len(views)),
        )
        for done, (_, _, positions, held) in enumerate(views)
    ]
    probes = covariate_probes(sample, covariates, list(strata.values()), seed=seed, progress=progress)

    table = family_table(
        pd.DataFrame([view[:2] for view in views], columns=["kind", "label"]), [look.test for look in looks]
    )
    # Correcting the two main tests for the strata would let extra strata make a difference "vanish".
    table["p_adjusted"] = np.r_[table["p"].iloc[:2], holm(table["p"].iloc[2:])]
    table = _with_intervals(table, "difference", [look.difference for look in looks])
    table = _with_intervals(table, "auroc", [probes.histogram, NO_INTERVAL, *probes.within])
    return ConfoundingResult(
        table=table,
        verdict=_verdict(looks[0], looks[1]),
        focus=focus,
        covariates=covariates,
        ties=ties,
        histogram_auroc=probes.histogram,
        covariate_auroc=probes.covariates,
        basis=raw.basis,
        notes=(*_new_notes(looks[0], looks[1]), *notes, *_probe_notes(probes)),
    )


@dataclass(frozen=True)
class _Look:
    test: ManovaTest
    difference: Interval = NO_INTERVAL
    basis: Basis | None = None


def _look(
    sample: Sample, adjust: tuple[str, ...], focus: Focus, permutations: int, seed: int, progress: Progress
) -> _Look:
    try:
        comparison = compare(sample, adjust=adjust)
        fit = comparison.fit()
        test = run_test(comparison, fit=fit, permutations=permutations, seed=seed, progress=progress)
    except NotEstimable as error:
        return _Look(ManovaTest(note=str(error)))
    names = comparison.basis.tested
    if focus.higher not in names or focus.lower not in names:
        return _Look(test, basis=comparison.basis)
    share = fit.residuals.values[:, gray_columns(focus.low, focus.high)].sum(axis=1)
    difference = group_difference(
        share, comparison.design, names.index(focus.higher), names.index(focus.lower)
    )
    return _Look(test, difference, comparison.basis)


def _verdict(raw: _Look, adjusted: _Look) -> Verdict:
    if adjusted.basis is None:
        return "inseparable"
    if adjusted.test.p <= ALPHA:
        return "remains"
    if raw.test.p > ALPHA:
        return "too few" if raw.basis is None or raw.basis.too_few else "no difference"
    if adjusted.basis.too_few:
        return "thin"
    return "vanishes" if mostly_gone(raw.test.effect_size, adjusted.test.effect_size) else "unclear"


def mostly_gone(raw_effect: float, adjusted_effect: float) -> bool:
    """Whether adjusting took most of an effect away. A p-value that slips past 0.05 does not show that."""
    return adjusted_effect < raw_effect / 2


def _default_covariates(sample: Sample, ties: tuple[Tie, ...]) -> tuple[str, ...]:
    usual = [
        name
        for name in (*acquisition_attributes(sample), *BODY_COVARIATES)
        if name != sample.by
        and name in sample.attributes
        and sample.values(name).nunique() > 1
        and sample.values(name).notna().mean() >= 0.5
    ]
    if not (names := [tie.attribute for tie in ties] or usual):
        raise NotEstimable(
            "These images have no view, site, device, kVp, exposure, BMI or age that varies. "
            "Choose another attribute to adjust for."
        )
    return tuple(names[:MOST_DEFAULT_COVARIATES])


def _focus(raw: Comparison, gray: tuple[int, int] | None) -> Focus:
    names = raw.basis.tested
    if gray is None:
        found = strongest_ranges(raw.fit(), names)[0]
        return Focus(found.low, found.high, found.higher, found.lower, chosen_by_data=True)
    share = range_shares(raw.sample, raw.positions, gray)
    higher, lower = extreme_groups(np.bincount(raw.design.groups, share) / raw.design.sizes, raw.design.sizes)
    return Focus(max(gray[0], 1), gray[1], names[higher], names[lower], chosen_by_data=False)


def strata_of(sample: Sample, covariates: tuple[str, ...]) -> tuple[dict[str, NDArray[np.intp]], list[str]]:
    """The images at each value of each covariate, then at each combination of them all."""
    values = pd.DataFrame({name: commonest_values(sample, name) for name in covariates})
    strata, notes = {}, []
    for names in dict.fromkeys([*((name,) for name in covariates), covariates]):
        cells = [(key, cell.index.to_numpy()) for key, cell in values.groupby(list(names), observed=True)]
        largest = sorted(range(len(cells)), key=lambda index: -len(cells[index][1]))[:MOST_STRATA]
        for key, positions in (cells[index] for index in sorted(largest)):
            strata[", ".join(named(name, value) for name, value in zip(names, key, strict=True))] = positions
        if len(cells) > MOST_STRATA:
            notes.append(
                f"The largest {MOST_STRATA} of {len(cells)} strata of {' and '.join(names)} are shown."
            )
    return strata, notes


def _with_intervals(table: pd.DataFrame, name: str, intervals: Sequence[Interval]) -> pd.DataFrame:
    limits = pd.DataFrame(interval.columns(name) for interval in intervals)
    return pd.concat([table.drop(columns="note"), limits, table["note"]], axis=1)


def _new_notes(raw: _Look, adjusted: _Look) -> list[str]:
    if raw.basis is None or adjusted.basis is None:
        return []
    return [f"Adjusted test: {note}" for note in adjusted.basis.notes if note not in raw.basis.notes]


def _probe_notes(probes: CovariateProbes) -> list[str]:
    return [f"No probe was run. {probes.reason}"] if probes.reason else []
