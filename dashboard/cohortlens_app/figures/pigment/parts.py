"""What the pigment figures share: wording, swatches, and the photographs behind a mark."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.scales import Scale
from cohortlens.imaging.fundus.colour import lab_to_hex
from cohortlens.imaging.fundus.gate import failed_checks
from cohortlens.stats.bootstrap import Interval
from cohortlens_app.figures.drawing import Images
from cohortlens_app.figures.pictures import preview
from cohortlens_app.figures.style import Style
from cohortlens_app.figures.text import cell, escape, interval

RPS_AXIS = "Retinal pigment score (higher is more pigmented)"
MASK_KEY = (
    "Masks: vessels in blue, optic disc in green. The score is the median colour of what is not darkened."
)
_OVERLAY_SIZE = 640


def scale_caption(scale: Scale) -> str:
    return f"Scale: {scale.name} ({scale.n_images:,} photographs). It is not the UK Biobank scale."


def with_interval(estimate: Interval, digits: int = 1) -> str:
    return interval(estimate.value, estimate.low, estimate.high, digits)


def percent(share: Interval) -> str:
    """`12.5% (9.1 to 16.8)`."""
    value, _, limits = interval(100 * share.value, 100 * share.low, 100 * share.high, 1).partition(" ")
    return value if np.isnan(share.value) else f"{value}% {limits}".strip()


def whiskers(estimates: Sequence[Interval], *, times: float = 1, colour: str) -> dict[str, object]:
    """Plotly's error bars for these intervals."""
    return {
        "array": [times * (each.high - each.value) for each in estimates],
        "arrayminus": [times * (each.value - each.low) for each in estimates],
        "color": colour,
        "thickness": 1.3,
        "width": 0,
    }


def row_whiskers(rows: pd.DataFrame, column: str, colour: str) -> dict[str, object]:
    """`whiskers` for a column of a table that also has `low` and `high`."""
    return whiskers([Interval(*row) for row in rows[[column, "low", "high"]].to_numpy()], colour=colour)


def add_estimates(
    figure: go.Figure,
    rows: pd.DataFrame,
    places: Sequence[float],
    style: Style,
    *,
    hover: Sequence[str],
    name: str = "",
) -> None:
    """Add the rows' `estimate`, `low` and `high` to a forest plot, at these heights."""
    figure.add_scatter(
        x=rows["estimate"],
        y=list(places),
        name=escape(name),
        showlegend=bool(name),
        mode="markers",
        marker=style.marker(8),
        error_x=row_whiskers(rows, "estimate", style.colour),
        hovertext=list(map(escape, hover)),
        hoverinfo="text",
    )


def swatches(sample: Sample, positions: Sequence[int] | NDArray[np.intp]) -> list[str]:
    """The measured background colours of some photographs. Where a table gave no L, a middling one."""
    return lab_to_hex(sample.rows[["lab_l", "lab_a", "lab_b"]].take(list(positions)).fillna(45))


def photographs(sample: Sample, title: str, positions: Sequence[int] | NDArray[np.intp]) -> Images:
    """Photographs to open, each with its score or its reason for rejection, and its masks."""

    def caption(position: int) -> str:
        row = sample.rows.iloc[position]
        if row["gradable"]:
            colour = ", ".join(
                f"{name}\N{NO-BREAK SPACE}{cell(row[f'lab_{name.lower()}'])}" for name in "Lab"
            )
            return f"RPS {row['rps']:.1f} ({row['rps_quintile']}); {colour}"
        checks = failed_checks(row, strictness=sample.selection.strictness)
        return f"{row['quality_reason']}. {'; '.join(checks)}"

    def overlay(position: int) -> NDArray[np.uint8]:
        from cohortlens.imaging.fundus.masks import draw_masks

        cohort, row = sample.locate(position)
        return draw_masks(preview(cohort, row, _OVERLAY_SIZE), cohort.masks(row))

    return Images(title, positions, caption, overlay, MASK_KEY)


def name_rows(figure: go.Figure, ticks: Sequence[str], **where: int) -> None:
    """Label the y positions 0, 1, … from the top. Names stay text, whatever they look like."""
    figure.update_yaxes(
        tickvals=list(range(len(ticks))),
        ticktext=list(ticks),
        range=[len(ticks) - 0.5, -0.5],
        showgrid=False,
        **where,
    )
