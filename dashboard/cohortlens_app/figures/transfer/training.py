"""How the models were made: preprocessing, splits, loss curves, folds and kept runs."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from PIL import Image

from cohortlens.cohorts.sample import Sample
from cohortlens.models.recipe import BACKBONE_TITLES, Recipe
from cohortlens.stats.bootstrap import Interval
from cohortlens.stats.metrics import METRIC_NAMES, Metric, auprc, precision_recall_curve
from cohortlens.transfer.comparison import RunComparison
from cohortlens.transfer.design import FOLDS, SAME_SIZE
from cohortlens.transfer.evaluation import TransferResult
from cohortlens.transfer.predictions import Fit
from cohortlens.transfer.preprocessing import Preprocessing
from cohortlens.transfer.study import Plan
from cohortlens_app.figures.audit.boxes import Panel, mistaken_images
from cohortlens_app.figures.audit.forest import Line, forest
from cohortlens_app.figures.audit.wording import metric_phrase, with_limits
from cohortlens_app.figures.drawing import Drawing, Images
from cohortlens_app.figures.gallery import Tile, gallery
from cohortlens_app.figures.style import Style
from cohortlens_app.figures.text import counted
from cohortlens_app.figures.transfer.panels import panel_grid, thinned

_MOST_COLUMNS = 5
_DEVICES = {"cpu": "this CPU", "cuda": "this GPU", "mps": "this GPU"}


def preprocessing(shown: Preprocessing, sample: Sample) -> Drawing:
    """One image after each step (Chen et al., Figure 1)."""
    tiles = []
    for step in shown.steps:
        picture = Image.fromarray(step.pixels)
        picture.thumbnail((640, 640))
        tiles.append(Tile(shown.position, step.name, pixels=np.asarray(picture)))
    figure, _ = gallery(sample, [tiles], side=200)
    data = pd.DataFrame(
        [(step.name, *step.pixels.shape[1::-1]) for step in shown.steps], columns=["step", "width", "height"]
    )
    photograph = len(shown.steps) > 2
    return Drawing(
        sentence=(
            "Local contrast is raised, the green channel is kept, noise is smoothed, and the result is "
            "resized for the network."
            if photograph
            else "An x-ray is only resized for the network."
        ),
        data=data,
        figure=figure,
        caption="CLAHE with a clip limit of 2 on 8 × 8 tiles; a 3 × 3 Wiener filter." if photograph else "",
        n_patients=1,
        n_images=1,
        opens=lambda _, point: Images(
            shown.steps[point].name, [shown.position], overlay=lambda _: shown.steps[point].pixels
        ),
    )


def duration(seconds: float) -> str:
    """`40 minutes`, `5 hours`, `3 days`."""
    for unit, length in (("day", 86_400), ("hour", 3600)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(max(1, round(seconds / 60)), "minute")


def estimate(plan: Plan, recipe: Recipe) -> str:
    """What a study will train, and for how long."""
    backbone = BACKBONE_TITLES[recipe.backbone]
    if plan.least_seconds is None or plan.most_seconds is None:
        return f"Quick mode fits {plan.networks} logistic heads on frozen {backbone} features."
    least, most = duration(plan.least_seconds), duration(plan.most_seconds)
    span = (
        f"about {most}"
        if least == most
        else f"between {least} and {most}, depending on when training stops early"
    )
    return (
        f"Paper mode fine-tunes {plan.networks} {backbone} networks for up to "
        f"{counted(recipe.epochs, 'epoch')} each. At {plan.images_per_second:,.1f} images a second on "
        f"{_DEVICES.get(plan.device or '', 'this device')}, that takes {span}."
    )


def splits(plan: Plan, recipe: Recipe) -> Drawing:
    """Who is in each part of each fold (Chen et al., Table 1)."""
    table = plan.splits
    described = table.assign(
        text=[f"{row.positive:,} + {row.negative:,} ({row.patients:,})" for row in table.itertuples()]
    )
    reading = pd.DataFrame(
        {"Split": split.capitalize()}
        | dict(zip(block["population"] + ": " + block["part"], block["text"], strict=True))
        for split, block in described.groupby("split")
    )
    caption = "Each cell gives positive + negative images, and in brackets their patients."
    return Drawing(
        sentence=f"{estimate(plan, recipe)} {caption}", data=table, table=reading, notes=plan.notes
    )


def _loss_figure(fits: Sequence[Fit], columns: int) -> go.Figure:
    models = list(dict.fromkeys(fit.model for fit in fits))
    figure, places = panel_grid(models, columns)
    for fit in fits:
        style, name = Style.nth(fit.fold), f"Fold {fit.fold + 1}"
        for validation, values in ((True, fit.validation_loss), (False, fit.training_loss)):
            figure.add_scatter(
                # A trace without points would have no panel and no legend entry.
                x=list(range(1, len(values) + 1)) or [1],
                y=values or [np.nan],
                mode="lines+markers" if len(values) == 1 else "lines",
                line=style.line(2 if validation else 1),
                opacity=1 if validation else 0.45,
                name=name,
                legendgroup=name,
                showlegend=validation and fit.model == models[0],
                hovertemplate=f"{'validation' if validation else 'training'}, epoch %{{x}}: %{{y:.3f}}",
                **places[models.index(fit.model)],
            )
    epochs = max(2, *(len(fit.training_loss) for fit in fits))
    figure.update_xaxes(title_text="Epoch", range=[0.8, epochs + 0.2], dtick=max(1, epochs // 4), tick0=0)
    return figure.update_yaxes(title_text="Cross-entropy", col=1)


def losses(fits: Sequence[Fit]) -> Drawing:
    """Training and validation loss of every network, as far as each has come."""
    data = pd.DataFrame(
        [
            (fit.model, fit.fold + 1, epoch, *pair)
            for fit in fits
            for epoch, pair in enumerate(zip(fit.training_loss, fit.validation_loss, strict=True), 1)
        ],
        columns=["model", "fold", "epoch", "training_loss", "validation_loss"],
    )
    if not fits:
        return Drawing(
            sentence="Quick mode trains no network. Switch the mode to Paper to fine-tune one.", data=data
        )
    epochs = [len(fit.training_loss) for fit in fits]
    improving = sum(bool(fit.scores) and min(fit.validation_loss) == fit.validation_loss[-1] for fit in fits)
    sentence = (
        f"{sum(bool(fit.scores) for fit in fits)} of {len(fits)} networks are trained, for at most "
        f"{counted(max(epochs), 'epoch')}."
    )
    if improving:
        sentence += f" {improving} were still improving at the last epoch, so more epochs may do better."
    return Drawing(
        sentence=sentence,
        data=data,
        figure=_loss_figure(fits, _MOST_COLUMNS),
        narrow=lambda: _loss_figure(fits, 2),
        caption="Bold lines are validation loss, faint ones training loss.",
    )


def _fold_figure(data: pd.DataFrame, columns: int) -> go.Figure:
    models = list(data["model"].unique())
    figure, places = panel_grid(models, columns)
    for (model, fold, area, chosen), curve in data.groupby(["model", "fold", "auprc", "chosen"], sort=False):
        figure.add_scatter(
            x=curve["recall"],
            y=curve["precision"],
            mode="lines",
            line=Style.nth(fold - 1).line(3.5 if chosen else 1.5) | {"shape": "vh"},
            name=f"Fold {fold}",
            legendgroup=f"Fold {fold}",
            showlegend=model == models[0],
            hovertemplate=f"AUPRC {area:.2f}{', chosen' if chosen else ''}",
            **places[models.index(model)],
        )
    figure.update_xaxes(title_text="Sensitivity (recall)", range=[-0.03, 1.03], dtick=0.5)
    return figure.update_yaxes(range=[-0.03, 1.03], dtick=0.5).update_yaxes(
        title_text="PPV (precision)", col=1
    )


def folds(result: TransferResult) -> Drawing:
    """Each fold's precision-recall curve on its own validation images (Chen et al., Figure 2)."""
    predictions, design = result.predictions, result.predictions.design
    models = [(index, model) for index, model in enumerate(design.models) if model.row != SAME_SIZE]
    tables, panels = [], []
    for (index, model), fold in product(models, range(FOLDS)):
        rows, scores = design.validation(model, fold), predictions.fold_scores(model, fold)
        truth = design.truth[rows]
        curve = thinned(precision_recall_curve(truth, scores))
        chosen = bool(predictions.chosen) and predictions.chosen[index] == fold
        about = {"model": model.name, "fold": fold + 1, "auprc": auprc(truth, scores), "chosen": chosen}
        tables.append(pd.DataFrame(about | {"recall": curve.x, "precision": curve.y}))
        panels.append(Panel(f"{model.name}, fold {fold + 1}", design.positions[rows], truth, scores))
    data = pd.concat(tables, ignore_index=True)
    areas = data.drop_duplicates(["model", "fold"]).groupby("model", sort=False)["auprc"]
    summary = ", ".join(f"{values.mean():.2f} ± {values.std():.2f} for {name}" for name, values in areas)
    in_folds = design.fold >= 0
    return Drawing(
        sentence=f"Over five folds, AUPRC (mean ± SD) is {summary}.",
        data=data,
        figure=_fold_figure(data, _MOST_COLUMNS),
        narrow=lambda: _fold_figure(data, 2),
        caption=f"{predictions.method}."
        + (" The thick curve is the fold that went on to the test sets." if predictions.run else ""),
        n_images=int(in_folds.sum()),
        n_patients=len(np.unique(design.units[in_folds])),
        opens=lambda trace, _: mistaken_images(panels[trace], result.threshold),
    )


