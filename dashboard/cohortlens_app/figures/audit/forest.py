"""A forest plot: estimates with their intervals, one to a line."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import plotly.graph_objects as go

from cohortlens.stats.bootstrap import Interval
from cohortlens_app import theme
from cohortlens_app.figures.audit.boxes import Plot
from cohortlens_app.figures.drawing import Images
from cohortlens_app.figures.style import Style, new_figure
from cohortlens_app.figures.text import escape, label

NEUTRAL = Style(theme.GROUP_COLOURS[-1], "solid", "diamond")
_LINE_PIXELS = 23


@dataclass(frozen=True)
class Line:
    """One estimate, under the heading `section`. `thin` draws it hollow.

    `text` stands at the right, followed by `aside` where there is room.
    """

    section: str
    name: str
    interval: Interval
    text: str
    style: Style = NEUTRAL
    thin: bool = False
    aside: str = ""
    images: Callable[[], Images] | None = None


def forest(
    lines: Sequence[Line], *, axis: str, rule: float | None = None, limits: tuple[float, float] | None = None
) -> Plot:
    """Draw the lines in order, with a dashed vertical `rule` to compare them against."""

    def draw(*, narrow: bool) -> go.Figure:
        return _figure(lines, axis, rule, narrow=narrow).update_xaxes(range=limits)

    return Plot(
        figure=draw(narrow=False),
        narrow=lambda: draw(narrow=True),
        opens=lambda trace, _: images() if trace < len(lines) and (images := lines[trace].images) else None,
    )


def _figure(lines: Sequence[Line], axis: str, rule: float | None, *, narrow: bool) -> go.Figure:
    letters = 20 if narrow else 38
    names: list[str] = []
    texts: list[str] = []
    places = []
    for index, line in enumerate(lines):
        if line.section and (index == 0 or line.section != lines[index - 1].section):
            names.append(f"<b>{label(line.section, letters)}</b>")
            texts.append("")
        places.append(len(names))
        names.append(label(line.name, letters))
        texts.append(escape(line.text + ("" if narrow else f"   {line.aside}")))

    depth = max((name.count("<br>") + 1 for name in names), default=1)
    figure = new_figure(x=axis, height=max(_LINE_PIXELS, 17 * depth) * max(len(names), 3) + 64)
    for line, place in zip(lines, places, strict=True):
        found, style = line.interval, line.style
        figure.add_scatter(
            x=[found.value],
            y=[place],
            mode="markers",
            marker=style.marker(9) | {"symbol": f"{style.symbol}-open" if line.thin else style.symbol},
            error_x={
                "array": [found.high - found.value],
                "arrayminus": [found.value - found.low],
                "color": style.colour,
                "thickness": 1 if line.thin else 2,
                "width": 0,
            },
            hovertext=f"{escape(line.name)}: {escape(line.text)} {escape(line.aside)}",
            hoverinfo="text",
            showlegend=False,
            cliponaxis=False,
        )
    if rule is not None and math.isfinite(rule):
        figure.add_vline(rule, line={"color": theme.MUTED, "width": 1, "dash": "4px,3px"}, layer="below")
    # An axis is drawn only if a trace uses it.
    figure.add_scatter(x=[None], y=[0], yaxis="y2", showlegend=False, hoverinfo="skip")
    shared = {
        "tickvals": list(range(len(names))),
        "range": [len(names) - 0.4, -0.6],
        "showgrid": False,
        "fixedrange": True,
    }
    figure.update_layout(
        yaxis=shared | {"ticktext": names, "tickfont": {"color": theme.INK}, "ticklabelstandoff": 8},
        yaxis2=shared | {"ticktext": texts, "side": "right", "overlaying": "y", "ticklabelstandoff": 10},
    )
    return figure
