"""Figures of the tests on whole histograms."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cohortlens.cohorts.sample import Sample
from cohortlens.stats.correction import ALPHA
from cohortlens.xray.contrasts import ContrastsResult
from cohortlens.xray.correlation import CorrelationResult
from cohortlens.xray.manova import ALL_IMAGES, POOLED, ManovaResult
from cohortlens.xray.ppi import GRAYS
from cohortlens.xray.split_half import SplitHalfResult
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing, Images
from cohortlens_app.figures.style import group_styles, new_figure
from cohortlens_app.figures.text import counted, listed, p_value
from cohortlens_app.figures.xray import rows


def draw_manova(result: ManovaResult, sample: Sample, _: object) -> Drawing:
    table, basis = result.table, result.basis
    main = table.iloc[0]
    several = table["cohort"].nunique() > 1
    names = list(table["cohort"] + ": " + table["test"] if several else table["test"])
    numbers = f"effect size {main['effect_size']:.2f}, corrected {p_value(main['p_adjusted'])}"
    subject = f"by {basis.by}{rows.adjusted_for(basis)}"
    if main["p_adjusted"] <= ALPHA:
        sentence = f"The histograms differ {subject} ({numbers})."
    elif basis.too_few:
        sentence = f"There are too few patients to tell whether the histograms differ {subject} ({numbers})."
    else:
        sentence = f"No difference was detected between the histograms {subject} ({numbers})."

    def opens(_trace: int, point: int) -> Images:
        cohort, test = table.loc[point, ["cohort", "test"]]
        among = sample.groups().isin(basis.tested) & (
            (sample.values("cohort") == cohort) | (cohort == POOLED)
        )
        every = test == ALL_IMAGES
        positions = np.flatnonzero(among) if every else sample.first_of_each_patient(among.to_numpy())
        return Images(names[point], positions, note="A class-balanced test draws its patients from these.")

    columns = {"Cohort": table["cohort"], "Test": table["test"]} if several else {"Test": table["test"]}
    return Drawing(
        sentence=sentence,
        data=table,
        figure=_effects(table, names),
        table=rows.readable_tests(table, columns),
        caption=f"MANOVA by Pillai's trace; {rows.permuted(basis, result.permutations)}, and are corrected "
        f"together by Holm's method. {rows.EFFECT_CAPTION}",
        n_patients=basis.n_patients,
        n_images=basis.n_images,
        notes=basis.notes,
        opens=opens,
    )


def draw_contrasts(result: ContrastsResult, sample: Sample, _: object) -> Drawing:
    table, basis = result.table, result.basis
    names = list(table["group"] + " against " + table["versus"])
    differ = table[table["p_adjusted"] <= ALPHA]
    sentence = (
        f"{len(differ)} of {counted(len(table), 'pair')} of groups can be told "
        f"apart{rows.adjusted_for(basis)}."
    )
    if len(differ):
        top = differ.loc[differ["effect_size"].idxmax()]
        sentence += (
            f" {top['group']} and {top['versus']} differ most: {top['group']} has "
            f"{abs(top['difference']):.1f} percentage points {'more' if top['difference'] > 0 else 'fewer'} "
            f"of its pixels at gray {top['gray_low']}–{top['gray_high']}."
        )
    if unclear := int((table["note"].ne("") & ~(table["p_adjusted"] <= ALPHA)).sum()):
        sentence += f" For {counted(unclear, 'pair')} there are too few patients to tell."

    def opens(_trace: int, point: int) -> Images:
        among = sample.groups().isin(table.loc[point, ["group", "versus"]]).to_numpy()
        return Images(names[point], sample.first_of_each_patient(among))

    shown = pd.DataFrame(
        {
            "Pair": names,
            "Patients": table["n_patients"],
            "p, corrected": table["p_adjusted"],
            "Effect size": table["effect_size"].round(3),
            "Most at gray": (table["gray_low"].astype(str) + "–" + table["gray_high"].astype(str)).fillna(
                "–"
            ),
            "Points of pixels": table["difference"],
            "Cohen's d": table["cohens_d"].round(2),
        }
    )
    return Drawing(
        sentence=sentence,
        data=table,
        figure=_effects(table, names),
        table=rows.with_notes(shown, table),
        caption=f"One MANOVA for each pair; {rows.permuted(basis, result.permutations)}, and are corrected "
        f"together by Holm's method. {rows.EFFECT_CAPTION} Each pair's gray range is chosen where it differs "
        "most, so the difference there is an upper estimate.",
        n_patients=basis.n_patients,
        n_images=basis.n_images,
        notes=basis.notes,
        opens=opens,
    )


def draw_split_half(result: SplitHalfResult, sample: Sample, _: object) -> Drawing:
    table, styles = result.table, group_styles(sample)
    names, ran = list(table["group"].unique()), table.dropna(subset="p")
    figure = new_figure(x="p-value of two random halves")
    for row, name in enumerate(names):
        own = ran[ran["group"] == name]
        text = [
            f"effect size {size:.2f}, {p_value(p)}"
            for size, p in zip(own["effect_size"], own["p"], strict=True)
        ]
        figure.add_scatter(
            x=own["p"],
            y=[row] * len(own),
            mode="markers",
            marker=styles[name].marker(9),
            text=text,
            hoverinfo="text",
        )
    rows.name_rows(figure, names)
    threshold = ALPHA / max(len(ran), 1)
    figure.add_vline(threshold, line={"color": theme.MUTED, "dash": "dot", "width": 1})
    figure.add_annotation(
        x=np.log10(threshold), y=1, yref="paper", yanchor="bottom", text="corrected 5% level", showarrow=False
    )
    lowest = np.log10(min(threshold, *ran["p"], 1)) - 0.4
    figure.update_xaxes(type="log", range=[lowest, 0.08], dtick=1)
    figure.update_layout(margin_t=24, height=max(figure.layout.height, 380))

    alarms, by_f = (int((ran[column] <= ALPHA).sum()) for column in ("p_adjusted", "p_f_adjusted"))
    sentence = (
        f"{alarms} of {counted(len(ran), 'random split')} within a group came out significant after "
        "correction" + (", which chance alone does in one run of twenty." if alarms else ", as it should be.")
    )
    notes = (
        [f"By the F distribution, {by_f} would have: it is not to be trusted here."] if by_f > alarms else []
    )
    if skipped := [name for name in names if name not in set(ran["group"])]:
        notes.append(f"Not split: {listed(skipped)}. {table.loc[table['p'].isna(), 'note'].iloc[0]}")
    return Drawing(
        sentence=sentence if len(ran) else "No group has enough patients to be split.",
        data=table,
        figure=figure,
        caption="MANOVA between random halves of each group, one image per patient, with permutation "
        "p-values corrected together by Holm's method.",
        n_patients=result.n_patients,
        n_images=result.n_patients,
        notes=tuple(notes),
        opens=lambda trace, _point: Images(
            names[trace], sample.first_of_each_patient((sample.groups() == names[trace]).to_numpy())
        ),
    )


def draw_correlation(result: CorrelationResult, _sample: Sample, _: object) -> Drawing:
    figure = new_figure(x="Gray value", y="Gray value", height=380)
    figure.add_heatmap(
        z=result.matrix.astype(np.float32),
        x0=1,
        y0=1,
        zmin=-1,
        zmax=1,
        colorscale=theme.DIVERGING,
        colorbar={"title": "r", "thickness": 12, "outlinewidth": 0},
        hovertemplate="gray %{x} and %{y}: r = %{z:.2f}<extra></extra>",
    )
    figure.update_xaxes(constrain="domain", showgrid=False).update_yaxes(
        scaleanchor="x", constrain="domain", showgrid=False
    )
    neighbours = pd.Series(np.diag(result.matrix, 1)).median()
    constant = int(np.isnan(np.diag(result.matrix)).sum())
    data = pd.DataFrame(result.matrix, columns=GRAYS.astype(str))
    data.insert(0, "gray", GRAYS)
    return Drawing(
        sentence=f"{counted(result.components, 'pattern')} account for 90% of how the gray values vary"
        + (
            "."
            if np.isnan(neighbours)
            else f"; neighbouring values correlate at a median r of {neighbours:.2f}."
        ),
        data=data,
        figure=figure,
        caption="Pearson correlation of percent per image between gray values, one image per patient.",
        n_patients=result.n_patients,
        n_images=result.n_patients,
        notes=(f"Left blank for being the same in every image: {counted(constant, 'gray value')}.",)
        * bool(constant),
    )


def _effects(table: pd.DataFrame, names: list[str]) -> go.Figure:
    figure = new_figure(x=rows.EFFECT_AXIS).add_trace(rows.effect_bars(table))
    rows.name_rows(figure, names)
    return figure.update_xaxes(**rows.effect_axis(table, room=1.7))