def runs(comparison: RunComparison, metric: Metric) -> Drawing:
    """The cells of all finished runs, side by side."""
    cells = comparison.cells
    if cells.empty:
        return Drawing(sentence="No paper-mode run on these cohorts has finished yet.", data=cells)
    kept = {run.id: run for run in comparison.runs if run.id in set(cells["run"])}
    lines = []
    for (train, test), block in cells.groupby(["train", "test"], sort=False):
        for _, row in block.iterrows():
            run, found = kept[row["run"]], Interval(row[metric], row[f"{metric}_low"], row[f"{metric}_high"])
            name = f"{BACKBONE_TITLES[run.recipe.backbone]}, {run.label}, {run.id}"
            lines.append(
                Line(
                    f"{train} → {test}",
                    name,
                    found,
                    with_limits(found),
                    Style.nth(list(kept).index(run.id)),
                    aside=f"n = {row['n']:,}",
                )
            )
    means = cells.groupby("run")[metric].mean()
    span = (
        f"is {means.iloc[0]:.2f}" if len(kept) == 1 else f"runs from {means.min():.2f} to {means.max():.2f}"
    )
    return Drawing(
        sentence=(
            f"In {counted(len(kept), 'finished run')}, mean {metric_phrase(metric)} over the cells {span}."
        ),
        data=cells,
        caption=(
            "Each run is scored on its own test images at a threshold of 0.5, with 95% patient-bootstrap "
            "intervals."
        ),
        **forest(lines, axis=METRIC_NAMES[metric]),
    )
