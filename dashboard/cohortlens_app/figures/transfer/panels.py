"""Small multiples of curves."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from cohortlens.stats.metrics import Curve
from cohortlens_app.figures.style import new_figure
from cohortlens_app.figures.text import label

MOST_CURVE_POINTS = 600

Place = dict[str, int]
"""A panel's `row` and `col`, as Plotly's methods take them."""


def thinned(curve: Curve) -> Curve:
    """No more points than a figure can show, with both ends kept."""
    kept = np.unique(np.linspace(0, len(curve.x) - 1, MOST_CURVE_POINTS).round().astype(int))
    return Curve(curve.x[kept], curve.y[kept])


def panel_grid(
    titles: Sequence[str], columns: int, *, own_axes: bool = False
) -> tuple[go.Figure, list[Place]]:
    """A titled panel for each name, under one legend. With `own_axes` there is room for a y axis on each."""
    columns = min(len(titles), columns)
    rows = -(-len(titles) // columns)
    headings = [label(title, 26) for title in titles]
    grid = make_subplots(
        rows,
        columns,
        subplot_titles=headings,
        shared_yaxes=False if own_axes else "all",
        horizontal_spacing=(0.4 if own_axes else 0.14) / columns,
        vertical_spacing=0.45 / rows,
    )
    figure = new_figure(height=230 * rows + 70, grid=grid)
    figure.update_layout(
        legend={"y": 1, "yref": "container", "yanchor": "top"},
        margin_t=48 + 16 * max(heading.count("<br>") + 1 for heading in headings),
    )
    return figure, [{"row": index // columns + 1, "col": index % columns + 1} for index in range(len(titles))]
