"""A phenome-wide association study: each diagnosis regressed on the pigment score."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.genetics.diagnoses import Diagnosis, read_diagnoses
from cohortlens.genetics.people import People, identified_people
from cohortlens.genetics.summary import log_p_of
from cohortlens.progress import Progress, silent
from cohortlens.stats.bootstrap import Z_95

NOT_CONVERGED = "the model did not converge"


@dataclass(frozen=True)
class Phewas:
    """`table` has a row for every diagnosis; odds ratios are per standard deviation of RPS.

    `n_tests` counts those with enough cases and controls, which is what Bonferroni's correction uses.
    `cases` holds, for each row that was fitted, the position of one photograph of each case.
    """

    table: pd.DataFrame
    n_tests: int
    min_cases: int
    covariates: tuple[str, ...]
    cases: tuple[NDArray[np.intp], ...]
    n_patients: int
    n_images: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Row:
    diagnosis: str
    n_cases: int
    n_controls: int
    beta: float = math.nan
    se: float = math.nan
    reason: str = ""


def phewas(
    sample: Sample,
    diagnoses: Path,
    *,
    adjust: Sequence[str] = (),
    min_cases: int = 200,
    progress: Progress = silent,
) -> Phewas:
    """Fit a logistic regression for each diagnosis, adjusted for `adjust`: by default age and sex."""
    people = identified_people(sample, adjust)
    found, notes = read_diagnoses(diagnoses, people.ids)
    design = np.column_stack([np.ones(len(people.ids)), *(each.columns() for each in people.covariates)])
    rows = []
    for done, diagnosis in enumerate(found):
        progress("Fitting diagnoses", done, len(found))
        rows.append(_fit(diagnosis, people, design, min_cases))

    table = pd.DataFrame(rows)
    n_tests = int(table["reason"].isin(["", NOT_CONVERGED]).sum())
    beta, se = table["beta"], table["se"]
    log_p = log_p_of(beta / se)
    table = table.drop(columns="reason").assign(
        odds_ratio=np.exp(beta),
        low=np.exp(beta - Z_95 * se),
        high=np.exp(beta + Z_95 * se),
        p=10**-log_p,
        p_adjusted=(n_tests * 10**-log_p).clip(upper=1),
        minus_log10_p=log_p,
        reason=table["reason"],
    )
    photographs = people.images.index.to_series().groupby(people.images["person"]).first().to_numpy(np.intp)
    return Phewas(
        table=table,
        n_tests=n_tests,
        min_cases=min_cases,
        covariates=tuple(each.name for each in people.covariates),
        cases=tuple(photographs[each.cases] for each, row in zip(found, rows, strict=True) if not row.reason),
        n_patients=len(people.ids),
        n_images=len(people.images),
        notes=(*people.notes, *notes),
    )


def _fit(diagnosis: Diagnosis, people: People, design: NDArray[np.float64], min_cases: int) -> _Row:
    from statsmodels.discrete.discrete_model import Logit

    ill, known = np.zeros(len(design), bool), np.ones(len(design), bool)
    ill[diagnosis.cases], known[diagnosis.unknown] = True, False
    too_few = f"fewer than {min_cases} cases or controls"
    if len(diagnosis.cases) < min_cases:
        return _Row(diagnosis.name, len(diagnosis.cases), int((known & ~ill).sum()), reason=too_few)
    # A level with no cases, as one sex is for some diagnoses, says nothing about the score, and its own
    # coefficient would run to infinity. The same holds for a level with no controls.
    for covariate in people.covariates:
        levels = (covariate.values.isna() if covariate.is_number else covariate.values.cat.codes).to_numpy()
        known &= np.isin(levels, np.intersect1d(levels[known & ill], levels[known & ~ill]))
    counts = diagnosis.name, int((known & ill).sum()), int((known & ~ill).sum())
    if min(counts[1:]) < min_cases:
        return _Row(*counts, reason=too_few)

    basis, spreads, _ = np.linalg.svd(design[known], full_matrices=False)
    covariates = basis[:, spreads > 1e-9 * spreads[0]] * math.sqrt(known.sum())
    try:
        with warnings.catch_warnings(action="ignore"):
            fit = Logit(ill[known], np.column_stack([people.scores[known], covariates])).fit(disp=False)
            beta, se = float(fit.params[0]), float(fit.bse[0])
    except np.linalg.LinAlgError:
        return _Row(*counts, reason=NOT_CONVERGED)
    converged = fit.mle_retvals["converged"] and 0 < se < 100
    return _Row(*counts, beta, se) if converged else _Row(*counts, reason=NOT_CONVERGED)
