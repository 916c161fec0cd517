"""One line of the findings."""

from dataclasses import dataclass
from typing import Literal, get_args

SCAN_ALPHA = 0.01
"""The chance of any false finding in one family of tests. It is strict because the scan runs unasked."""

PEOPLE = frozenset({"race", "ethnicity", "group", "sex", "gender", "age", "bmi"})
"""The attributes whose groups are populations, by their names in lower case."""

Topic = Literal[
    "leak",
    "shortcut",
    "model",
    "visible",
    "duplicates",
    "exclusions",
    "quality gate",
    "acquisition",
    "explained",
    "pigment range",
    "thin",
    "disease",
    "too few",
    "not detected",
]
TOPICS: tuple[Topic, ...] = get_args(Topic)
"""From what most needs attention to what least does."""


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What was found, in plain words, and the settings that show it."""

    topic: Topic
    text: str
    strength: float = 0.0
    """Orders the findings of one topic."""
    attribute: str | None = None
    adjust: tuple[str, ...] = ()
    gray: tuple[int, int] | None = None
    model: str | None = None
    metric: str | None = None
    cohort: str | None = None
    """The cohort that holds the copies, or that lost the images."""


def scan_permutations(tests: int) -> int:
    """Enough for a test to pass the corrected level with one permutation against it."""
    return max(999, round(2 * tests / SCAN_ALPHA))
