"""The look that all figures share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.store import list_cohorts
from cohortlens_app import theme
from cohortlens_app.figures.text import escape

_AXIS = {
    "automargin": True,
    "gridcolor": theme.GRID,
    "linecolor": theme.GRID,
    "zeroline": False,
    "zerolinecolor": theme.MUTED,
    "zerolinewidth": 1,
    "tickfont": {"color": theme.MUTED},
    "title": {"standoff": 8, "font": {"size": 12}},
    "ticklabelstandoff": 3,
}
_TEMPLATE = {
    "layout": {
        "font": {"family": theme.FONT, "size": 12, "color": theme.INK},
        "paper_bgcolor": theme.CLEAR,
        "plot_bgcolor": theme.CLEAR,
        # By default Plotly cuts labels off rather than let a plot get small.
        "minreducedwidth": 30,
        "minreducedheight": 20,
        "colorway": theme.GROUP_COLOURS,
        "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1,
            "yanchor": "bottom",
            "bgcolor": theme.CLEAR,
            "tracegroupgap": 0,
            "maxheight": 1,
        },
        "hoverlabel": {"bgcolor": "#111827", "bordercolor": "#374151", "font": {"color": "#f9fafb"}},
        "modebar": {"bgcolor": theme.CLEAR, "color": "#8a939e", "activecolor": theme.GROUP_COLOURS[0]},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}

# Values that keep one colour in every cohort, whichever others are present.
_USUAL_ORDER = (("female", "male"), ("AP", "PA", "lateral"), ("left", "right"))


def new_figure(*, x: str = "", y: str = "", height: int = 320, grid: go.Figure | None = None) -> go.Figure:
    """An empty figure with these plain-text axis titles. Pass a `make_subplots` figure as `grid`.

    `height` is in screen pixels. Set no width and no font size: an export chooses both.
    """
    figure = go.Figure(layout={"template": _TEMPLATE}) if grid is None else grid.update_layout(template=None)
    if grid is not None:
        figure.update_layout(template=_TEMPLATE).update_annotations(font_size=None)
    figure.layout.height = height
    if x:
        figure.layout.xaxis.title.text = escape(x)
    if y:
        figure.layout.yaxis.title.text = escape(y)
    return figure


@dataclass(frozen=True)
class Style:
    """How one group is drawn. Dash and symbol keep groups apart in grayscale."""

    colour: str
    dash: str
    symbol: str
    hatch: str = ""

    @classmethod
    def nth(cls, index: int) -> "Style":
        """The style of the nth series. Past the palette, colours return with other dashes."""
        lap, step = divmod(index, len(theme.GROUP_COLOURS))
        shape = (step + lap) % len(theme.DASHES)
        return cls(theme.GROUP_COLOURS[step], theme.DASHES[shape], theme.SYMBOLS[shape], theme.HATCHES[shape])

    def line(self, width: float = 2) -> dict[str, Any]:
        return {"color": self.colour, "dash": self.dash, "width": width}

    def marker(self, size: float = 7) -> dict[str, Any]:
        return {"color": self.colour, "symbol": self.symbol, "size": size}

    def bar(self) -> dict[str, Any]:
        pattern = {
            "shape": self.hatch,
            "bgcolor": self.colour,
            "fgcolor": "#fff",
            "size": 6,
            "solidity": 0.12,
        }
        return {"color": self.colour, "pattern": pattern, "line": {"width": 0}}


def group_styles(sample: Sample, attribute: str | None = None) -> dict[str, Style]:
    """The style of each group of an attribute (`by` unless named). A filter never changes it."""
    levels = order = sample.levels(attribute)
    if (attribute or sample.by) == "cohort":
        kinds = {cohort.kind for cohort in sample.cohorts}
        stored = tuple(cohort.name for cohort in list_cohorts() if cohort.kind in kinds)
        order = stored if len(stored) <= len(theme.GROUP_COLOURS) and set(levels) <= set(stored) else levels
    order = next((usual for usual in _USUAL_ORDER if set(levels) <= set(usual)), order)
    return {level: Style.nth(order.index(level)) for level in levels}


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, *, group: str = "") -> go.Scatter:
    """A shaded interval around a curve. Give the curve the same `legendgroup`."""
    x = np.asarray(x)
    return go.Scatter(
        x=np.concatenate([x, x[::-1]]),
        y=np.concatenate([np.asarray(high), np.asarray(low)[::-1]]),
        mode="lines",
        fill="toself",
        fillcolor=theme.translucent(colour, 0.18),
        line={"width": 0},
        hoverinfo="skip",
        showlegend=False,
        legendgroup=escape(group),
    )


def gray_axis(figure: go.Figure, gray: tuple[int, int] | None) -> None:
    """Make the x axis the shared gray axis: it shows the selected range, and dragging on it sets one."""
    figure.update_layout(meta={"gray_axis": True}, dragmode=False)
    figure.update_xaxes(range=[0, 256], title_text="Gray value (1 darkest, 255 brightest)")
    if gray:
        figure.add_shape(
            name="highlight",
            type="rect",
            x0=gray[0] - 0.5,
            x1=gray[1] + 0.5,
            y0=0,
            y1=1,
            yref="paper",
            fillcolor=theme.translucent(theme.HIGHLIGHT, 0.25),
            line_width=0,
            layer="below",
        )


def highlight_caption(figure: go.Figure | None) -> str:
    """What the band that `gray_axis` drew stands for, if the figure has one."""
    bands = () if figure is None else figure.select_shapes({"name": "highlight"})
    return " ".join(f"The shaded strip is gray {each.x0 + 0.5:.0f}–{each.x1 - 0.5:.0f}." for each in bands)
