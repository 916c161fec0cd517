"""Decide from a photograph's stored quality measures whether it is scored."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from cohortlens.errors import InputError

MOST_STRICT = 2.0


@dataclass(frozen=True)
class Rule:
    """A photograph fails when `measure` is past its limit.

    `limits` hold just above strictness 0, at 1 and at 2, with straight lines between. At 0 nothing fails.
    """

    reason: str
    measure: str
    label: str
    bound: Literal["at least", "at most"]
    limits: tuple[float, float, float]
    style: str = ".0%"

    def limit(self, strictness: float) -> float:
        return float(np.interp(strictness, (0, 1, MOST_STRICT), self.limits))

    def fails(self, values: pd.Series, strictness: float) -> pd.Series:
        """A measure that is missing, as in an imported table of colours, fails no rule."""
        limit = self.limit(strictness)
        return values < limit if self.bound == "at least" else values > limit


_NO_FUNDUS = "Not a colour fundus photograph"
_BLURRED = "Blurred or hazy"

RULES = (
    Rule("Underexposed", "black_share", "Black part of the field", "at most", (0.9, 0.4, 0.1)),
    Rule(_NO_FUNDUS, "fundus_hue_share", "Part redder than blue", "at least", (0.05, 0.2, 0.2)),
    Rule("Overexposed", "clipped_share", "Burnt-out part of the field", "at most", (1.0, 0.5, 0.2)),
    Rule(_NO_FUNDUS, "roughness", "Roughness", "at most", (5.0, 3.6, 3.6), ".2f"),
    Rule(_NO_FUNDUS, "rimless_roughness", "Roughness with no round rim", "at most", (3.6, 2.7, 2.7), ".2f"),
    Rule(_BLURRED, "vessel_visibility", "Vessel visibility", "at least", (0.0, 0.3, 0.8), ".2f"),
    Rule(_BLURRED, "sharpness", "Sharpness of vessel edges", "at least", (1.1, 1.45, 1.95), ".2f"),
    Rule("Partly obscured", "vessel_reach", "Part near a visible vessel", "at least", (0.2, 0.72, 0.92)),
)
"""The first rule that fails gives the reason, so causes come before their symptoms."""

REASONS = tuple(dict.fromkeys(rule.reason for rule in RULES))


def rejection_reasons(measurements: pd.DataFrame, *, strictness: float = 1.0) -> pd.Series:
    """Why each photograph is rejected, as a category of `REASONS`; missing where it is gradable."""
    if not 0 <= strictness <= MOST_STRICT:
        raise InputError(f"Strictness runs from 0 (keep all) to {MOST_STRICT:g}; {strictness:g} is outside.")
    codes = np.full(len(measurements), -1)
    for rule in reversed(RULES):
        if strictness and rule.measure in measurements:
            codes[rule.fails(measurements[rule.measure], strictness)] = REASONS.index(rule.reason)
    return pd.Series(pd.Categorical.from_codes(codes, REASONS), index=measurements.index)


def failed_checks(measures: pd.Series, *, strictness: float = 1.0) -> tuple[str, ...]:
    """Each rule that one photograph fails, with its measure and its limit."""
    return tuple(
        f"{rule.label}: {measures[rule.measure]:{rule.style}} "
        f"({rule.bound} {rule.limit(strictness):{rule.style}})"
        for rule in RULES
        if strictness and rule.measure in measures and rule.fails(measures[rule.measure], strictness)
    )
