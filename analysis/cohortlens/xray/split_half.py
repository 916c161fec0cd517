"""A check of the method: random halves of one group should not differ."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError, NotEstimable
from cohortlens.progress import Progress, silent
from cohortlens.stats.correction import holm, permutations_for
from cohortlens.stats.permutation import PERMUTATIONS
from cohortlens.xray.comparison import FEWEST_IN_GROUP, Comparison, check_permutations, compare
from cohortlens.xray.manova import family_table, step, try_test

MOST_REPEATS = 100


@dataclass(frozen=True)
class SplitHalfResult:
    """`table` has group, repeat, the fields of `ManovaTest`, p_adjusted, and p_f_adjusted for `p_f`."""

    table: pd.DataFrame
    by: str
    n_patients: int


def split_half(
    sample: Sample,
    *,
    repeats: int = 5,
    bins: int | None = None,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    progress: Progress = silent,
) -> SplitHalfResult:
    """Split each group's patients in half at random, several times, and run MANOVA on the halves."""
    check_permutations(permutations)
    if not 1 <= repeats <= MOST_REPEATS:
        raise InputError(f"Use between 1 and {MOST_REPEATS} repeats, not {repeats:,}.")
    groups = sample.groups()
    patients = sample.first_of_each_patient(groups.notna().to_numpy())
    if not len(patients):
        raise NotEstimable(f"No image that passes the filters has a value of {sample.by}.")
    labels = [(name, repeat) for name in groups.cat.categories for repeat in range(1, repeats + 1)]
    permutations = permutations_for(len(labels), at_least=permutations)
    rng = np.random.default_rng(seed)
    tests = [
        try_test(
            partial(_halves, sample.subset(patients[groups.iloc[patients] == name]), rng),
            bins=bins,
            permutations=permutations,
            seed=seed,
            progress=step(progress, "Testing random halves", done, len(labels)),
        )
        for done, (name, _) in enumerate(labels)
    ]
    table = family_table(pd.DataFrame(labels, columns=["group", "repeat"]), tests)
    table.insert(table.columns.get_loc("p_f") + 1, "p_f_adjusted", holm(table["p_f"]))
    return SplitHalfResult(table, sample.by, len(patients))


def _halves(group: Sample, rng: np.random.Generator) -> Comparison:
    if len(group) < 2 * FEWEST_IN_GROUP:
        raise NotEstimable(f"Two halves need {2 * FEWEST_IN_GROUP} patients, and there are {len(group)}.")
    halves = pd.Categorical.from_codes(rng.permutation(len(group)) % 2, ["first", "second"])
    return compare(replace(group, by="half"), groups=pd.Series(halves))
