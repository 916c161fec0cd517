"""The difference between groups, raw, adjusted and within strata, beside what the covariates alone can do."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from cohortlens.cohorts.sample import Sample
from cohortlens.stats.bootstrap import Interval
from cohortlens.xray.acquisition import describe_tie
from cohortlens.xray.confounding import STRATUM, ConfoundingResult, strata_of
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing, Images
from cohortlens_app.figures.style import new_figure
from cohortlens_app.figures.text import interval, label, listed, p_value
from cohortlens_app.figures.xray import rows

_NO_CHANGE = {"color": theme.MUTED, "dash": "dot", "width": 1}


def draw_confounding(result: ConfoundingResult, sample: Sample, _: object) -> Drawing:
    tests, focus = result.table, result.focus
    alone = result.covariate_auroc
    last = {"kind": "covariates", "label": f"{listed(result.covariates)} alone, no pixels", "note": ""}
    last_row = pd.DataFrame([last | {"auroc": alone.value, "auroc_low": alone.low, "auroc_high": alone.high}])
    table = pd.concat([tests, last_row], ignore_index=True)
    names = [
        f"Within {name}" if kind == STRATUM else name for kind, name in table[["kind", "label"]].to_numpy()
    ]
    names[-1] = f"Given only {listed(result.covariates)}"

    def opens(_trace: int, point: int) -> Images:
        among = sample.groups().notna().to_numpy(copy=True)
        if table.at[point, "kind"] == STRATUM:
            among &= np.isin(
                np.arange(len(sample)), strata_of(sample, result.covariates)[0][table.at[point, "label"]]
            )
        return Images(names[point], sample.first_of_each_patient(among))

    shown = pd.DataFrame(
        {
            "Comparison": names,
            "Patients": table["n_patients"],
            "Effect size": table["effect_size"].round(3),
            "p": table["p_adjusted"],
            f"Gray {focus.low}–{focus.high}, points": rows.intervals(table, "difference"),
            "Probe AUROC": rows.intervals(table, "auroc"),
        }
    )
    chosen = " The gray range was chosen where the raw difference is largest, which flatters that row."
    return Drawing(
        sentence=_sentence(result),
        data=table,
        figure=_figure(result, table, names),
        narrow=lambda: _figure(result, table, names).update_traces(
            texttemplate="%{x:.2f}", selector={"type": "bar"}
        ),
        table=rows.with_notes(shown, table),
        caption="Left: MANOVA on one image per patient, with permutation p-values; the adjusted test "
        "permutes within strata, and the strata's own tests are corrected together by Holm's method. "
        f"{rows.EFFECT_CAPTION} Middle: difference in the share of pixels, with robust 95% "
        f"intervals.{chosen * focus.chosen_by_data} Right: out-of-fold AUROC of boosted trees, with widened "
        "95% patient-bootstrap intervals.",
        n_patients=result.basis.n_patients,
        n_images=result.basis.n_images,
        notes=(
            *(describe_tie(result.basis.by, tie) for tie in result.ties),
            *result.basis.notes,
            *result.notes,
        ),
        opens=opens,
    )


def _figure(result: ConfoundingResult, table: pd.DataFrame, names: list[str]) -> go.Figure:
    focus = result.focus
    titles = ["Whole<br>histogram", f"Gray<br>{focus.low}–{focus.high}", "Probe"]
    grid = make_subplots(
        cols=3, shared_yaxes=True, horizontal_spacing=0.04, subplot_titles=titles, column_widths=[4, 3, 3]
    )
    figure = new_figure(grid=grid)
    colours = [rows.ACCENT] * (len(table) - 1) + [theme.GROUP_COLOURS[1]]
    figure.add_trace(rows.effect_bars(result.table), row=1, col=1)
    figure.add_trace(rows.dots(table, "difference"), row=1, col=2)
    figure.add_trace(rows.dots(table, "auroc", colours), row=1, col=3)
    figure.add_vline(0, line=_NO_CHANGE, row=1, col=2).add_vline(0.5, line=_NO_CHANGE, row=1, col=3)
    for boundary in (1.5, len(table) - 1.5):
        figure.add_hline(boundary, line={"color": theme.GRID, "width": 1})
    rows.name_rows(figure, names, width=20)
    figure.update_xaxes(title_text="Effect size", **rows.effect_axis(table, room=2.6), col=1)
    figure.update_xaxes(title_text=label(f"{focus.higher} minus {focus.lower} (points)", 18), col=2)
    lowest = np.nanmin([0.42, *(table["auroc_low"] - 0.02)])
    figure.update_xaxes(title_text="AUROC", range=[lowest, 1.02], col=3)
    return figure.update_layout(margin_t=40, height=figure.layout.height + 55)


def _sentence(result: ConfoundingResult) -> str:
    raw, adjusted = result.table.iloc[0], result.table.iloc[1]
    by, held = result.basis.by, listed(result.covariates)
    if result.verdict == "inseparable":
        return str(adjusted["note"])
    change = (
        f"effect size {raw['effect_size']:.2f} raw, {adjusted['effect_size']:.2f} adjusted; "
        f"{p_value(adjusted['p_adjusted'])} after adjusting"
    )
    opening = {
        "remains": f"The histograms still differ by {by} with {held} held fixed",
        "vanishes": f"The difference by {by} is no longer detected once {held} is held fixed",
        "thin": f"The histograms differ by {by}, but too few patients are alike in {held} to tell whether "
        "that is why",
        "unclear": f"With {held} held fixed, the difference by {by} is not much smaller but could be chance, "
        f"so it is not clear whether {held} is the cause",
        "no difference": f"No difference by {by} was detected, with or without {held} held fixed",
        "too few": f"There are too few patients to tell whether the histograms differ by {by}",
    }[result.verdict]
    probes = ""
    if not np.isnan(result.histogram_auroc.value):
        probes = (
            f" A probe reaches AUROC {_text(result.histogram_auroc)} from the histogram and "
            f"{_text(result.covariate_auroc)} from {held} alone."
        )
    return f"{opening} ({change}).{probes}"


def _text(auroc: Interval) -> str:
    return interval(auroc.value, auroc.low, auroc.high)
