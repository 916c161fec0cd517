"""Cells of the matrix up close: confusion matrices, curves and errors."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray
from PIL import Image

from cohortlens.cohorts.sample import Sample
from cohortlens.stats import metrics
from cohortlens.transfer.evaluation import Cell, TransferResult
from cohortlens.transfer.mistakes import Mistake, Mistakes
from cohortlens_app import theme
from cohortlens_app.figures.audit.boxes import confusion_grid, mistaken_images
from cohortlens_app.figures.audit.forest import NEUTRAL
from cohortlens_app.figures.audit.wording import percent, with_limits
from cohortlens_app.figures.drawing import Drawing, Images
from cohortlens_app.figures.gallery import Tile, gallery
from cohortlens_app.figures.pictures import preview
from cohortlens_app.figures.style import Style, group_styles
from cohortlens_app.figures.text import counted, escape
from cohortlens_app.figures.transfer.matrix import cell_panel, cell_title, explain_loss, study_drawing
from cohortlens_app.figures.transfer.panels import Place, panel_grid, thinned

_MOST_PANELS = 4
_RAISES, _LOWERS = (255, 60, 160), (0, 220, 255)
"""Magenta and cyan stand out from a red fundus and from a gray x-ray alike."""


def confusions(
    result: TransferResult, cells: list[Cell], notes: tuple[str, ...] = (), *, threshold: float
) -> Drawing:
    """The confusion matrices of some cells, at any threshold."""
    populations = len({cell.test for cell in cells})
    columns = populations if populations == 3 else min(len(cells), _MOST_PANELS)
    panels = [cell_panel(result, cell) for cell in cells]
    plot = confusion_grid(panels, threshold, columns=columns, box_height=80 if len(cells) == 1 else 52)
    data = pd.DataFrame(
        {"train": cell.train, "test": cell.test, "threshold": threshold}
        | asdict(metrics.confusion(cell.truth, cell.scores, threshold=threshold))
        for cell in cells
    )
    focus = cells[0] if len(cells) == 1 else result.cell(None, cells[0].test if populations == 1 else None)
    found = metrics.point_metrics(focus.truth, focus.scores, threshold=threshold)
    sentence = (
        f"{'Exploratory: at' if threshold != 0.5 else 'At'} a threshold of {threshold:g}, "
        f"{cell_title(focus)} has a sensitivity of {percent(found['sensitivity'])} and a specificity of "
        f"{percent(found['specificity'])}."
    )
    size = {"n_patients": focus.n_patients, "n_images": len(focus.truth)} if len(cells) == 1 else {}
    return study_drawing(result)(sentence=sentence, data=data, notes=notes, **plot, **size)


def curves(result: TransferResult, sample: Sample, cell: Cell) -> Drawing:
    """ROC, precision-recall and calibration curves of a cell, beside those of the home model."""
    drawing = study_drawing(result)
    size = {"n_patients": cell.n_patients, "n_images": len(cell.truth)}
    if cell.truth.all() or not cell.truth.any():
        return drawing(
            sentence=f"{cell.test} has only one class, so there are no curves to draw.",
            data=pd.DataFrame(),
            **size,
        )
    shown = [cell, result.cell(cell.test, cell.test)] if cell.difference else [cell]
    styles = group_styles(sample)
    drawn = [(each, styles.get(each.train, NEUTRAL), _curves_of(each)) for each in shown]
    tables = [
        pd.DataFrame({"train": each.train, "test": each.test, "curve": kind, **asdict(curve)})
        for each, _, found in drawn
        for kind, curve in found.items()
    ]

    def draw(columns: int) -> go.Figure:
        figure, places = _curve_axes(columns, float(cell.truth.mean()))
        for each, style, found in drawn:
            _add_curves(figure, places, each, found, style, result.threshold)
        return figure

    figure = draw(3)
    traces_each = len(figure.data) // len(shown)
    plain = (
        f"{cell_title(cell)} has an AUROC of {with_limits(cell.metrics['auroc'])} and an AUPRC of "
        f"{with_limits(cell.metrics['auprc'])}."
    )
    return drawing(
        sentence=explain_loss(cell) or plain,
        data=pd.concat(tables, ignore_index=True),
        figure=figure,
        narrow=lambda: draw(2),
        opens=lambda trace, _: mistaken_images(
            cell_panel(result, shown[trace // traces_each]), result.threshold
        ),
        **size,
    )


def _curves_of(cell: Cell) -> dict[str, metrics.Curve]:
    bins = int(np.clip(len(cell.truth) // 15, 2, 10))
    return {
        "ROC": thinned(metrics.roc_curve(cell.truth, cell.scores)),
        "Precision-recall": thinned(metrics.precision_recall_curve(cell.truth, cell.scores)),
        "Calibration": metrics.calibration_curve(cell.truth, cell.scores, bins=bins),
    }


def _curve_axes(columns: int, prevalence: float) -> tuple[go.Figure, list[Place]]:
    """Three empty panels, each with its line of chance or of perfect calibration."""
    figure, places = panel_grid(["ROC", "Precision-recall", "Calibration"], columns, own_axes=True)
    axes = [("1 − specificity", "Sensitivity"), ("Sensitivity", "PPV"), ("Mean score", "Share positive")]
    rule = {"color": theme.MUTED, "width": 1, "dash": "2px,3px"}
    for place, (x, y), (start, end) in zip(
        places, axes, [(0, 1), (prevalence, prevalence), (0, 1)], strict=True
    ):
        figure.update_xaxes(title_text=x, range=[-0.03, 1.03], dtick=0.5, **place)
        figure.update_yaxes(title_text=y, range=[-0.03, 1.03], dtick=0.5, **place)
        figure.add_shape(type="line", x0=0, x1=1, y0=start, y1=end, line=rule, layer="below", **place)
    return figure, places


def _add_curves(
    figure: go.Figure,
    places: list[Place],
    cell: Cell,
    found: dict[str, metrics.Curve],
    style: Style,
    threshold: float,
) -> None:
    name = escape(f"Trained on {cell.train}" + (" (home)" if cell.train == cell.test else ""))
    shared = {"name": name, "legendgroup": name, "hovertemplate": "%{x:.2f}, %{y:.2f}"}
    for place, (kind, curve) in zip(places, found.items(), strict=True):
        figure.add_scatter(
            x=curve.x,
            y=curve.y,
            mode="lines+markers" if kind == "Calibration" else "lines",
            line=style.line() | {"shape": "vh" if kind == "Precision-recall" else "linear"},
            marker=style.marker(),
            showlegend=kind == "ROC",
            **shared,
            **place,
        )
    at = metrics.point_metrics(cell.truth, cell.scores, threshold=threshold)
    dots = [(1 - at["specificity"], at["sensitivity"]), (at["sensitivity"], at["ppv"])]
    for place, (x, y) in zip(places[:2], dots, strict=True):
        figure.add_scatter(
            x=[x], y=[y], mode="markers", marker=style.marker(11), showlegend=False, **shared, **place
        )


def activation_overlay(sample: Sample, mistake: Mistake, size: int) -> NDArray[np.uint8]:
    """The image in gray, tinted where it drove the wrong call."""
    picture = Image.fromarray(preview(*sample.locate(mistake.position), size)).convert("L")
    evidence = np.maximum(-mistake.activation if mistake.truth else mistake.activation, 0)
    # Against the map's own mean, since a constant belongs to the bias and to no region.
    evidence = np.maximum(evidence - evidence.mean(), 0)
    smooth = Image.fromarray(evidence / max(float(evidence.max()), 1e-12)).resize(
        picture.size, Image.Resampling.BICUBIC
    )
    opacity = 0.6 * np.asarray(smooth).clip(0, 1)[..., None]
    tinted = (1 - opacity) * np.asarray(picture)[..., None] + opacity * (
        _LOWERS if mistake.truth else _RAISES
    )
    return np.asarray(tinted, np.uint8)


def errors(found: Mistakes, sample: Sample) -> Drawing:
    """The most confident errors, each above its class-activation map."""
    sentence = (
        f"At a threshold of {found.threshold:g}, {found.train} → {found.test} misses "
        f"{counted(found.missed, 'positive')} and raises {counted(found.false_alarms, 'false alarm')}."
    )
    data = pd.DataFrame(
        [("false negative" if each.truth else "false positive", each.score) for each in found.shown],
        columns=["error", "score"],
    )
    if not found.shown:
        return Drawing(sentence=sentence, data=data, n_patients=found.n_patients, n_images=found.n_images)
    tiles: list[list[Tile | None]] = []
    rows = []
    for truth, name in ((True, "Missed"), (False, "False alarms")):
        if chosen := [each for each in found.shown if each.truth == truth]:
            tiles.append([Tile(each.position, f"score {each.score:.2f}") for each in chosen])
            tiles.append(
                [Tile(each.position, pixels=activation_overlay(sample, each, 280)) for each in chosen]
            )
            rows += [name, "what lowered the score" if truth else "what raised the score"]
    figure, drawn = gallery(sample, tiles, rows=rows, side=112)
    by_position = {each.position: each for each in found.shown}

    def opens(_trace: int, point: int) -> Images:
        mistake = by_position[drawn[point].position]
        return Images(
            f"{found.train} → {found.test}: {'false negative' if mistake.truth else 'false positive'}",
            [mistake.position],
            caption=lambda _: f"score {mistake.score:.2f}",
            overlay=lambda _: activation_overlay(sample, mistake, 900),
        )

    caption = (
        "Class-activation maps come from the network's last convolution, on a 7 × 7 grid, each scaled to "
        "its own maximum."
    )
    return Drawing(
        sentence=f"{sentence} The most confident come first.",
        data=data,
        figure=figure,
        opens=opens,
        caption=caption,
        per_image=True,
        n_patients=found.n_patients,
        n_images=found.n_images,
    )
