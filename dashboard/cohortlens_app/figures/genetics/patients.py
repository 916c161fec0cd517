"""The PheWAS plot, and what the files for a GWAS hold."""

import math

import numpy as np

from cohortlens.cohorts.sample import Sample
from cohortlens.genetics.handover import Handover
from cohortlens.genetics.phewas import NOT_CONVERGED, Phewas
from cohortlens.stats.correction import ALPHA
from cohortlens_app.figures.drawing import Drawing, Images
from cohortlens_app.figures.genetics.parts import GUIDE, LOG_P_AXIS, labels_that_fit, p_text
from cohortlens_app.figures.pigment.parts import photographs
from cohortlens_app.figures.style import Style, new_figure
from cohortlens_app.figures.text import counted, escape, interval, listed

_NAMED = 8


def draw_phewas(result: Phewas, sample: Sample) -> Drawing:
    table = result.table.assign(scale=sample.pool.scale)
    fitted = table[table["reason"] == ""].reset_index(drop=True)
    notes = list(result.notes)
    if failed := list(table["diagnosis"][table["reason"] == NOT_CONVERGED]):
        notes.append(
            "The model did not converge for "
            f"{listed(failed[:_NAMED])}{', and others' * (len(failed) > _NAMED)}."
        )
    if rare := len(table) - result.n_tests:
        notes.append(
            f"Not tested, with fewer than {result.min_cases:,} cases or controls: {rare:,} of "
            f"{len(table):,} diagnoses."
        )
    if fitted.empty:
        sentence = (
            f"No diagnosis has an estimate. The commonest has {counted(table['n_cases'].max(), 'case')}."
        )
        return Drawing(
            sentence=sentence,
            data=table,
            notes=tuple(notes),
            n_patients=result.n_patients,
            n_images=result.n_images,
        )

    clear = fitted[fitted["p_adjusted"] < ALPHA].sort_values("minus_log10_p", ascending=False)
    odds = [interval(row.odds_ratio, row.low, row.high) for row in fitted.itertuples()]
    fitted = fitted.assign(odds=odds, p_text=fitted["minus_log10_p"].map(p_text))
    figure = new_figure(x="Diagnoses", y=LOG_P_AXIS, height=340)
    notable = fitted if len(fitted) <= _NAMED else clear
    height = notable["minus_log10_p"] / fitted["minus_log10_p"].max()
    named = labels_that_fit(notable.index.to_series() / len(fitted), height, width=0.35).reindex(
        fitted.index, fill_value=False
    )
    sides = [fitted[fitted["beta"] >= 0], fitted[fitted["beta"] < 0]]
    for index, (rows, name, symbol) in enumerate(
        zip(sides, ("Commoner", "Rarer"), ("triangle-up", "triangle-down"), strict=True)
    ):
        names = rows["diagnosis"].str.slice(0, 40).map(escape).astype("str")
        figure.add_scatter(
            x=rows.index,
            y=rows["minus_log10_p"],
            name=f"{name} with more pigment",
            mode="markers+text",
            marker={"color": Style.nth(1 - index).colour, "size": 9, "symbol": symbol},
            text=names.where(named[rows.index], ""),
            textposition=np.where(rows.index < len(fitted) / 2, "middle right", "middle left"),
            hovertext=names + ": odds ratio " + rows["odds"] + ", p = " + rows["p_text"],
            hoverinfo="text",
            cliponaxis=False,
        )
    figure.add_hline(-math.log10(ALPHA / result.n_tests), line=GUIDE)
    figure.update_xaxes(showticklabels=False, showgrid=False).update_yaxes(rangemode="tozero")

    def opens(trace: int, point: int) -> Images:
        row = sides[trace].index[point]
        return photographs(sample, f"Patients with {fitted['diagnosis'][row]}", result.cases[row])

    top = fitted.loc[fitted["minus_log10_p"].idxmax()]
    shown = {
        "diagnosis": "Diagnosis",
        "n_cases": "Cases",
        "odds": "Odds ratio per SD (95% CI)",
        "p_text": "p",
    }
    return Drawing(
        sentence=f"{len(clear):,} of {result.n_tests:,} tested diagnoses pass Bonferroni's threshold. The "
        f"strongest association is with {top['diagnosis']}: odds ratio {top['odds']} per SD of RPS, p = "
        f"{top['p_text']}.",
        figure=figure,
        table=fitted.loc[clear.index, list(shown)].rename(columns=shown) if len(clear) else None,
        data=table,
        caption=f"Logistic regressions adjusted for {listed(result.covariates) or 'nothing'}. The dotted "
        f"line is p = {ALPHA}/{result.n_tests}. Scale: {sample.pool.scale}.",
        n_patients=result.n_patients,
        n_images=result.n_images,
        notes=tuple(notes),
        opens=opens,
    )


def draw_handover(result: Handover, sample: Sample) -> Drawing:
    return Drawing(
        sentence=f"The files hold the standardised scores of {counted(len(result.phenotype), 'patient')}, "
        "by patient id.",
        table=result.columns.set_axis(["Column", "Meaning", "Missing"], axis=1),
        data=result.columns.assign(scale=sample.pool.scale),
        caption=f"Tab-separated, with NA for missing values. Scale: {sample.pool.scale}.",
        n_patients=len(result.phenotype),
        n_images=result.n_images,
        notes=result.notes,
    )
