"""What the genetics figures share."""

import math

import pandas as pd

from cohortlens_app import theme

LOG_P_AXIS = "−log₁₀ p"
GUIDE = {"color": theme.MUTED, "width": 1, "dash": "dot"}


def p_text(log_p: float) -> str:
    """Write -log10 p as a p-value, however far below the smallest float it lies."""
    if math.isnan(log_p):
        return "–"
    if log_p < 3:
        return f"{10**-log_p:.2g}"
    digits, _, carry = f"{10 ** (math.ceil(log_p) - log_p):.1e}".partition("e")
    return f"{digits}e{int(carry) - math.ceil(log_p)}"


def actions_note(actions: pd.Series) -> tuple[str, ...]:
    """How many variants were dropped, and why."""
    counts = actions[actions.str.startswith("dropped")].str.removeprefix("dropped: ").value_counts()
    reasons = "; ".join(f"{count:,} ({why})" for why, count in counts.items())
    return (f"Variants dropped: {reasons}.",) if reasons else ()
