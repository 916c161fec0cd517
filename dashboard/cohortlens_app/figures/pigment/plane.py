"""The scale in the a-b plane, and the score against lightness and camera."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import NotEstimable
from cohortlens.pigment.plane import Plane
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.pigment.parts import (
    RPS_AXIS,
    name_rows,
    photographs,
    scale_caption,
    with_interval,
)
from cohortlens_app.figures.style import Style, group_styles, new_figure
from cohortlens_app.figures.text import escape, label

_WEAK_AXIS = 0.7


def draw_plane(result: Plane, sample: Sample) -> Drawing:
    scale = result.scale
    figure = new_figure(x="a (towards red)", y="b (towards yellow)", height=400)
    sentence = f"The axis holds {scale.variance_share:.0%} of the variance in a and b where it was fitted"
    if (
        math.isfinite(result.variance_share)
        and f"{result.variance_share:.0%}" != f"{scale.variance_share:.0%}"
    ):
        sentence += f", and {result.variance_share:.0%} in this selection"
    drawing = _scatter(figure, result, sample, "lab_a", "lab_b", f"{sentence}.")

    scores = sample.rows["rps"].to_numpy()[result.scored]
    ends = scale.colour([min(scores.min(), scale.cuts[0]) - 2, max(scores.max(), scale.cuts[-1]) + 2])
    quiet = {"hoverinfo": "skip", "showlegend": False}
    figure.add_scatter(
        x=ends[:, 0],
        y=ends[:, 1],
        mode="lines+text",
        line={"color": theme.MUTED, "width": 2},
        text=["less pigment", "more pigment"],
        textposition=["top center", "bottom center"],
        cliponaxis=False,
        **quiet,
    )
    across = 1.5 * np.array([-scale.axis[1], scale.axis[0]])
    for cut in scale.colour(scale.cuts):
        (x0, y0), (x1, y1) = cut - across, cut + across
        figure.add_shape(type="line", x0=x0, y0=y0, x1=x1, y1=y1, line={"color": theme.MUTED, "width": 2})
    figure.update_yaxes(scaleanchor="x")
    weak = (
        f"The axis holds under {_WEAK_AXIS:.0%} of the variance, so its direction is uncertain. Fit a scale "
        "on a cohort with a wider range of pigment and one camera.",
    )
    return replace(
        drawing,
        caption="The line is the scale's axis, and the ticks across it are its quintile cuts. "
        f"{drawing.caption}",
        notes=drawing.notes + (weak if scale.variance_share < _WEAK_AXIS else ()),
    )


def draw_lightness(result: Plane, sample: Sample) -> Drawing:
    r = result.lightness_correlation
    sentence = (
        f"Patients' scores correlate with lightness at r = {with_interval(r, 2)}."
        if math.isfinite(r.value)
        else "Too few patients have a lightness to correlate it with the score."
    )
    figure = new_figure(x="Lightness of the background (L)", y="Retinal pigment score", height=400)
    return _scatter(figure, result, sample, "lab_l", "rps", sentence)


def draw_cameras(result: Plane, sample: Sample) -> Drawing:
    cameras = [camera for camera in result.cameras if camera.n_patients]
    if not cameras:
        raise NotEstimable(
            "No camera is recorded for these photographs. Add a column called device to see this."
        )
    figure = new_figure(x=RPS_AXIS, height=90 + 36 * len(cameras))
    styles = group_styles(sample, result.camera)
    for row, camera in enumerate(cameras):
        median, colour = camera.median.value, styles[camera.name].colour
        figure.add_scatter(
            x=[median],
            y=[row],
            mode="markers",
            marker=styles[camera.name].marker(10),
            error_x={
                "array": [camera.q3 - median],
                "arrayminus": [median - camera.q1],
                "color": colour,
                "width": 0,
            },
            hovertemplate=f"Median {with_interval(camera.median)}<extra></extra>",
            showlegend=False,
        )
    name_rows(figure, [f"{label(camera.name)} ({camera.n_patients:,})" for camera in cameras])
    low, high = (pick(cameras, key=lambda camera: camera.median.value) for pick in (min, max))
    return Drawing(
        sentence=f"All photographs with a known camera come from {low.name}."
        if len(cameras) == 1
        else f"The median score runs from {with_interval(low.median)} with {low.name} to "
        f"{with_interval(high.median)} with {high.name}.",
        figure=figure,
        data=pd.DataFrame(
            {"camera": c.name, "n_patients": c.n_patients, "median": c.median.value, "q1": c.q1, "q3": c.q3}
            for c in cameras
        ).assign(scale=result.scale.name),
        caption="Patients' median and quartiles, with their number in brackets. "
        f"{scale_caption(result.scale)}",
        n_patients=result.n_patients,
        n_images=sum(camera.n_images for camera in cameras),
        notes=result.notes,
        opens=lambda trace, _: photographs(
            sample, cameras[trace].name, np.concatenate(cameras[trace].quintiles)
        ),
    )


def _scatter(figure: go.Figure, result: Plane, sample: Sample, x: str, y: str, sentence: str) -> Drawing:
    """One dot per photograph, by group."""
    rows, groups, styles = sample.rows, sample.groups(), group_styles(sample)
    members = {name: (groups == name).to_numpy() for name in groups.cat.categories}
    members[f"{sample.by} not known"] = groups.isna().to_numpy()
    traces: list[NDArray[np.intp]] = []
    for name, member in members.items():
        if len(positions := result.drawn[member[result.drawn]]):
            style = styles.get(name, replace(Style.nth(0), colour=theme.MUTED, symbol="circle-open"))
            figure.add_scatter(
                x=rows[x].to_numpy()[positions].round(2),
                y=rows[y].to_numpy()[positions].round(2),
                customdata=rows["rps"].to_numpy()[positions].round(1),
                name=escape(name),
                mode="markers",
                marker={**style.marker(5), "opacity": 0.55},
                hovertemplate=f"{escape(name)}: RPS %{{customdata}}<extra></extra>",
                showlegend=True,
            )
            traces.append(positions)
    figure.update_layout(legend_itemsizing="constant")
    thinned = f" A random {len(result.drawn):,} are drawn." if len(result.drawn) < len(result.scored) else ""
    data = rows[["lab_l", "lab_a", "lab_b", "rps"]].assign(group=groups, scale=result.scale.name)
    return Drawing(
        sentence=sentence,
        figure=figure,
        data=data.take(result.scored).reset_index(drop=True),
        per_image=True,
        caption=f"Each dot is a photograph.{thinned} {scale_caption(result.scale)}",
        n_patients=result.n_patients,
        n_images=len(result.scored),
        opens=lambda trace, point: (
            photographs(sample, "Photograph", traces[trace][[point]]) if trace < len(traces) else None
        ),
    )
