"""A grid of images as a Plotly figure, so that it exports like any other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens_app import theme
from cohortlens_app.figures.pictures import data_uri, image_address
from cohortlens_app.figures.style import new_figure
from cohortlens_app.figures.text import label

_SIDE = 0.96
_LINE_SHARE = 0.042
_LINE_LETTERS = 56
"""A line of text in the narrowest export: its height as a share of the width, and the letters that fit."""


@dataclass(frozen=True)
class Tile:
    """One image of a gallery, by its position in the sample. `pixels` are shown in its place if given."""

    position: int
    caption: str = ""
    swatch: str | None = None
    pixels: NDArray[np.uint8] | None = None


def gallery(
    sample: Sample,
    tiles: Sequence[Sequence[Tile | None]],
    *,
    rows: Sequence[str] = (),
    columns: Sequence[str] = (),
    side: int = 140,
    exact: bool = False,
) -> tuple[go.Figure, list[Tile]]:
    """Draw rows of tiles, each about `side` screen pixels wide; None leaves an empty cell.

    Also returns the tiles in the order of the first trace's points, which is what a click reports.
    """
    width = max(map(len, tiles), default=1)
    letters = max(_LINE_LETTERS // width, 8)
    captions = [label(tile.caption, letters) for row in tiles for tile in row if tile and tile.caption]
    lines = max((caption.count("<br>") + 1 for caption in captions), default=0)
    pitch = 1 + lines * max(18 / side, _LINE_SHARE * width * (1.4 if rows else 1))
    images, shapes, annotations, centres, drawn = [], [], [], [], []
    for down, row in enumerate(tiles):
        for across, tile in enumerate(row):
            left, top = across + (1 - _SIDE) / 2, down * pitch
            box = {"type": "rect", "x0": left, "x1": left + _SIDE, "y0": top, "y1": top + _SIDE}
            if tile is None:
                shapes.append({**box, "line": {"color": theme.GRID, "width": 1}})
                annotations.append(_text("none", across + 0.5, top + _SIDE / 2, font={"color": theme.MUTED}))
                continue
            if source := _source(sample, tile, side, exact):
                shapes.append({**box, "fillcolor": "#000", "line": {"width": 0}, "layer": "below"})
                images.append(_image(source, across + 0.5, top + _SIDE / 2))
            else:
                shapes.append({**box, "fillcolor": tile.swatch or theme.GRID, "line": {"width": 0}})
            if tile.swatch:
                strip = {"y0": top + _SIDE - 0.09, "fillcolor": tile.swatch, "line": {"width": 0}}
                shapes.append({**box, **strip})
            annotations.append(_text(label(tile.caption, letters), across + 0.5, top + _SIDE, yanchor="top"))
            centres.append((across + 0.5, top + _SIDE / 2))
            drawn.append(tile)

    figure = new_figure(height=int(len(tiles) * pitch * side) + (44 if columns else 16))
    figure.add_scatter(
        x=[x for x, _ in centres],
        y=[y for _, y in centres],
        mode="markers",
        marker={"size": side * 0.8, "symbol": "square", "opacity": 0},
        hoverinfo="none",
        showlegend=False,
    )
    fixed = {"showgrid": False, "fixedrange": True, "constrain": "domain", "tickfont": {"color": theme.INK}}
    figure.update_layout(
        images=images,
        shapes=shapes,
        annotations=annotations,
        meta={"aspect": len(tiles) * pitch / width, "columns": width},
        hoverdistance=side // 3,
        margin={"l": 2, "r": 2, "t": 4, "b": 2},
        xaxis={
            **fixed,
            **_ticks(columns, 0.5, 1, letters),
            "range": [0, width],
            "side": "top",
            "tickangle": 0,
        },
        yaxis={**fixed, **_ticks(rows, _SIDE / 2, pitch, 14), "range": [len(tiles) * pitch, 0]},
    )
    figure.update_yaxes(scaleanchor="x", constraintoward="top")
    return figure, drawn


def _source(sample: Sample, tile: Tile, side: int, exact: bool) -> str | None:
    if tile.pixels is not None:
        return data_uri(tile.pixels, exact=exact)
    cohort, row = sample.locate(tile.position)
    return image_address(cohort, row, 2 * side) if cohort.has_images else None


def _image(source: str, x: float, y: float) -> dict[str, object]:
    place = {"xref": "x", "yref": "y", "x": x, "y": y, "xanchor": "center", "yanchor": "middle"}
    return {"source": source, "sizex": _SIDE, "sizey": _SIDE, "sizing": "contain", **place}


def _text(text: str, x: float, y: float, **style: object) -> dict[str, object]:
    return {"text": text, "x": x, "y": y, "showarrow": False, **style}


def _ticks(labels: Sequence[str], first: float, step: float, width: int) -> dict[str, object]:
    return {
        "showticklabels": bool(labels),
        "tickvals": [first + step * index for index in range(len(labels))],
        "ticktext": [label(text, width) for text in labels],
    }
