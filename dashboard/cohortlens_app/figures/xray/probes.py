"""Figures of how well models tell the groups apart. They never show a guess about one image."""

import numpy as np
import pandas as pd

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import NotEstimable
from cohortlens.xray.acquisition import named
from cohortlens.xray.probes.probe import MODEL_TITLES, ProbeResult
from cohortlens.xray.probes.task import REST
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.style import Style, gray_axis, new_figure
from cohortlens_app.figures.text import escape, interval, listed
from cohortlens_app.figures.xray import rows

CNN = MODEL_TITLES["cnn"]
STYLES = {title: Style.nth(index) for index, title in enumerate(MODEL_TITLES.values())}


def best_histogram_probe(result: ProbeResult) -> pd.Series | None:
    """The row of the model with the highest AUROC among those that see no image."""
    table = result.table[(result.table["within"] == "") & (result.table["model"] != CNN)]
    return table.loc[table["auroc"].idxmax()] if len(table) else None


def strongest_band(result: ProbeResult) -> pd.Series | None:
    """The band that the best probe leans on most, if that probe beats chance."""
    best = best_histogram_probe(result)
    if best is None or not best["auroc_low"] > 0.5:
        return None
    bands = result.importance[result.importance["model"] == best["model"]].fillna(0)
    return bands.loc[bands["auroc_drop"].idxmax()]


def draw_probes(result: ProbeResult, _sample: Sample, _: object) -> Drawing:
    table = result.table
    names = [
        f"{model}, within {cohort}" if cohort else model
        for model, cohort in table[["model", "within"]].to_numpy()
    ]
    figure = new_figure(x="AUROC (0.5 is chance)")
    figure.add_trace(rows.dots(table, "auroc", [STYLES[model].colour for model in table["model"]]))
    figure.add_vline(0.5, line={"color": theme.MUTED, "dash": "dot", "width": 1})
    figure.update_xaxes(range=[min(0.45, table["auroc_low"].min() - 0.02), 1.01])
    rows.name_rows(figure, names)

    shown = pd.DataFrame(
        {
            "Model": names,
            "AUROC": rows.intervals(table, "auroc"),
            "Accuracy": rows.intervals(table, "accuracy"),
        }
    )
    if len(result.classes) > 2:
        shown["Macro F1"] = rows.intervals(table, "macro_f1")
    notes = list(result.basis.notes)
    if len(unscored := table.loc[table["auroc"].isna(), "within"].unique()):
        notes.append(f"A group has too few patients for a score within {listed(list(unscored))}.")
    return Drawing(
        sentence=_sentence(result),
        data=table,
        figure=figure,
        table=shown,
        caption=f"Scores are out of fold, in five folds of whole patients{_averaging(result)}. Intervals "
        "are 95% patient-bootstrap intervals, widened by √2 because the folds share training data. Always "
        f"naming the largest class would have an accuracy of {table['largest_share'].iloc[0]:.2f}.",
        n_patients=result.basis.n_patients,
        n_images=result.basis.n_images,
        notes=tuple(notes),
    )


def draw_roc(result: ProbeResult, _sample: Sample, _: object) -> Drawing:
    figure = new_figure(x="False positive rate", y="True positive rate", height=400)
    figure.add_shape(
        type="line", x0=0, y0=0, x1=1, y1=1, line={"color": theme.MUTED, "dash": "dot", "width": 1}
    )
    data = []
    for (_index, row), curve in zip(result.table.iterrows(), result.curves, strict=False):
        model = row["model"]
        figure.add_scatter(
            x=curve.x,
            y=curve.y,
            mode="lines",
            name=f"{model} ({row['auroc']:.2f})",
            line=STYLES[model].line(),
            hovertemplate=f"{model}: %{{y:.0%}} found at %{{x:.0%}} false alarms<extra></extra>",
        )
        data.append(
            pd.DataFrame({"model": model, "false_positive_rate": curve.x, "true_positive_rate": curve.y})
        )
    figure.update_xaxes(range=[-0.01, 1]).update_yaxes(range=[0, 1.01])
    figure.update_layout(legend={"orientation": "v", "x": 1, "xanchor": "right", "y": 0.02})
    best = int(result.table["auroc"].iloc[: len(result.curves)].idxmax())
    found = np.interp(0.1, result.curves[best].x, result.curves[best].y)
    whom = named(result.basis.by, result.classes[1]) if len(result.classes) == 2 else "a group, on average"
    return Drawing(
        sentence=f"At 10% false alarms, the best model recognises {found:.0%} of the images of {whom}.",
        data=pd.concat(data, ignore_index=True),
        figure=figure,
        caption=f"ROC curves of out-of-fold scores{_averaging(result)}, with each model's AUROC.",
        n_patients=result.basis.n_patients,
        n_images=result.basis.n_images,
    )


