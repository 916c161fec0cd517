"""Which groups differ from which? One MANOVA for each pair, corrected together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError, NotEstimable
from cohortlens.progress import Progress, silent
from cohortlens.stats.correction import permutations_for
from cohortlens.stats.linear import Fit
from cohortlens.stats.permutation import PERMUTATIONS
from cohortlens.xray.anova import strongest_ranges
from cohortlens.xray.comparison import Basis, Comparison, check_permutations, compare, with_tie_notes
from cohortlens.xray.manova import ManovaTest, family_table, run_test, step
from cohortlens.xray.ppi import gray_columns

MOST_GROUPS_FOR_ALL_PAIRS = 8


@dataclass(frozen=True)
class ContrastsResult:
    """`table` has group, versus, the fields of `ManovaTest`, p_adjusted and the pair's most telling range.

    That range is gray_low to gray_high; `difference` is the percentage points of pixels in it, group minus
    versus, and `cohens_d` is that difference in standard deviations within the groups.
    """

    table: pd.DataFrame
    permutations: int
    basis: Basis


def contrasts(
    sample: Sample,
    *,
    adjust: Sequence[str] = (),
    reference: str | None = None,
    bins: int | None = None,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    progress: Progress = silent,
) -> ContrastsResult:
    """Compare every pair of groups, or each with `reference`. Past eight groups, that is the largest."""
    check_permutations(permutations)
    whole = compare(sample, adjust=adjust)
    pairs = _pairs(whole.basis, reference)
    permutations = permutations_for(len(pairs), at_least=permutations)
    groups = sample.groups().iloc[whole.positions]
    tests, ranges = [], []
    for done, pair in enumerate(pairs):
        try:
            comparison = compare(sample.subset(whole.positions[groups.isin(pair)]), adjust=adjust)
            fit = comparison.fit()
            report = step(progress, "Permuting patients", done, len(pairs))
            test = run_test(
                comparison, fit=fit, bins=bins, permutations=permutations, seed=seed, progress=report
            )
            ranges.append(_telling_range(comparison, fit, pair[0]))
        except NotEstimable as error:
            test = ManovaTest(note=str(error))
            ranges.append((None, None, np.nan, np.nan))
        tests.append(test)
    table = family_table(pd.DataFrame(pairs, columns=["group", "versus"]), tests)
    where = pd.DataFrame(ranges, columns=["gray_low", "gray_high", "difference", "cohens_d"])
    where = where.astype({"gray_low": "Int64", "gray_high": "Int64"})
    table = pd.concat([table.drop(columns="note"), where, table["note"]], axis=1)
    return ContrastsResult(table, permutations, with_tie_notes(whole.basis, sample, seed=seed))


def _pairs(basis: Basis, reference: str | None) -> list[tuple[str, str]]:
    names = [group.name for group in basis.groups]
    if reference is None and len(names) <= MOST_GROUPS_FOR_ALL_PAIRS:
        return [(second, first) for first, second in combinations(names, 2)]
    reference = reference or max(basis.groups, key=lambda group: group.n_patients).name
    if reference not in names:
        raise InputError(f"{reference!r} is not a group of {basis.by}. Choose from: {', '.join(names)}.")
    return [(name, reference) for name in names if name != reference]


def _telling_range(
    comparison: Comparison, fit: Fit, group: str
) -> tuple[int | None, int | None, float, float]:
    found = strongest_ranges(fit, comparison.basis.tested)[0]
    columns = gray_columns(found.low, found.high)
    within = fit.residuals.cross_product[columns, columns].sum() - (fit.contrasts[:, columns].sum() ** 2)
    difference = found.difference if found.higher == group else -found.difference
    spread = np.sqrt(max(within, 0) / fit.df_error)
    return found.low, found.high, difference, difference / spread if spread else np.nan
