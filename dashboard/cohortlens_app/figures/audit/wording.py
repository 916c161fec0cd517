"""Metrics in words and digits."""

import math

from cohortlens.stats.bootstrap import Interval
from cohortlens.stats.metrics import METRIC_NAMES, Metric
from cohortlens_app.figures.text import interval


def metric_phrase(metric: Metric) -> str:
    """A metric's name as it stands inside a sentence."""
    name = METRIC_NAMES[metric].partition(" (")[0]
    return name if name.isupper() or metric == "brier" else name.lower()


def metric_title(metric: Metric) -> str:
    """A metric's name as it starts a sentence or heads a column."""
    return METRIC_NAMES[metric].partition(" (")[0]


def plain(found: Interval) -> str:
    """The value alone: `0.76`, or a dash where there is none."""
    return interval(found.value, math.nan, math.nan)


def with_limits(found: Interval) -> str:
    """`0.76 (0.72 to 0.80)`."""
    return interval(found.value, found.low, found.high)


def signed(found: Interval) -> str:
    """`+0.04 (−0.02 to +0.10)`."""
    if math.isnan(found.value):
        return "–"
    value, low, high = (
        f"{number:+z.2f}".replace("-", "−").replace("+0.00", "0.00")
        for number in (found.value, found.low, found.high)
    )
    return f"{value} ({low} to {high})" if math.isfinite(found.low + found.high) else value


def signed_or_thin(found: Interval) -> str:
    """A difference, saying so where there are too few patients for limits."""
    return signed(found) + ("   too few to tell" if math.isnan(found.low) else "")


def percent(share: float) -> str:
    """`68%`, or a dash where there is no value."""
    return "–" if math.isnan(share) else f"{share:.0%}"
