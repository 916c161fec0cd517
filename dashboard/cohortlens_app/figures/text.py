"""Words and numbers as they appear in figures, sentences and tables."""

import html
import math
import textwrap

from cohortlens.wording import counted as counted
from cohortlens.wording import listed as listed


def escape(text: object) -> str:
    """Keep users' text from being read by Plotly as markup, a link or a hover template."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;")


def label(text: object, width: int = 22) -> str:
    """Users' text for a tick, legend or heading: escaped, and broken into lines when long."""
    return "<br>".join(escape(line) for line in textwrap.wrap(str(text), width)) or " "


def p_value(p: float) -> str:
    """`p = 0.034`, `p < 0.001`."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.{3 if p < 0.1 else 2}f}"


def interval(value: float, low: float, high: float, digits: int = 2) -> str:
    """`0.76 (0.72 to 0.80)`, or as much of it as is known."""
    if math.isnan(value):
        return "–"
    known = math.isfinite(low) and math.isfinite(high)
    return f"{value:z.{digits}f}" + (f" ({low:z.{digits}f} to {high:z.{digits}f})" if known else "")


def cell(value: object) -> str:
    """A table cell for reading: counts in full, other numbers to three significant digits."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        if math.isnan(value):
            return "–"
        return f"{value:,.0f}" if abs(value) >= 1000 or value % 1 == 0 else f"{value:.3g}"
    return "–" if value is None or str(value) == "<NA>" else str(value)
