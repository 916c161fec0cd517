"""Do whole histograms differ between the groups? MANOVA, plain and class-balanced, per cohort and pooled."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError, NotEstimable
from cohortlens.progress import Progress, silent
from cohortlens.stats.correction import ALPHA, holm, permutations_for
from cohortlens.stats.linear import Fit
from cohortlens.stats.manova import pillai_p_value, pillai_test, whitener
from cohortlens.stats.permutation import PERMUTATIONS
from cohortlens.xray.comparison import (
    ALL_IMAGES_NOTE,
    Basis,
    Comparison,
    check_permutations,
    compare,
    with_groups_of,
    with_tie_notes,
)

MERGE_UNDER_PATIENTS = 1000
PATIENTS_PER_BIN = 8

PLAIN, BALANCED, ALL_IMAGES = "One image per patient", "Class-balanced", "All images, as in the paper"
POOLED = "All cohorts"


@dataclass(frozen=True)
class ManovaTest:
    """One test. If it could not be run, its numbers are missing and `note` says why."""

    n_patients: int | None = None
    n_images: int | None = None
    bins: int | None = None
    pillai: float = math.nan
    f: float = math.nan
    df_num: int | None = None
    df_den: int | None = None
    p_f: float = math.nan
    p: float = math.nan
    effect_size: float = math.nan
    note: str = ""


@dataclass(frozen=True)
class ManovaResult:
    """`table` has cohort, test, the fields of `ManovaTest` and p_adjusted. Its first row is the main test."""

    table: pd.DataFrame
    permutations: int
    basis: Basis


def manova(
    sample: Sample,
    *,
    adjust: Sequence[str] = (),
    bins: int | None = None,
    all_images: bool = False,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    progress: Progress = silent,
) -> ManovaResult:
    """Test the histograms as a whole, then again with equal groups and within each cohort.

    `all_images` adds, for comparison only, the paper's test of every image by the F distribution.
    """
    check_permutations(permutations)
    main = compare(sample, adjust=adjust)
    scopes = _scopes(sample)
    permutations = permutations_for(2 * len(scopes), at_least=permutations)
    ways: dict[str, Callable[[Sample], Comparison]] = {
        PLAIN: partial(compare, adjust=adjust),
        BALANCED: lambda scope: _balanced(compare(scope, adjust=adjust), seed),
    }
    if all_images:
        ways[ALL_IMAGES] = partial(compare, adjust=adjust, all_images=True)

    labels = [(scope, way) for scope in scopes for way in ways]
    stage = "Permuting patients"
    tests = [
        run_test(
            main,
            bins=bins,
            permutations=permutations,
            seed=seed,
            progress=step(progress, stage, 0, len(labels)),
        )
    ]
    for done, (scope, way) in enumerate(labels[1:], start=1):
        tests.append(
            try_test(
                partial(ways[way], scopes[scope]),
                bins=bins,
                permutations=0 if way == ALL_IMAGES else permutations,
                seed=seed,
                progress=step(progress, stage, done, len(labels)),
            )
        )
    basis = with_tie_notes(main.basis, sample, seed=seed)
    if all_images:
        basis = replace(basis, notes=(*basis.notes, ALL_IMAGES_NOTE))
    return ManovaResult(
        family_table(pd.DataFrame(labels, columns=["cohort", "test"]), tests), permutations, basis
    )


def default_bins(patients: int) -> int:
    """All 255 values from 1,000 patients up; under that, few enough bins for the test to keep its power."""
    return 255 if patients >= MERGE_UNDER_PATIENTS else max(patients // PATIENTS_PER_BIN, 2)


def run_test(
    comparison: Comparison,
    *,
    fit: Fit | None = None,
    bins: int | None = None,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    progress: Progress = silent,
) -> ManovaTest:
    """One MANOVA, on `fit` if that is at hand. With no permutations it has no `p`."""
    if bins is not None and not 2 <= bins <= 255:
        raise InputError(f"Use between 2 and 255 bins, not {bins}.")
    basis, fit = comparison.basis, fit or comparison.fit()
    bins = bins or default_bins(basis.n_images)
    whiten = whitener(fit, bins=bins)
    test = pillai_test(fit, whiten)
    p = math.nan
    if permutations:
        p = pillai_p_value(fit, whiten, permutations=permutations, seed=seed, progress=progress)
    note = "Too few patients to tell." if basis.too_few and not p <= ALPHA else ""
    return ManovaTest(basis.n_patients, basis.n_images, bins, **asdict(test), p=p, note=note)


def try_test(
    prepare: Callable[[], Comparison],
    *,
    bins: int | None = None,
    permutations: int,
    seed: int,
    progress: Progress = silent,
) -> ManovaTest:
    """One test of a family: if it cannot be run, it stays in the family with the reason."""
    try:
        return run_test(prepare(), bins=bins, permutations=permutations, seed=seed, progress=progress)
    except NotEstimable as error:
        return ManovaTest(note=str(error))


def family_table(labels: pd.DataFrame, tests: Sequence[ManovaTest]) -> pd.DataFrame:
    """Lay tests out beside their labels, with their p-values corrected together."""
    table = pd.DataFrame(map(asdict, tests))
    table = table.astype(dict.fromkeys(["n_patients", "n_images", "bins", "df_num", "df_den"], "Int64"))
    table.insert(table.columns.get_loc("p") + 1, "p_adjusted", holm(table["p"]))
    return pd.concat([labels, table], axis=1)


def step(progress: Progress, stage: str, index: int, steps: int) -> Progress:
    """Report the progress of one of several equal steps as part of the whole."""
    return lambda _, done, total: progress(stage, 100 * index + 100 * done // max(total, 1), 100 * steps)


def _scopes(sample: Sample) -> dict[str, Sample]:
    cohorts = sample.groups("cohort")
    names = list(cohorts.cat.categories)
    if len(names) == 1:
        return {names[0]: sample}
    within = {name: sample.subset(np.flatnonzero(cohorts == name)) for name in names if sample.by != "cohort"}
    return {POOLED: sample, **within}


def _balanced(comparison: Comparison, seed: int) -> Comparison:
    """Draw from every group as many patients as the smallest has."""
    return with_groups_of(comparison, comparison.design.sizes.min(), seed=seed)
