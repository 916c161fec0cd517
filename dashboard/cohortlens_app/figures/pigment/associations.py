"""The regression of the score on attributes: forest plots, tests and adjusted means."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError, NotEstimable
from cohortlens.pigment.associations import EVERYONE, Associations
from cohortlens.stats.correction import ALPHA
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing, Images
from cohortlens_app.figures.pigment.parts import add_estimates, name_rows, photographs, row_whiskers
from cohortlens_app.figures.style import Style, group_styles, new_figure
from cohortlens_app.figures.text import escape, interval, label, listed, p_value

_EFFECT_AXIS = "Difference in RPS (standard deviations)"
_COLLINEAR = math.sqrt(5)
_PLAIN = Style.nth(0)
_OVERALL = replace(_PLAIN, colour=theme.MUTED)


def draw_forest(result: Associations, sample: Sample) -> Drawing:
    effects = result.effects
    figure = new_figure(x=_EFFECT_AXIS, height=max(240, 70 + 28 * len(effects)))
    _add_effects(figure, effects, list(range(len(effects))), _PLAIN)
    figure.update_traces(marker_symbol=["circle-open" if why else "circle" for why in effects["reason"]])
    figure.update_xaxes(zeroline=True, rangemode="tozero")
    name_rows(figure, [f"{_row_name(row)} ({row.n_patients:,})" for row in effects.itertuples()])
    for index, row in enumerate(effects.itertuples()):
        text = (
            interval(row.estimate, row.low, row.high)
            if not row.reason
            else "reference"
            if row.estimate == 0
            else "not estimable"
        )
        place = {"x": 1, "xref": "paper", "xanchor": "left", "y": index, "xshift": 6}
        figure.add_annotation(
            text=text, showarrow=False, font_color=theme.MUTED if row.reason else theme.INK, **place
        )
    figure.update_layout(margin_r=150)
    blocked = effects[effects["estimate"].isna()]
    return _drawing(
        result,
        sample,
        sentence=_strongest(effects),
        figure=figure,
        data=effects.drop(columns="group"),
        caption=f"Linear regression of patients' standardised RPS (SD {result.score_sd:.1f}) on "
        f"{listed(list(result.tests['covariate']))} together; R² {result.r_squared:.2f}. Lines are 95% "
        "intervals, and brackets hold the number of patients.",
        notes=(
            *result.notes,
            *(
                f"No estimate for {listed([f'{row.covariate} {row.level}' for row in rows.itertuples()])}: "
                f"{reason}."
                for reason, rows in blocked.groupby("reason")
            ),
        ),
        traces=[effects],
    )


def draw_tests(result: Associations, sample: Sample) -> Drawing:
    tests = result.tests
    worst = tests.loc[tests["gsif"].idxmax()]
    sentence = (
        f"{worst['covariate']} is entangled with the other covariates, so its effects are uncertain"
        if worst["gsif"] > _COLLINEAR
        else f"No covariate is strongly collinear (the largest GSIF is {worst['gsif']:.2f})"
    )
    if interacting := list(tests["covariate"][tests["p_interaction_adjusted"] < ALPHA]):
        sentence += f"; the effect of {listed(interacting)} differs by {sample.by}"

    def shown(column: str) -> list[str]:
        def short(p: float) -> str:
            return p_value(p).removeprefix("p ").removeprefix("= ")

        both = zip(tests[column], tests[f"{column}_adjusted"], strict=True)
        return ["–" if math.isnan(p) else f"{short(corrected)} ({short(p)})" for p, corrected in both]

    table = {
        "Covariate": tests["covariate"],
        "df": tests["df"],
        "p (uncorrected)": shown("p"),
        "Trend": shown("p_trend"),
        f"Interaction with {sample.by}": shown("p_interaction"),
        **{
            name.upper(): [f"{value:.2f}".replace("inf", "∞") for value in tests[name]]
            for name in ("gvif", "gsif")
        },
    }
    return _drawing(
        result,
        sample,
        sentence=f"{sentence}.",
        table=pd.DataFrame(table),
        data=tests,
        caption="F tests, each column corrected by Holm's method. GSIF is GVIF to the power 1/(2 df).",
    )


def draw_strata(result: Associations, sample: Sample) -> Drawing:
    known = result.strata[result.strata["p"].notna()]
    if known.empty:
        raise NotEstimable(
            "No group can be fitted alone. That needs groups, another covariate and enough patients."
        )
    # A group that lacks the usual reference level has its own, and so rows of its own.
    references = result.strata[result.strata["reason"] == "reference"]
    against = {(row.group, row.covariate): f" against {row.level}" for row in references.itertuples()}
    names = [
        f"{row.covariate}: {row.level}{against.get((row.group, row.covariate), '')}"
        for row in known.itertuples()
    ]
    known, keys = known.assign(name=names), list(dict.fromkeys(names))
    styles, groups = group_styles(sample), dict(list(known.groupby("group", sort=False)))
    figure = new_figure(x=_EFFECT_AXIS, height=max(240, 90 + len(keys) * max(28, 12 * len(groups))))
    for index, (group, rows) in enumerate(groups.items()):
        offset = 0.7 * ((index + 0.5) / len(groups) - 0.5)
        places = [keys.index(key) + offset for key in rows["name"]]
        _add_effects(figure, rows, places, styles[group], name=group)
    figure.update_xaxes(zeroline=True, rangemode="tozero")
    name_rows(figure, [label(key, 30) for key in keys])
    unfitted = [group for group in result.strata["group"].unique() if group not in groups]
    return _drawing(
        result,
        sample,
        sentence=_strongest(result.strata),
        figure=figure,
        data=result.strata,
        caption="The same model fitted within each group, in the standard deviation of everyone. Lines are "
        "95% intervals.",
        notes=(f"Too few patients to fit alone: {listed(unfitted)}.",) if unfitted else (),
        traces=list(groups.values()),
    )


def draw_means(result: Associations, sample: Sample, *, covariate: str | None) -> Drawing:
    means, names = result.means[result.means["mean"].notna()], list(result.tests["covariate"])
    if covariate is not None and covariate not in names:
        raise InputError(
            f"{covariate} is not in the model. Adjust for it, or choose from: {', '.join(names)}."
        )
    numbers = means["covariate"][means["value"].notna()]
    covariate = covariate or next(iter([*numbers, *means["covariate"]]), names[0])
    means = means[means["covariate"] == covariate]
    if means.empty:
        raise NotEstimable(
            f"No level of {covariate} has enough patients, or it cannot be told from another covariate."
        )
    numeric, styles = means["value"].notna().all(), group_styles(sample)
    groups = dict(list(means.groupby("group", sort=False)))
    figure = new_figure(
        x=f"{covariate} (median of each decile)" if numeric else covariate, y="Adjusted mean RPS", height=320
    )
    for index, (group, rows) in enumerate(groups.items()):
        style = styles.get(group, _OVERALL) if index else _OVERALL if len(groups) > 1 else _PLAIN
        figure.add_scatter(
            x=rows["value"] if numeric else list(range(len(rows))),
            y=rows["mean"],
            name=escape(group),
            mode="lines+markers" if numeric else "markers",
            line=style.line(1.2 if index else 2.2),
            marker=style.marker(6 if index else 8),
            error_y=row_whiskers(rows, "mean", theme.translucent(style.colour, 0.45 if index else 1)),
            hovertext=[
                f"{escape(r.level)}: {interval(r.mean, r.low, r.high, 1)}, {r.n_patients:,} patients"
                for r in rows.itertuples()
            ],
            hoverinfo="text",
        )
    if not numeric:
        figure.update_xaxes(
            tickvals=list(range(len(means))),
            ticktext=[label(level, 14) for level in means["level"]],
            range=[-0.5, len(means) - 0.5],
        )
    overall = next(iter(groups.values()))
    low, high = (overall.loc[index] for index in (overall["mean"].idxmin(), overall["mean"].idxmax()))
    others = [name for name in names if name != covariate]
    return _drawing(
        result,
        sample,
        sentence=f"The adjusted mean is lowest for {covariate} {low['level']}, "
        f"{interval(low['mean'], low['low'], low['high'], 1)}, and highest for {high['level']}, "
        f"{interval(high['mean'], high['low'], high['high'], 1)}.",
        figure=figure,
        data=result.means[result.means["covariate"] == covariate].reset_index(drop=True),
        caption=f"Means with 95% intervals, adjusted for {listed(others) or 'nothing'}. Points of under "
        "five patients are left out.",
        traces=list(groups.values()),
    )


def _drawing(
    result: Associations,
    sample: Sample,
    *,
    sentence: str,
    data: pd.DataFrame,
    caption: str,
    figure: go.Figure | None = None,
    table: pd.DataFrame | None = None,
    notes: tuple[str, ...] = (),
    traces: list[pd.DataFrame] | None = None,
) -> Drawing:
    """`traces` holds the rows of the result behind each trace's points."""

    def opens(trace: int, point: int) -> Images:
        row = (traces or [])[trace].iloc[point]
        levels = result.levels[row["covariate"]]
        # A number's row stands for everyone who has one, and its Missing row for the rest.
        member = (
            levels == row["level"]
            if row["level"] in levels.cat.categories
            else levels.notna() ^ (row["level"] == "Missing")
        )
        if row["group"] != EVERYONE:
            member &= result.groups == row["group"]
        return photographs(
            sample, f"{row['covariate']}: {row['level']}", levels.index[member].to_numpy(np.intp)
        )

    return Drawing(
        sentence=sentence,
        figure=figure,
        table=table,
        data=data.assign(scale=sample.pool.scale),
        caption=f"{caption} Scale: {sample.pool.scale}.",
        n_patients=result.n_patients,
        n_images=len(result.levels),
        notes=notes,
        opens=opens if traces else None,
    )


def _add_effects(
    figure: go.Figure, rows: pd.DataFrame, places: Sequence[float], style: Style, *, name: str = ""
) -> None:
    hover = [
        row.reason or f"{interval(row.estimate, row.low, row.high)}, corrected {p_value(row.p_adjusted)}"
        for row in rows.itertuples()
    ]
    add_estimates(figure, rows, places, style, hover=hover, name=name)


def _row_name(row: pd.Series) -> str:
    return label(f"{row.covariate}: {row.level}", 26)


def _strongest(effects: pd.DataFrame) -> str:
    tested = effects[effects["p"].notna()]
    if tested.empty:
        return "No effect can be estimated from these patients."
    row = tested.loc[tested["p"].idxmin()]
    where = "" if row["group"] == EVERYONE else f" within {row['group']}"
    effect = (
        f"{row['covariate']} ({row['level']}){where}, {interval(row['estimate'], row['low'], row['high'])} "
        f"SD, corrected {p_value(row['p_adjusted'])}"
    )
    if row["p_adjusted"] < ALPHA:
        return f"The clearest association is with {effect}."
    return f"No association with the score is clear: the smallest corrected {p_value(row['p_adjusted'])}."
