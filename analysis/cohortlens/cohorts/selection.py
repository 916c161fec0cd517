"""Which images an analysis looks at, and how it groups them."""

import math
from dataclasses import dataclass

from cohortlens.errors import InputError

MISSING = "(missing)"
"""The filter value that keeps the images whose attribute is not known."""

ANY = "*"
"""The filter value that keeps everything. `view=*` lifts the default limit to frontal views."""


@dataclass(frozen=True)
class Selection:
    """Cohorts, filters and the attribute to compare by.

    `where` holds conditions as `ATTR=VALUE` or `ATTR=LOW..HIGH` (both ends included, either optional):
    OR within an attribute, AND across attributes. `bands` are the cut points for a numeric `by`.
    `shared_patients` says that equal ids in different cohorts are the same person. `scale` names a saved
    pigment scale (by default one is fitted on the first fundus cohort), and `strictness` scales the
    quality gate of fundus photographs.
    """

    cohorts: tuple[str, ...]
    by: str | None = None
    where: tuple[str, ...] = ()
    bands: tuple[float, ...] = ()
    shared_patients: bool = False
    scale: str | None = None
    strictness: float = 1.0

    def __post_init__(self) -> None:
        for name in ("cohorts", "where", "bands"):  # A script may give a list, or one name alone.
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        for condition in self.where:
            if "=" not in condition:
                raise InputError(f"Cannot read the filter {condition!r}. Write ATTR=VALUE or ATTR=LOW..HIGH.")


def parse_range(text: str) -> tuple[float, float]:
    """Read `LOW..HIGH`, with either end left open, or a single number."""
    low, dots, high = text.partition("..")
    try:
        ends = float(low or -math.inf), float((high if dots else low) or math.inf)
    except ValueError:
        raise InputError(f"Cannot read {text!r} as a number or a range such as 40..60.") from None
    if not ends[0] <= ends[1]:
        raise InputError(f"The range {text!r} ends before it starts.")
    return ends
