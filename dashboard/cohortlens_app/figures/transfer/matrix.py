"""The train-by-test matrix, and what each model loses against the home-trained one."""

import math
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.stats.metrics import METRIC_NAMES, Metric
from cohortlens.transfer.design import COMBINED, SAME_SIZE
from cohortlens.transfer.evaluation import Cell, TransferResult
from cohortlens_app import theme
from cohortlens_app.figures.audit.boxes import RIGHT, Box, Panel, box_figure, mistaken_images, shade
from cohortlens_app.figures.audit.forest import NEUTRAL, Line, forest
from cohortlens_app.figures.audit.wording import (
    metric_phrase,
    metric_title,
    percent,
    plain,
    signed,
    signed_or_thin,
    with_limits,
)
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.style import group_styles
from cohortlens_app.figures.text import escape, label

LOSS_NAMES = {
    "ranking": "ranking",
    "threshold": "threshold",
    "unclear": "too few patients to tell",
    "none": "no loss",
}
_ALWAYS_SHOWN: tuple[Metric, ...] = ("auroc", "auprc", "sensitivity", "specificity", "prevalence")
_SHORT = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "sensitivity": "sens.",
    "specificity": "spec.",
    "prevalence": "prev.",
}
_MOST_DETAILED_COLUMNS = 4
_MOST_SHOWN_TOGETHER = 3


def study_drawing(result: TransferResult) -> Callable[..., Drawing]:
    """A drawing with the size and the caption that the views of the whole matrix share."""
    design = result.predictions.design
    tested = design.models[0].tested
    scheme = (
        "tested on a held-out tenth of the patients"
        if design.held_out
        else "each image scored by a model that never saw its patient"
    )
    caption = (
        f"{result.predictions.method}, for {design.label}; {scheme}. 95% intervals are from a bootstrap of "
        "patients"
    )
    caption += "." if design.held_out else ", widened by √2 where scores are cross-fitted."
    if result.examination:
        caption += f" Each {result.examination} is scored by its highest image."
    return partial(
        Drawing, caption=caption, n_images=int(tested.sum()), n_patients=len(np.unique(design.units[tested]))
    )


def cells_on_show(result: TransferResult, test: str | None) -> tuple[list[Cell], tuple[str, ...]]:
    """All cells or, where they would not fit a page, those of one test population and a note that says so."""
    if len(result.predictions.design.populations) <= _MOST_SHOWN_TOGETHER:
        return list(result.cells), ()
    test = result.cell(None, test).test
    note = f"Only the models tested on {test} are shown. The option “Tested on” chooses another population."
    return [cell for cell in result.cells if cell.test == test], (note,)


def cell_title(cell: Cell) -> str:
    """`retcam → neo`."""
    return f"{cell.train} → {cell.test}"


def cell_panel(result: TransferResult, cell: Cell) -> Panel:
    """A cell's images with their labels and scores."""
    return Panel(cell_title(cell), result.predictions.design.positions[cell.entries], cell.truth, cell.scores)


def _beside(cell: Cell, name: Metric) -> str:
    value = cell.metrics[name].value
    return f"{_SHORT[name]} " + (
        f"{value:.2f}" if name.startswith("au") and math.isfinite(value) else percent(value)
    )


def _box_text(cell: Cell, metric: Metric, columns: int) -> str:
    """As much as fits: with many columns, the rest is left to the hover text and the table."""
    value, _, limits = with_limits(cell.metrics[metric]).partition(" ")
    headline = f"<b>{_SHORT.get(metric, '')} {value}</b>"
    others = [_beside(cell, name) for name in _ALWAYS_SHOWN if name != metric]
    if columns <= 2:
        pairs = [" · ".join(others[start : start + 2]) for start in range(0, len(others), 2)]
        return "<br>".join([headline, limits, *pairs])
    return "<br>".join([headline, limits, *others]) if columns <= _MOST_DETAILED_COLUMNS else value


def _strengths(result: TransferResult, metric: Metric) -> NDArray[np.float64]:
    """Shades from 0 to 1. They span at least 0.15 of the metric, so that noise is not drawn as contrast."""
    values = pd.Series([abs(cell.metrics[metric].value) for cell in result.cells])
    return np.asarray((1 - (values.max() - values) / max(values.max() - values.min(), 0.15)).fillna(0))


