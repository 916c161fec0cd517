"""Turn the stored colours of fundus cohorts into retinal pigment scores, all on one scale."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from cohortlens.cohorts.scales import QUINTILES, Scale, fit_scale, open_scale
from cohortlens.cohorts.store import Cohort
from cohortlens.errors import NotEstimable
from cohortlens.imaging.fundus.gate import rejection_reasons

LAB = ["lab_l", "lab_a", "lab_b"]

SCORES = ("rps", "rps_quintile")
"""The attributes that come from the photographs, not from the user's tables."""

UNFITTED = Scale(
    name="none: too few photographs to fit one",
    centre=(0.0, 0.0),
    axis=(-math.sqrt(0.5), -math.sqrt(0.5)),
    cuts=(0.0, 0.0, 0.0, 0.0),
    variance_share=0.0,
    fitted_on="nothing",
    n_images=0,
)
"""Stands in when no scale can be fitted. It scores nothing."""


@dataclass(frozen=True, eq=False)
class Scores:
    """Per cohort and aligned with its rows: `rps`, `rps_quintile`, `gradable` and `quality_reason`.

    A photograph that the quality gate rejects has no score.
    """

    scale: Scale
    tables: tuple[pd.DataFrame, ...]


def score_eyes(cohorts: Sequence[Cohort], *, scale: str | None = None, strictness: float = 1.0) -> Scores:
    """Score fundus cohorts on the saved scale of this name, or else on the first cohort's own."""
    chosen = choose_scale(cohorts, scale)
    return Scores(chosen, tuple(_score(cohort, chosen, strictness) for cohort in cohorts))


def choose_scale(cohorts: Sequence[Cohort], name: str | None) -> Scale:
    """The saved scale of this name, or else one fitted on the first cohort that allows it.

    That fit takes the whole cohort at the usual strictness, so neither a filter nor the gate moves a score.
    """
    return open_scale(name) if name else _own_scale(tuple(cohorts))


@lru_cache(maxsize=4)
def _own_scale(cohorts: tuple[Cohort, ...]) -> Scale:
    for strictness, kept in ((1.0, "gradable"), (0.0, "measured")):
        for cohort in cohorts:
            colours = _colours(cohort)[rejection_reasons(cohort.measurements, strictness=strictness).isna()]
            colours = colours[["lab_a", "lab_b"]].dropna()
            with contextlib.suppress(NotEstimable):
                return fit_scale(
                    colours["lab_a"],
                    colours["lab_b"],
                    name=f"fitted on {cohort.name}",
                    fitted_on=f"{kept} photographs of {cohort.name}",
                )
    return UNFITTED


def _colours(cohort: Cohort) -> pd.DataFrame:
    return cohort.measurements.reindex(columns=LAB).where(cohort.rows["status"] == "ok", axis=0)


def _score(cohort: Cohort, scale: Scale, strictness: float) -> pd.DataFrame:
    colours = _colours(cohort)
    scores = scale.score(colours["lab_a"], colours["lab_b"])
    reasons = rejection_reasons(cohort.measurements, strictness=strictness)
    gradable = np.isfinite(scores) & reasons.isna().to_numpy()
    scores = np.where(gradable & (scale is not UNFITTED), scores, np.nan)
    return pd.DataFrame(
        {
            "rps": scores,
            "rps_quintile": pd.Categorical.from_codes(scale.quintile(scores), QUINTILES),
            "gradable": gradable,
            "quality_reason": reasons,
        }
    )
