"""The density curves and the quintile gallery (Rajesh et al. 2025, figure 2)."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.scales import QUINTILES
from cohortlens.imaging.fundus.colour import lab_to_hex
from cohortlens.pigment.distribution import Distribution, GroupScores
from cohortlens.wording import some_of
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing, Images
from cohortlens_app.figures.gallery import Tile, gallery
from cohortlens_app.figures.pigment.parts import RPS_AXIS, photographs, scale_caption, swatches, with_interval
from cohortlens_app.figures.style import group_styles, new_figure
from cohortlens_app.figures.text import counted, escape, listed

_SWATCHES = 24
_QUINTILE_NAMES = ("Q1, least pigment", "Q2", "Q3", "Q4", "Q5, most pigment")


def summary_table(result: Distribution) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "group": group.name,
            "n_patients": group.n_patients,
            "n_images": group.n_images,
            "median": group.median.value,
            "q1": group.q1,
            "q3": group.q3,
            "median_low": group.median.low,
            "median_high": group.median.high,
            "scale": result.scale.name,
            "reason": group.reason,
        }
        for group in result.groups
    )


def draw_density(result: Distribution, sample: Sample) -> Drawing:
    styles = group_styles(sample)
    curves = [(group, group.density) for group in result.groups if group.density is not None]
    figure = new_figure(y="Density of patients", height=340)
    for group, density in curves:
        style = styles[group.name]
        figure.add_scatter(
            x=result.grid.round(2),
            y=density,
            name=escape(group.name),
            mode="lines",
            line=style.line(),
            fill="tozeroy",
            fillcolor=theme.translucent(style.colour, 0.25 / max(len(curves), 2)),
            hovertemplate=f"{escape(group.name)}: RPS %{{x:.1f}}<extra></extra>",
        )
    _add_scale(figure, result)

    def opens(trace: int, point: int) -> Images | None:
        if trace >= len(curves):
            return None
        group, score = curves[trace][0], result.grid[point]
        positions = np.concatenate(group.quintiles)
        nearest = positions[np.argsort(np.abs(sample.rows["rps"].to_numpy()[positions] - score))[:24]]
        return photographs(sample, f"{group.name}: the photographs nearest to RPS {score:.1f}", nearest)

    data = [
        pd.DataFrame(
            {"group": group.name, "rps": result.grid, "density": density, "scale": result.scale.name}
        )
        for group, density in curves
    ]
    return Drawing(
        sentence=_medians_sentence(result.groups),
        figure=figure,
        table=pd.DataFrame(
            {
                sample.by: group.name,
                "Patients": group.n_patients,
                "Median RPS (95% CI)": with_interval(group.median),
                "Quartiles": f"{group.q1:.1f} to {group.q3:.1f}" if group.n_patients else "–",
            }
            for group in result.groups
        ),
        data=pd.concat(data, ignore_index=True) if data else summary_table(result),
        caption="One score per patient; each curve has area 1. Dotted lines are the scale's quintile cuts. "
        f"The strip shows the colour of each score at three lightnesses. {scale_caption(result.scale)}",
        n_patients=result.n_patients,
        n_images=result.n_images,
        notes=(*result.notes, *_without_curves(result)),
        opens=opens,
    )


def _without_curves(result: Distribution) -> list[str]:
    names: dict[str, list[str]] = {}
    for group in result.groups:
        names.setdefault(group.reason, []).append(group.name)
    return [f"No curve for {some_of(own)}: {reason}." for reason, own in names.items() if reason]


def draw_gallery(result: Distribution, sample: Sample, *, shuffle: int) -> Drawing:
    rng = np.random.default_rng(0)
    scores = sample.rows["rps"].to_numpy()

    def tile(positions: np.typing.NDArray[np.intp]) -> Tile | None:
        if not len(positions):
            return None
        # One fixed order per cell, so that a reshuffle never repeats a photograph before all were shown.
        position = int(rng.permutation(positions)[shuffle % len(positions)])
        return Tile(position, f"RPS {scores[position]:.1f}", swatches(sample, [position])[0])

    tiles = [[tile(positions) for positions in group.quintiles] for group in result.groups]
    names = [group.name for group in result.groups]
    figure, drawn = gallery(sample, tiles, rows=names, columns=_QUINTILE_NAMES, side=124)
    cells = [(group, k) for group in result.groups for k, held in enumerate(group.quintiles) if len(held)]

    def opens(trace: int, point: int) -> Images:
        group, k = cells[point]
        return photographs(sample, f"{group.name}, {QUINTILES[k]}", [drawn[point].position])

    gaps = [
        f"{group.name} has none in {listed(empty)}"
        for group in result.groups
        if (empty := [name for name, held in zip(QUINTILES, group.quintiles, strict=True) if not len(held)])
    ]
    return Drawing(
        sentence=f"Of the five pigment quintiles, {'; '.join(gaps)}."
        if 0 < len(gaps) <= 3
        else f"{counted(len(gaps), 'group')} have no photograph in some pigment quintile."
        if gaps
        else "Every group has photographs in all five pigment quintiles.",
        figure=figure,
        data=pd.DataFrame(
            {
                "group": group.name,
                "quintile": name,
                "n_images": len(held),
                "rps_shown": scores[shown.position] if shown else np.nan,
                "swatch": shown.swatch if shown else "",
                "scale": result.scale.name,
            }
            for group, row in zip(result.groups, tiles, strict=True)
            for name, held, shown in zip(QUINTILES, group.quintiles, row, strict=True)
        ),
        caption="One photograph at random from each group and quintile, over a strip of its median "
        f"background colour. {scale_caption(result.scale)}",
        n_patients=result.n_patients,
        n_images=result.n_images,
        opens=opens,
    )


def _medians_sentence(groups: tuple[GroupScores, ...]) -> str:
    known = [group for group in groups if not group.reason] or [group for group in groups if group.n_patients]
    low, high = (pick(known, key=lambda group: group.median.value) for pick in (min, max))
    if low is high:
        return f"The median score of {low.name} is {with_interval(low.median)}."
    first, second = (f"{with_interval(group.median)} in {group.name}" for group in (low, high))
    return (
        f"The median score is {first} and {second}."
        if len(known) == 2
        else f"Median scores run from {first} to {second}."
    )


def _add_scale(figure: go.Figure, result: Distribution) -> None:
    """The quintile cuts, and under the curves the strip of swatches at constant a and b."""
    edges = np.linspace(result.grid[0], result.grid[-1], _SWATCHES + 1)
    centres = (edges[:-1] + edges[1:]) / 2
    levels = result.lightness or (30.0, 45.0, 60.0)
    for row, lightness in enumerate(levels):
        colours = lab_to_hex(np.column_stack([np.full(_SWATCHES, lightness), result.scale.colour(centres)]))
        figure.add_bar(
            x=centres,
            y=[1] * _SWATCHES,
            base=row - 0.5,
            width=edges[1] - edges[0],
            marker={"color": colours, "line": {"width": 0}},
            yaxis="y2",
            showlegend=False,
            hoverinfo="skip",
        )
    bounds = np.clip([edges[0], *result.scale.cuts, edges[-1]], edges[0], edges[-1])
    line = {"color": theme.MUTED, "width": 1, "dash": "dot"}
    for cut in result.scale.cuts:
        figure.add_shape(type="line", x0=cut, x1=cut, y0=0, y1=1, yref="y domain", line=line, opacity=0.6)
    for name, low, high in zip(QUINTILES, bounds[:-1], bounds[1:], strict=True):
        if high - low > (edges[-1] - edges[0]) / 30:
            place = {"x": (low + high) / 2, "y": 1, "yref": "y domain", "yanchor": "top"}
            figure.add_annotation(text=name, showarrow=False, font_color=theme.MUTED, **place)
    peak = max((group.density.max() for group in result.groups if group.density is not None), default=1)
    figure.update_layout(
        barmode="overlay",
        showlegend=True,
        xaxis={
            "title": {"text": RPS_AXIS},
            "anchor": "y2",
            "range": [edges[0], edges[-1]],
            "showgrid": False,
        },
        yaxis={"domain": [0.2, 1], "range": [0, 1.14 * peak]},
        yaxis2={
            "domain": [0, 0.17],
            "tickvals": list(range(len(levels))),
            "ticktext": [f"L {lightness:.0f}" for lightness in levels],
            "showgrid": False,
            "fixedrange": True,
        },
    )
