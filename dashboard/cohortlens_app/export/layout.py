"""Lay a figure out for paper: its size, type and background."""

import math
import re
from typing import Any

import plotly.graph_objects as go

from cohortlens.cohorts.selection import parse_range
from cohortlens.errors import InputError
from cohortlens_app import theme
from cohortlens_app.export.sizes import MM_PER_INCH, PX_PER_INCH, SIZES, PrintOptions, Size
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.pictures import LARGEST, embedded

MOST_VECTOR_POINTS = 20_000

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
    line = 1.4 * size.font_px
    if aspect := (figure.layout.meta or {}).get("aspect"):
        labels = figure.layout.yaxis.ticktext or ()
        widest = max((len(part) for text in labels for part in text.split("<br>")), default=0)
        headings = max((text.count("<br>") + 1 for text in figure.layout.xaxis.ticktext or ()), default=0)
        height = aspect * (size.width_px - 0.55 * size.font_px * widest) + line * (headings + 1)
    else:
        # A legend that wraps takes its room from the plot, so give that room back.
        names = {
            trace.name
            for trace in figure.data
            if trace.name and getattr(trace, "showlegend", None) is not False
        }
        widest = max((len(part) for name in names for part in name.split("<br>")), default=0)
        across = max(1, int(size.width_px // (0.55 * size.font_px * widest + 50)))
        depth = max((name.count("<br>") + 1 for name in names), default=0)
        height = (figure.layout.height or 320) * size.stretch + line * depth * max(
            0, math.ceil(len(names) / across) - 1
        )
    return round(min(height, size.tallest_mm / MM_PER_INCH * PX_PER_INCH - 2 * line))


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
