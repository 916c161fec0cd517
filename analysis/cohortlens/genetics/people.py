"""One row per patient, by the id that diagnoses and genotypes know them under."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.scoring import SCORES
from cohortlens.errors import InputError, NotEstimable
from cohortlens.pigment.covariates import (
    USUAL_COVARIATES,
    Covariate,
    read_covariate,
    usual_covariates,
)
from cohortlens.pigment.patients import distinct_patients, scored_images, standardised_scores


@dataclass(frozen=True, eq=False)
class People:
    """`ids`, `scores` (standardised RPS) and the covariates' values share one index."""

    ids: pd.Series
    scores: pd.Series
    covariates: tuple[Covariate, ...]
    images: pd.DataFrame
    notes: tuple[str, ...]


def identified_people(sample: Sample, adjust: Sequence[str]) -> People:
    """The scored patients who have an id, with the covariates in `adjust`: by default age and sex."""
    scored = scored_images(sample)
    named = scored[sample.rows["patient"][scored.index].notna()]
    if named.empty:
        raise NotEstimable("These photographs have no patient ids, so nothing can be linked to them.")
    images = distinct_patients(named)
    ids = sample.rows["patient"][images.index].groupby(images["person"]).first()
    if ids.duplicated().any():
        raise InputError(
            f"Two cohorts both have a patient {ids[ids.duplicated()].iloc[0]!r}. Choose one cohort, or say "
            "that the cohorts share patient ids."
        )
    names = [sample.pool.attribute(name) for name in adjust] or usual_covariates(sample)
    if set(names) & set(SCORES):
        raise InputError("The score cannot be adjusted for itself. Choose other covariates.")
    covariates = [read_covariate(sample, name, images) for name in dict.fromkeys(names)]
    notes = []
    if left_out := sample.n_patients - len(ids):
        notes.append(
            f"{left_out:,} patients are left out: they have no score or no id, or repeat another's files."
        )
    if not adjust and (absent := [name for name in USUAL_COVARIATES if name not in names]):
        notes.append(f"Nothing is adjusted for {' or '.join(absent)}, which a cohort does not record.")
    varying = tuple(each for each in covariates if not each.columns().empty)
    return People(ids, standardised_scores(images)[0], varying, images, tuple(notes))
