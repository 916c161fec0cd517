"""How many patients a group needs for an interval of a chosen width."""

import math

from cohortlens.stats.bootstrap import Z_95, Interval
from cohortlens.stats.metrics import MEANS, Metric


def patients_needed(metric: Metric, interval: Interval, patients: int, *, margin: float) -> float:
    """Patients in all for a 95% interval of plus or minus `margin`; NaN without an interval.

    This assumes more patients like those at hand, with the same prevalence and images each.
    """
    value, low, high = interval.value, interval.low, interval.high
    if not math.isfinite(low + high):
        return math.nan
    if (high - low) / 2 <= margin:
        return patients
    if metric in MEANS:
        return math.ceil(patients * ((high - low) / 2 / margin) ** 2)
    # Wilson's limits give back the sample size they stand for: their product is value² / (1 + z² / size).
    size = Z_95**2 / ((value**2 + (1 - value) ** 2) / (low * high + (1 - low) * (1 - high)) - 1)
    # Planning on the interval's middle keeps three out of three from promising a perfect model.
    middle = (low + high) / 2
    return max(patients + 1, math.ceil(patients * Z_95**2 * middle * (1 - middle) / margin**2 / size))
