"""Grids of labelled boxes, and confusion matrices made of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from cohortlens.transfer.mistakes import ranked_outcome
from cohortlens_app import theme
from cohortlens_app.figures.audit.wording import percent
from cohortlens_app.figures.drawing import Images, Opens
from cohortlens_app.figures.style import new_figure
from cohortlens_app.figures.text import escape, label

RIGHT, WRONG = theme.GROUP_COLOURS[:2]
OUTCOMES = {
    (True, True): "true positive",
    (True, False): "false negative",
    (False, True): "false positive",
    (False, False): "true negative",
}
"""By (label, call), in the reading order of a confusion matrix."""

_PANEL_WIDTH = 2.2


class Plot(TypedDict):
    """The fields of a `Drawing` that a ready-made kind of figure fills."""

    figure: go.Figure
    narrow: Callable[[], go.Figure]
    opens: Opens


@dataclass(frozen=True)
class Box:
    """A unit square around (x, y), with y running down. `text` and `hover` are Plotly markup."""

    x: float
    y: float
    colour: str
    text: str
    hover: str


@dataclass(frozen=True)
class Panel:
    """The images of one confusion matrix."""

    title: str
    positions: NDArray[np.intp]
    truth: NDArray[np.bool_]
    scores: NDArray[np.float64]


def shade(colour: str, strength: float) -> str:
    """A fill from faint (0) to strong (1) on which text stays legible in both themes."""
    return theme.translucent(colour, round(0.06 + 0.5 * float(np.clip(strength, 0, 1)), 3))


def box_figure(boxes: Sequence[Box], *, height: int) -> go.Figure:
    """Draw boxes as bars. Unlike a heatmap, they stay vectors in an export."""
    figure = new_figure(height=height)
    figure.add_bar(
        x=[box.x for box in boxes],
        base=[box.y - 0.48 for box in boxes],
        y=[0.96] * len(boxes),
        width=0.98,
        marker={"color": [box.colour for box in boxes], "line": {"width": 0}},
        text=[box.text for box in boxes],
        textposition="inside",
        insidetextanchor="middle",
        insidetextfont={"color": theme.INK},
        textangle=0,
        hovertext=[box.hover for box in boxes],
        hoverinfo="text",
        showlegend=False,
    )
    axis = {"showgrid": False, "showticklabels": False, "fixedrange": True, "tickfont": {"color": theme.INK}}
    figure.update_layout(barmode="overlay", xaxis=axis, yaxis=axis, modebar_remove=["zoom", "pan", "reset"])
    return figure


def outcome_images(panel: Panel, threshold: float, outcome: tuple[bool, bool]) -> Images:
    """The images in one box of a confusion matrix, most confident first."""
    inside = ranked_outcome(panel.truth, panel.scores, threshold, label=outcome[0], called=outcome[1])
    scores = dict(zip(panel.positions[inside].tolist(), panel.scores[inside].tolist(), strict=True))
    return Images(
        f"{panel.title}: {OUTCOMES[outcome]}s",
        panel.positions[inside],
        caption=lambda position: f"score {scores[position]:.3g}",
        note=f"Most confident first, at a threshold of {threshold:.3g}.",
    )


def mistaken_images(panel: Panel, threshold: float) -> Images:
    """All images of a panel, from the most confident error to the most confident right call."""
    order = np.argsort(np.where(panel.truth, 1, -1) * (panel.scores - threshold), kind="stable")
    index_of = dict(zip(panel.positions.tolist(), range(len(order)), strict=True))

    def caption(position: int) -> str:
        truth, score = panel.truth[index_of[position]], panel.scores[index_of[position]]
        return f"{OUTCOMES[bool(truth), bool(score >= threshold)]}, score {score:.3g}"

    return Images(panel.title, panel.positions[order], caption, note="The most confident errors come first.")


def confusion_grid(panels: Sequence[Panel], threshold: float, *, columns: int, box_height: int = 52) -> Plot:
    """Confusion matrices side by side. Each box is shaded by its share of its row."""
    return Plot(
        figure=_confusion_figure(panels, threshold, columns, box_height, letters=26),
        narrow=lambda: _confusion_figure(panels, threshold, min(columns, 2), 52, letters=30),
        opens=lambda _, point: outcome_images(panels[point // 4], threshold, list(OUTCOMES)[point % 4]),
    )


def _confusion_figure(
    panels: Sequence[Panel], threshold: float, columns: int, box_height: int, *, letters: int
) -> go.Figure:
    titles = [label(panel.title, letters) for panel in panels]
    headroom = (10 + 19 * max(title.count("<br>") + 1 for title in titles)) / box_height
    corners = [
        (index % columns * _PANEL_WIDTH, index // columns * (2 + headroom)) for index in range(len(panels))
    ]
    boxes = []
    for panel, (left, top) in zip(panels, corners, strict=True):
        for (truth, called), name in OUTCOMES.items():
            row = panel.scores[panel.truth == truth]
            count = int(((row >= threshold) == called).sum())
            share = count / len(row) if len(row) else np.nan
            boxes.append(
                Box(
                    left + (not called),
                    top + (not truth),
                    shade(RIGHT if truth == called else WRONG, np.nan_to_num(share)),
                    f"<b>{count:,}</b> ({percent(share)})<br>{name}",
                    f"{escape(panel.title)}<br>{count:,} of {len(row):,} "
                    f"{'positive' if truth else 'negative'}s",
                )
            )
    bottom = corners[-1][1] + 1.5
    return box_figure(boxes, height=int((bottom + 0.5 + headroom) * box_height) + 20).update_layout(
        annotations=[
            {"text": title, "x": left + 0.5, "y": top - 0.5, "yanchor": "bottom", "showarrow": False}
            for title, (left, top) in zip(titles, corners, strict=True)
        ],
        xaxis_range=[-0.5, (columns - 1) * _PANEL_WIDTH + 1.5],
        yaxis_range=[bottom, -0.5 - headroom],
    )
