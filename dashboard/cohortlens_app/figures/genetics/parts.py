"""What the genetics figures share."""

import math

import pandas as pd

from cohortlens_app import theme

LOG_P_AXIS = "−log₁₀ p"
_MOST_LABELS = 20
GUIDE = {"color": theme.MUTED, "width": 1, "dash": "dot"}


def p_text(log_p: float) -> str:
    """Write -log10 p as a p-value, however far below the smallest float it lies."""
    if math.isnan(log_p):
        return "–"
    if log_p < 3:
        return f"{10**-log_p:.2g}"
    digits, _, carry = f"{10 ** (math.ceil(log_p) - log_p):.1e}".partition("e")
    return f"{digits}e{int(carry) - math.ceil(log_p)}"


def labels_that_fit(x: pd.Series, y: pd.Series, *, width: float = 0.2) -> pd.Series:
    """Which points to name: the highest, unless a higher name is in the way. x and y run from 0 to 1."""
    named: list[int] = []
    for point in y.nlargest(_MOST_LABELS).index:
        if not any(abs(x[point] - x[other]) < width and abs(y[point] - y[other]) < 0.06 for other in named):
            named.append(point)
    return pd.Series(y.index.isin(named), y.index)


def actions_note(actions: pd.Series) -> tuple[str, ...]:
    """How many variants were dropped, and why."""
    counts = actions[actions.str.startswith("dropped")].str.removeprefix("dropped: ").value_counts()
    reasons = "; ".join(f"{count:,} ({why})" for why, count in counts.items())
    return (f"Variants dropped: {reasons}.",) if reasons else ()
