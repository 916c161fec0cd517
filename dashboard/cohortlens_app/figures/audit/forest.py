"""A forest plot: estimates with their intervals, one to a line."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import plotly.graph_objects as go

from cohortlens.stats.bootstrap import Interval
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Images, Opens
from cohortlens_app.figures.style import Style, new_figure
from cohortlens_app.figures.text import escape

NEUTRAL = Style(theme.GROUP_COLOURS[-1], "solid", "diamond")
_LINE_PIXELS = 23
_LONGEST_NAME = 38


@dataclass(frozen=True)
class Line:
    """One estimate, under the heading `section`. `text` stands at the right; `thin` draws it hollow."""

    section: str
    name: str
    interval: Interval
    text: str
    style: Style = NEUTRAL
    thin: bool = False
    images: Callable[[], Images] | None = None


def _tick(text: str) -> str:
    return escape(text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…")


def forest(lines: Sequence[Line], *, axis: str, rule: float | None = None) -> tuple[go.Figure, Opens]:
    """Draw the lines in order, with a dashed vertical `rule` to compare them against."""
    names: list[str] = []
    texts: list[str] = []
    places = []
    for index, line in enumerate(lines):
        if line.section and (index == 0 or line.section != lines[index - 1].section):
            names.append(f"<b>{_tick(line.section)}</b>")
            texts.append("")
        places.append(len(names))
        names.append(_tick(line.name))
        texts.append(escape(line.text))

    figure = new_figure(x=axis, height=_LINE_PIXELS * max(len(names), 3) + 64)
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
            hovertext=f"{escape(line.name)}: {escape(line.text)}",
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
    return (
        figure,
        lambda trace, _: images() if trace < len(lines) and (images := lines[trace].images) else None,
    )
