"""Decide from a photograph's stored quality measures whether it is scored."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cohortlens.errors import InputError

MOST_STRICT = 2.0


@dataclass(frozen=True)
class Rule:
    """A photograph fails when `measure` is past its limit, on the side away from `lenient`.

    The limit is `usual` at strictness 1 and `lenient` at 0, where nothing fails.
    """

    reason: str
    measure: str
    label: str
    usual: float
    lenient: float
    style: str = ".0%"

    @property
    def is_minimum(self) -> bool:
        return self.usual > self.lenient

    def limit(self, strictness: float) -> float:
        if self.is_minimum:
            return self.lenient + (self.usual - self.lenient) * strictness**0.5
        return self.lenient * (self.usual / self.lenient) ** strictness

    def fails(self, values: pd.Series, strictness: float) -> pd.Series:
        """A measure that is missing, as in an imported table of colours, fails no rule."""
        limit = self.limit(strictness)
        return values < limit if self.is_minimum else values > limit


RULES = (
    Rule("Underexposed", "black_share", "Black part of the field", 0.3, 1.0),
    Rule("Overexposed", "clipped_share", "Burnt-out part of the field", 0.5, 1.0),
    Rule("Not a colour fundus photograph", "fundus_hue_share", "Part redder than blue", 0.2, 0.0),
    Rule("Not a colour fundus photograph", "roughness", "Roughness between vessels", 0.08, 1.0, ".3f"),
    Rule("Blurred or hazy", "vessel_visibility", "Vessel visibility", 0.3, 0.0, ".2f"),
    Rule("Partly obscured", "vessel_reach", "Part of the field near a visible vessel", 0.6, 0.0),
    Rule("Blurred or hazy", "sharpness", "Sharpness of vessel edges", 1.4, 1.0, ".2f"),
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
        f"(at {'least' if rule.is_minimum else 'most'} {rule.limit(strictness):{rule.style}})"
        for rule in RULES
        if strictness and rule.measure in measures and rule.fails(measures[rule.measure], strictness)
    )