def draw_importance(result: ProbeResult, gray: tuple[int, int] | None) -> Drawing:
    if result.importance.empty:
        raise NotEstimable("Only a probe of the histogram has gray values to show. Add one under Models.")
    figure = new_figure(y="AUROC lost without these values", height=300)
    for model, bands in result.importance.groupby("model", sort=False):
        figure.add_scatter(
            x=(bands["gray_low"] + bands["gray_high"]) / 2,
            y=bands["auroc_drop"],
            mode="lines+markers",
            name=escape(model),
            line=STYLES[model].line(),
            marker=STYLES[model].marker(6),
            customdata=bands[["gray_low", "gray_high", "drop_min", "drop_max"]].to_numpy(),
            hovertemplate="gray %{customdata[0]}–%{customdata[1]}: %{y:.3f} "
            "(folds %{customdata[2]:.3f} to %{customdata[3]:.3f})",
        )
    gray_axis(figure, gray)
    figure.update_yaxes(zeroline=True).update_layout(showlegend=True)
    sentence = "No probe of the histogram beats chance, so these ups and downs are noise."
    if (band := strongest_band(result)) is not None:
        sentence = (
            f"The best probe ({band['model']}) leans most on gray {band['gray_low']}–{band['gray_high']}: "
            f"without those values it loses {band['auroc_drop']:.3f} of AUROC ({band['drop_min']:.3f} to "
            f"{band['drop_max']:.3f} across folds)."
        )
    return Drawing(
        sentence=sentence,
        data=result.importance,
        figure=figure,
        caption="Permutation importance of bands of gray values on held-out images, averaged over five "
        "folds.",
        n_patients=result.basis.n_patients,
        n_images=result.basis.n_images,
    )


def task_words(result: ProbeResult) -> str:
    """`view PA from view AP`, `Site 1, Site 2 and Site 3 apart`, or `the 6 groups of race apart`."""
    by = result.basis.by
    names = [name if name == REST else named(by, name) for name in result.classes]
    if len(names) == 2:
        return f"{names[1]} from {names[0]}"
    return f"{listed(names)} apart" if len(names) <= 4 else f"the {len(names)} groups of {by} apart"


def _sentence(result: ProbeResult) -> str:
    def score(row: pd.Series) -> str:
        return f"AUROC {interval(row['auroc'], row['auroc_low'], row['auroc_high'])}"

    parts = []
    source = "the histogram" if result.gray == (1, 255) else f"gray {result.gray[0]}–{result.gray[1]}"
    if (best := best_histogram_probe(result)) is not None:
        parts.append(
            f"From {source} alone, the best probe ({best['model']}) tells {task_words(result)} with "
            f"{score(best)}."
        )
        if not best["auroc_low"] > 0.5:
            few = result.basis.too_few
            parts.append(
                "There are too few patients to tell that from chance." if few else "Chance could give that."
            )
    cnn = result.table[(result.table["model"] == CNN) & (result.table["within"] == "")]
    parts += [
        f"A CNN on the full image tells {task_words(result)} with {score(row)}." for _, row in cnn.iterrows()
    ]
    return " ".join(parts)


def _averaging(result: ProbeResult) -> str:
    return ", averaged over each group against the rest" if len(result.classes) > 2 else ""
