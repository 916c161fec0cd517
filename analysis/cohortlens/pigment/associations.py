"""Regress patients' standardised pigment scores on their attributes (Rajesh et al. 2025)."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.scoring import SCORES
from cohortlens.errors import InputError, NotEstimable
from cohortlens.pigment.covariates import (
    MISSING,
    VARIES,
    Covariate,
    equal_bands,
    patient_levels,
    read_covariate,
    usual_covariates,
    with_order,
)
from cohortlens.pigment.patients import (
    FEWEST_PATIENTS,
    cautions,
    distinct_patients,
    scored_images,
    standardised_scores,
)
from cohortlens.progress import Progress, silent
from cohortlens.stats.correction import holm
from cohortlens.stats.regression import LinearModel, Matrix, compare_models, fit_linear, generalised_vif

MOST_COVARIATES = 15
EVERYONE = "All"


@dataclass(frozen=True)
class Associations:
    """Effects are in standard deviations of RPS; adjusted means are in RPS.

    effects, strata: `group`, `covariate`, `level`, `n_patients`, `estimate`, `low`, `high`, `p`,
        `p_adjusted` and `reason`, for everyone and for each group fitted alone.
    tests: per `covariate`, `df`, `gvif`, `gsif`, and `p`, `p_trend` and `p_interaction`, each also adjusted.
    means: `group`, `covariate`, `level`, `value` (a decile's median), `n_patients`, `mean`, `low`, `high`.
    levels: per scored photograph, indexed by position, its patient's level or decile of each covariate.
    """

    effects: pd.DataFrame
    strata: pd.DataFrame
    tests: pd.DataFrame
    means: pd.DataFrame
    levels: pd.DataFrame
    groups: NDArray[np.str_]
    score_sd: float
    r_squared: float
    n_patients: int
    notes: tuple[str, ...]


def pigment_associations(
    sample: Sample,
    *,
    adjust: Sequence[str] = (),
    reference: str | None = None,
    quintiles: Sequence[str] = (),
    trends: Mapping[str, Sequence[str]] | None = None,
    progress: Progress = silent,
) -> Associations:
    """Fit one model on the attribute compared by and on `adjust`, by default age and sex.

    Numbers named in `quintiles` enter as five levels. `trends` gives the order of an attribute's levels
    for a test of trend; numeric grades and quintiles get that test unasked.
    """
    scored = scored_images(sample)
    images = distinct_patients(scored)
    standardised, scores = standardised_scores(images)
    covariates, notes = _choose(sample, images, adjust, reference, quintiles, trends or {})
    outcome = standardised.to_numpy()
    groups = patient_levels(images["group"], images["person"])
    try:
        model = fit_linear(outcome, _blocks(covariates))
    except NotEstimable as error:
        raise NotEstimable(f"{error}. Adjust for less, or add patients.") from None

    progress("Testing each covariate", 0, 2)
    tests = pd.DataFrame([_test(outcome, covariates, each, model, sample.by) for each in covariates])
    for column in ("p", "p_trend", "p_interaction"):
        tests[f"{column}_adjusted"] = holm(tests[column])
    bands = {
        each.name: equal_bands(each.values, 10) if each.is_number else each.values for each in covariates
    }
    effects = _effects(EVERYONE, covariates, model)
    means = [
        row for each in covariates for row in _means(EVERYONE, scores, covariates, each, bands[each.name])
    ]

    progress("Fitting each group alone", 1, 2)
    strata = []
    others = [each for each in covariates if each.name != sample.by]
    stratified = others and sample.by not in SCORES and len(others) < len(covariates)
    for group in (
        [name for name in groups.cat.categories if name not in (MISSING, VARIES)] if stratified else []
    ):
        member = (groups == group).to_numpy()
        if not member.any():
            continue
        own = [each.among(member) for each in others]
        try:
            strata += _effects(group, own, fit_linear(outcome[member], _blocks(own)))
        except NotEstimable as error:
            strata.append(_Effect(group, "", "", int(member.sum()), reason=str(error)))
        for each in filter(lambda each: each.is_number, own):
            means += _means(group, scores[member], own, each, bands[each.name][member])

    return Associations(
        effects=_effect_table(effects),
        strata=_effect_table(strata),
        tests=tests,
        means=pd.DataFrame(means, columns=list(_Mean.__annotations__)),
        levels=pd.DataFrame(bands).loc[images["person"]].set_axis(images.index),
        groups=np.asarray(groups[images["person"]], np.str_),
        score_sd=float(scores.std()),
        r_squared=model.r_squared,
        n_patients=len(scores),
        notes=(*cautions(sample, scored.dropna(subset="group")), *notes),
    )


@dataclass(frozen=True)
class _Effect:
    group: str
    covariate: str
    level: str
    n_patients: int
    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    reason: str = ""


@dataclass(frozen=True)
class _Test:
    covariate: str
    df: int
    gvif: float
    gsif: float
    p: float
    p_trend: float
    p_interaction: float


@dataclass(frozen=True)
class _Mean:
    group: str
    covariate: str
    level: str
    value: float
    n_patients: int
    mean: float
    low: float
    high: float


def _choose(
    sample: Sample,
    images: pd.DataFrame,
    adjust: Sequence[str],
    reference: str | None,
    quintiles: Sequence[str],
    trends: Mapping[str, Sequence[str]],
) -> tuple[list[Covariate], list[str]]:
    """The covariates that vary among these patients, and notes on the others."""
    attribute = sample.pool.attribute
    banded = [attribute(name) for name in quintiles]
    orders = {attribute(name): order for name, order in trends.items()}
    asked = [*map(attribute, adjust), *banded, *orders]
    if set(asked) & set(SCORES):
        raise InputError("The score cannot be regressed on itself. Adjust for other attributes.")
    if reference is not None and reference not in sample.levels():
        raise InputError(
            f"There is no group {reference!r} by {sample.by}. Choose from: {', '.join(sample.levels())}."
        )
    usual = [] if adjust else usual_covariates(sample)
    names = [name for name in dict.fromkeys([sample.by, *usual, *asked]) if name not in SCORES]
    if len(names) > MOST_COVARIATES:
        raise InputError(f"A model takes at most {MOST_COVARIATES} covariates, and {len(names)} are chosen.")

    covariates, notes = [], []
    for name in names:
        covariate = read_covariate(
            sample, name, images, quintiles=name in banded, reference=reference if name == sample.by else None
        )
        if covariate.columns().empty:
            notes.append(f"{name} is left out of the model: it is the same for every patient here.")
        else:
            covariates.append(with_order(covariate, orders[name]) if name in orders else covariate)
    if not covariates:
        raise NotEstimable("No chosen attribute differs between these patients. Choose others to adjust for.")
    return covariates, notes


def _blocks(covariates: Sequence[Covariate], *, without: Covariate | None = None) -> list[Matrix]:
    return [each.columns().to_numpy() for each in covariates if each is not without]


def _effects(group: str, covariates: Sequence[Covariate], model: LinearModel) -> list[_Effect]:
    effects, start = [], 0
    for covariate in covariates:
        columns, values = list(covariate.columns()), covariate.values
        counts = values.value_counts(sort=False).to_dict()
        if covariate.is_number:
            counts = {level: int((values.isna() == (level == MISSING)).sum()) for level in columns}
        for level, count in counts.items() if columns else ():
            row = (group, covariate.name, level, count)
            if level not in columns:
                effects.append(_Effect(*row, estimate=0.0, reason="reference"))
            elif min(count, counts.get(covariate.reference, count)) < FEWEST_PATIENTS:
                effects.append(_Effect(*row, reason=f"fewer than {FEWEST_PATIENTS} patients to compare"))
            else:
                effect, p = model.coefficient(start + columns.index(level))
                reason = "cannot be told apart from another covariate" if math.isnan(p) else ""
                effects.append(_Effect(*row, effect.value, effect.low, effect.high, p, reason))
        start += len(columns)
    return effects


def _effect_table(effects: Sequence[_Effect]) -> pd.DataFrame:
    table = pd.DataFrame(effects, columns=list(_Effect.__annotations__))
    table.insert(table.columns.get_loc("p") + 1, "p_adjusted", holm(table["p"]))
    return table


def _test(
    outcome: Matrix, covariates: Sequence[Covariate], covariate: Covariate, model: LinearModel, by: str
) -> _Test:
    """The covariate's F test, collinearity, linear trend, and interaction with the attribute compared by."""
    block, others = covariate.columns().to_numpy(), _blocks(covariates, without=covariate)
    gvif = generalised_vif(block, others)
    p_trend = p_interaction = math.nan
    if covariate.ranks is not None:
        p_trend = fit_linear(outcome, [covariate.trend_columns(), *others]).coefficient(0)[1]
    compared = next((each for each in covariates if each.name == by and each is not covariate), None)
    if compared is not None:
        # Whether a value is missing is no effect to compare between groups.
        first, second = (
            each.columns().drop(columns=[MISSING, VARIES], errors="ignore") for each in (compared, covariate)
        )
        products = [first.to_numpy() * second[[level]].to_numpy() for level in second]
        with contextlib.suppress(NotEstimable):
            p_interaction = compare_models(model, fit_linear(outcome, [block, *others, *products])).p
    test = compare_models(fit_linear(outcome, others), model)
    gsif = gvif ** (0.5 / block.shape[1])
    return _Test(covariate.name, test.df, gvif, gsif, test.p, p_trend, p_interaction)


def _means(
    group: str, scores: pd.Series, covariates: Sequence[Covariate], covariate: Covariate, bands: pd.Series
) -> list[_Mean]:
    """The mean score in each band, had its patients the same mix of the other covariates as everyone."""
    known = bands.notna().to_numpy()
    indicators = pd.get_dummies(bands[known].cat.remove_unused_categories(), dtype=float)
    others = [block[known] for block in _blocks(covariates, without=covariate)]
    try:
        model = fit_linear(scores.to_numpy()[known], [indicators.to_numpy(), *others])
    except NotEstimable:
        return []
    mix = [block.mean(axis=0) for block in others]
    means = []
    for level, weights in zip(indicators, np.eye(indicators.shape[1]), strict=True):
        member = bands == level
        mean, _ = model.estimate(np.concatenate([[1], weights, *mix]))
        value = float(covariate.values[member].median()) if covariate.is_number else math.nan
        ends = (mean.value, mean.low, mean.high) if member.sum() >= FEWEST_PATIENTS else (math.nan,) * 3
        means.append(_Mean(group, covariate.name, level, value, int(member.sum()), *ends))
    return means
