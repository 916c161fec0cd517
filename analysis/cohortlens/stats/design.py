"""Who is in which group, what is adjusted for, and who may trade places in a permutation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln

from cohortlens.errors import NotEstimable

NUMERIC_STRATA = 10
MAX_COVARIATE_COLUMNS = 200


@dataclass(frozen=True)
class Design:
    """The groups to compare and the covariates to hold fixed, one row per patient."""

    groups: NDArray[np.int16]
    """Codes from 0, all of them in use."""
    basis: NDArray[np.float64]
    """(patients, q) orthonormal columns that span the intercept and the covariates."""
    strata: NDArray[np.intp]
    """Equal for patients with the same covariates, numbers being taken in deciles."""

    @property
    def sizes(self) -> NDArray[np.intp]:
        """Patients in each group."""
        return np.bincount(self.groups)


@dataclass(frozen=True)
class Overlap:
    """How much room the strata leave for shuffling the groups."""

    comparable: NDArray[np.intp]
    """Per group, the patients who share their stratum with someone of another group."""
    log_arrangements: float
    """Natural log of the number of distinct ways to deal the labels."""


def make_design(groups: ArrayLike, covariates: pd.DataFrame | None = None) -> Design:
    """Build a design from group labels and complete covariates.

    Numeric covariates enter the model as straight lines, the others as factors.
    """
    names, codes = np.unique(np.asarray(groups), return_inverse=True)
    if len(names) < 2:
        raise NotEstimable("There is only one group, so there is nothing to compare.")
    columns = [np.ones((len(codes), 1))]
    strata = np.zeros(len(codes), dtype=np.intp)
    for _, covariate in () if covariates is None else covariates.items():
        levels = stratify(covariate)
        strata = pd.factorize(strata * (levels.max() + 1) + levels)[0]
        columns.append(_model_columns(covariate, levels))
    left, singular, _ = np.linalg.svd(np.hstack(columns), full_matrices=False)
    return Design(codes.astype(np.int16), left[:, singular > singular[0] * 1e-9], strata)


def stratify(covariate: pd.Series) -> NDArray[np.intp]:
    """Code a covariate by its values, or by deciles when it is a number with more than ten."""
    if pd.api.types.is_numeric_dtype(covariate) and covariate.nunique() > NUMERIC_STRATA:
        values = covariate.to_numpy(dtype=np.float64)
        cuts = np.unique(np.quantile(values, np.linspace(0, 1, NUMERIC_STRATA + 1)[1:-1]))
        # Left plus right gives a value that fills whole deciles, as one kVp often does,
        # a stratum of its own instead of one shared with its neighbours.
        crowded = cuts[[np.mean(values == cut) >= 1 / NUMERIC_STRATA for cut in cuts]]
        return np.asarray(np.searchsorted(cuts, values) + np.searchsorted(crowded, values, side="right"))
    return np.asarray(pd.factorize(covariate)[0])


def overlap(design: Design) -> Overlap:
    """Measure how far the groups meet within strata."""
    table = np.zeros((design.strata.max() + 1, len(design.sizes)), dtype=np.intp)
    np.add.at(table, (design.strata, design.groups), 1)
    mixed = table[(table > 0).sum(axis=1) > 1]
    log_arrangements = gammaln(mixed.sum(axis=1) + 1).sum() - gammaln(mixed + 1).sum()
    return Overlap(mixed.sum(axis=0), float(log_arrangements))


def _model_columns(covariate: pd.Series, levels: NDArray[np.intp]) -> NDArray[np.float64]:
    if pd.api.types.is_numeric_dtype(covariate):
        values = covariate.to_numpy(dtype=np.float64)
        return np.asarray((values - values.mean()) / (values.std() or 1.0))[:, None]
    if levels.max() >= MAX_COVARIATE_COLUMNS:
        raise NotEstimable(
            f"{covariate.name} has {levels.max() + 1:,} different values, too many to adjust for "
            f"(the limit is {MAX_COVARIATE_COLUMNS})."
        )
    return np.asarray(levels[:, None] == np.arange(1, levels.max() + 1), dtype=np.float64)