def matrix(result: TransferResult, metric: Metric) -> Drawing:
    """One metric for every model on every population."""
    design = result.predictions.design
    rows, columns = design.rows, list(dict.fromkeys(cell.test for cell in result.cells))
    boxes = [
        Box(
            columns.index(cell.test),
            rows.index(cell.train),
            shade(RIGHT, strength),
            _box_text(cell, metric, len(columns)),
            "<br>".join(
                [
                    escape(cell_title(cell)),
                    *(f"{metric_title(name)} {with_limits(cell.metrics[name])}" for name in _ALWAYS_SHOWN),
                ]
            ),
        )
        for cell, strength in zip(result.cells, _strengths(result, metric), strict=True)
    ]
    lines = max(box.text.count("<br>") + 1 for box in boxes)
    crowded = len(columns) > _MOST_DETAILED_COLUMNS
    figure = box_figure(boxes, height=(16 * lines + 18) * len(rows) + (180 if crowded else 70))
    for cell, box in zip(result.cells, boxes, strict=True):
        if cell.train == cell.test:
            outline = {"x0": box.x - 0.49, "x1": box.x + 0.49, "y0": box.y - 0.48, "y1": box.y + 0.48}
            figure.add_shape(type="rect", line={"color": theme.MUTED, "width": 1.5}, **outline)
    for axis, names, width, title in (
        (figure.update_xaxes, columns, 22 if crowded else 40 // len(columns), "Tested on"),
        (figure.update_yaxes, list(rows), 22 if crowded else 14, "Trained on"),
    ):
        ticks = {"tickvals": list(range(len(names))), "ticktext": [label(name, width) for name in names]}
        axis(showticklabels=True, title_text=title, **ticks)
    figure.update_xaxes(tickangle=-90 if crowded else 0)
    figure.update_layout(
        xaxis={"side": "top", "range": [-0.51, len(columns) - 0.49]}, yaxis_range=[len(rows) - 0.49, -0.51]
    )
    return study_drawing(result)(
        sentence=_matrix_sentence(result, metric),
        data=result.table(),
        figure=figure,
        notes=(*design.notes, *_threshold_note(result)),
        opens=lambda _, point: mistaken_images(cell_panel(result, result.cells[point]), result.threshold),
    )


def _threshold_note(result: TransferResult) -> list[str]:
    moved = result.threshold != 0.5
    return (
        [f"Exploratory: the threshold is {result.threshold:g}, not the 0.5 that training aims at."]
        if moved
        else []
    )


def _matrix_sentence(result: TransferResult, metric: Metric) -> str:
    worst, name = result.cell(), result.predictions.design.label
    if worst.loss is None:
        return (
            f"For {name}, {metric_phrase(metric)} is {with_limits(worst.metrics[metric])} for "
            f"{cell_title(worst)}."
        )
    home = result.cell(worst.test, worst.test)
    shown: list[Metric] = [metric] if metric != "auroc" else ["auroc", "sensitivity", "specificity"]
    changes = ", ".join(
        f"{metric_phrase(name)} {plain(worst.metrics[name])} vs {plain(home.metrics[name])}" for name in shown
    )
    return (
        f"For {name} in {worst.test}, the model trained on {worst.train} against the one trained at home: "
        f"{changes}."
    )


def explain_loss(cell: Cell) -> str:
    """Where a cell's loss comes from, and what a local threshold would do about it."""
    if cell.loss is None:
        return ""
    auroc = f"AUROC {signed(cell.difference['auroc'])}"
    hit: Metric = min(("sensitivity", "specificity"), key=lambda name: cell.difference[name].value)
    change = f"{hit} {signed(cell.difference[hit])}"
    text = {
        "ranking": f"loses in ranking, which no threshold can mend: {auroc}",
        "threshold": f"loses at the threshold, with no clear fall in ranking: {change}, {auroc}",
        "unclear": f"has too few test patients to show a loss or rule one out: {auroc}, {change}",
        "none": f"does about as well as the home model: {auroc}",
    }[cell.loss]
    text = f"{cell_title(cell)} {text}."
    if cell.reset and cell.loss != "none":
        now, reset = cell.metrics, cell.reset
        text += (
            f" A threshold set on {reset.patients} local patients takes sensitivity from "
            f"{percent(now['sensitivity'].value)} to {percent(reset.sensitivity.value)} and specificity "
            f"from {percent(now['specificity'].value)} to {percent(reset.specificity.value)}."
        )
    return text


def differences(result: TransferResult, sample: Sample, metric: Metric, test: str | None = None) -> Drawing:
    """Each model minus the home-trained one, on the same images."""
    styles = group_styles(sample)
    cells, notes = cells_on_show(result, test)
    compared = sorted(
        (cell for cell in cells if cell.difference),
        key=lambda cell: result.predictions.design.populations.index(cell.test),
    )
    columns = ["train", "test", *(f"{metric}_difference{end}" for end in ("", "_low", "_high")), "loss"]
    data = result.table().reindex(columns=columns).dropna(subset=columns[2])
    if not compared or metric == "prevalence":
        reason = (
            "Prevalence is the same for every model."
            if compared
            else "Only one population can train a model, so there is none to compare it with."
        )
        return study_drawing(result)(sentence=reason, data=data)
    lines = [
        Line(
            f"Tested on {cell.test}",
            cell.train,
            cell.difference[metric],
            signed_or_thin(cell.difference[metric]),
            styles.get(cell.train, NEUTRAL),
            thin=cell.train == SAME_SIZE,
            images=partial(mistaken_images, cell_panel(result, cell), result.threshold),
        )
        for cell in compared
    ]
    plot = forest(lines, axis=f"{METRIC_NAMES[metric].partition(' (')[0]} minus the home model's", rule=0)
    return study_drawing(result)(
        sentence=explain_loss(result.cell(None, test if notes else None)), data=data, notes=notes, **plot
    )


def causes(result: TransferResult) -> Drawing:
    """For each model away from home: the kind of loss, and what a local threshold recovers."""
    away = [cell for cell in result.cells if cell.loss]
    reading = pd.DataFrame(
        {
            "Model": cell_title(cell),
            "Loss": LOSS_NAMES[cell.loss or "none"],
            "AUROC against home": signed(cell.difference["auroc"]),
            "Sensitivity": plain(cell.metrics["sensitivity"]),
            "Sensitivity, re-set": with_limits(cell.reset.sensitivity) if cell.reset else "too few patients",
            "Specificity": plain(cell.metrics["specificity"]),
            "Specificity, re-set": with_limits(cell.reset.specificity) if cell.reset else "too few patients",
            "Threshold, re-set": with_limits(cell.reset.threshold) if cell.reset else "–",
            "Local patients": cell.reset.patients if cell.reset else 0,
        }
        for cell in away
    )
    table = result.table()
    data = table.loc[table["loss"].notna()].filter(
        regex="^(train|test|loss|auroc_difference.*|sensitivity|specificity|reset_.*)$"
    )
    return study_drawing(result)(
        sentence=_variety_sentence(result, away), data=data, table=reading if away else None
    )


def _variety_sentence(result: TransferResult, away: list[Cell]) -> str:
    if not away:
        return "Only one population can train a model, so there is no loss against a home model to explain."
    kinds = Counter(LOSS_NAMES[cell.loss] for cell in away if cell.loss)
    text = f"Losses away from home: {', '.join(f'{name} ({count})' for name, count in kinds.items())}."
    test = result.cell().test
    if math.isnan(result.more_data[test]["auroc"].low):
        return f"{text} The test set is too small to separate more variety from more data."
    return (
        f"{text} On {test}, combined training changes AUROC by "
        f"{signed(result.cell(COMBINED, test).difference['auroc'])}: "
        f"{signed(result.cell(SAME_SIZE, test).difference['auroc'])} from more variety at the same size, "
        f"and {signed(result.more_data[test]['auroc'])} from more images."
    )


def results_table(result: TransferResult) -> Drawing:
    """The test results as a table (Chen et al., Table 2)."""
    reading = pd.DataFrame(
        {"Trained on": cell.train, "Tested on": cell.test, "Tested": len(cell.truth)}
        | {metric_title(name): with_limits(cell.metrics[name]) for name in _ALWAYS_SHOWN}
        for cell in result.cells
    )
    aurocs = result.table()["auroc"]
    sentence = (
        f"{result.predictions.method}: AUROC runs from {aurocs.min():.2f} to {aurocs.max():.2f} over "
        f"{len(result.cells)} cells."
    )
    return study_drawing(result)(
        sentence=sentence, data=result.table(), table=reading, notes=tuple(_threshold_note(result))
    )
