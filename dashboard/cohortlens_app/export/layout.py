"""Lay a figure out for paper: its size, type and background."""

import math
import re
from collections.abc import Iterable
from typing import Any

import plotly.graph_objects as go

from cohortlens.cohorts.selection import parse_range
from cohortlens.errors import InputError
from cohortlens_app import theme
from cohortlens_app.export.sizes import MM_PER_INCH, PX_PER_INCH, SIZES, PrintOptions, Size
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.pictures import LARGEST, embedded

MOST_VECTOR_POINTS = 20_000
_LEGEND_ROW_PX = 20

FigureJson = dict[str, Any]
"""A figure in plotly.js's own schema."""


def for_print(drawing: Drawing, options: PrintOptions, *, simulated: bool) -> FigureJson:
    """A self-contained copy of a drawing's figure at a physical size, with 96 pixels to the inch."""
    size = SIZES[options.size]
    figure: go.Figure = (
        drawing.narrow() if drawing.narrow and options.size == "single" else drawing.exported_figure
    )
    content: FigureJson = figure.to_plotly_json()
    layout = content["layout"]
    _use_one_font_size(content, size.font_px)
    layout["font"] = {"family": theme.PRINT_FONT, "size": size.font_px, "color": theme.INK}
    layout |= {"paper_bgcolor": "#fff", "width": size.width_px, "height": _height(figure, size)}

    # WebGL traces turn into bitmaps inside SVG and PDF.
    webgl = [trace for trace in figure.data if trace.type == "scattergl"]
    if sum(len(trace.x) for trace in webgl) <= MOST_VECTOR_POINTS:
        for trace in content["data"]:
            trace["type"] = trace["type"].replace("scattergl", "scatter")

    pixels = size.width_mm / MM_PER_INCH * options.dpi / layout.get("meta", {}).get("columns", 2)
    for image in layout.get("images", ()):
        image["source"] = embedded(image["source"], min(LARGEST, math.ceil(pixels)))
    for zoom in options.zoom:
        axis, _, extent = zoom.partition("=")
        if not re.fullmatch(r"[xy]axis\d*", axis):
            raise InputError(f"Cannot read the zoom {zoom!r}. Write it as xaxis=40..120.")
        settings = layout.setdefault(axis, {})
        start, end = settings.get("range", (0, 1))
        backwards = settings.get("autorange") == "reversed" or start > end
        settings |= {"range": sorted(parse_range(extent), reverse=backwards), "autorange": False}
    if simulated:
        _mark_simulated(layout, size)
    return content


def _use_one_font_size(node: Any, font_px: float) -> None:
    """Set all text at the preset's size, so that none falls below it."""
    children = node.items() if isinstance(node, dict) else enumerate(node)
    for key, child in children:
        if isinstance(child, dict) and str(key).endswith("font"):
            child["size"] = font_px
            child.pop("family", None)
        elif isinstance(child, dict) or (
            isinstance(child, list | tuple) and child and isinstance(child[0], dict)
        ):
            _use_one_font_size(child, font_px)


def _height(figure: go.Figure, size: Size) -> int:
    """As on screen and within a page, unless the figure's own text needs more: text is never squeezed."""
    line = 1.3 * size.font_px
    rows = figure.layout.yaxis.ticktext or ()
    tallest = size.tallest_mm / MM_PER_INCH * PX_PER_INCH - 2 * line
    headings = _lines(figure.layout.xaxis.ticktext or ())
    if aspect := (figure.layout.meta or {}).get("aspect"):
        return round(min(aspect * (size.width_px - _width(rows, size)) + line * (headings + 1), tallest))
    legend = _legend_height(figure, size)
    axes = line * (headings + 5) + (figure.layout.margin.t or 0)
    needed = legend + axes + max(len(rows) * (_lines(rows) * line + 2), 3 * line)
    # The screen's height allows for one row of legend.
    wanted = (figure.layout.height or 320) * size.stretch + max(legend - _LEGEND_ROW_PX, 0)
    return round(max(needed, min(wanted, tallest)))


def _legend_height(figure: go.Figure, size: Size) -> float:
    if figure.layout.showlegend is False:
        return 0
    names = {
        trace.name for trace in figure.data if trace.name and getattr(trace, "showlegend", None) is not False
    }
    across = max(1, int((size.width_px - 6 * size.font_px) // (_width(names, size) + 45)))
    return math.ceil(len(names) / across) * max(_LEGEND_ROW_PX, 1.3 * size.font_px * _lines(names) + 5)


def _lines(texts: Iterable[str]) -> int:
    return max((text.count("<br>") + 1 for text in texts), default=0)


def _width(texts: Iterable[str], size: Size) -> float:
    """About how many pixels the longest line takes."""
    return 0.52 * size.font_px * max((len(line) for text in texts for line in text.split("<br>")), default=0)


def _mark_simulated(layout: dict[str, Any], size: Size) -> None:
    """Write the mark as a title, for which Plotly keeps room clear of the axes and the legend."""
    layout["height"] += round(1.6 * size.font_px)
    layout["title"] = {
        "text": "Simulated data",
        "font": {"size": size.font_px, "color": theme.MUTED},
        "xref": "container",
        "yref": "container",
        "x": 0.99,
        "y": 0.005,
        "xanchor": "right",
        "yanchor": "bottom",
        "pad": {"b": 3},
        "automargin": True,
    }
