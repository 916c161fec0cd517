"""Scatter, forest and leave-one-out plots of a Mendelian randomisation."""

import numpy as np
import pandas as pd

from cohortlens.errors import NotEstimable
from cohortlens.genetics.mendelian import Randomisation
from cohortlens.stats.bootstrap import Z_95
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.genetics.parts import GUIDE, actions_note
from cohortlens_app.figures.pigment.parts import add_estimates, name_rows
from cohortlens_app.figures.style import Style, new_figure
from cohortlens_app.figures.text import counted, escape, interval, label, p_value

METHOD_NAMES = {
    "ivw": "IVW",
    "weighted_median": "Weighted median",
    "weighted_mode": "Weighted mode",
    "egger": "Egger",
}
_MOST_ROWS = 60
_WEAK_F = 10
_EFFECT_AXIS = "Effect on the outcome per unit of exposure"


def methods_table(result: Randomisation) -> pd.DataFrame:
    table = result.methods.drop(columns="reason")
    gx = np.where(table["method"] == "egger", result.i_squared_gx, np.nan)
    return table.assign(i_squared_gx=gx, mean_f=result.mean_f, reason=result.methods["reason"])


def draw_scatter(result: Randomisation) -> Drawing:
    variants, known = result.variants, result.methods.dropna(subset="estimate")
    figure = new_figure(x="Effect on the exposure", y="Effect on the outcome", height=380)
    faint = {"color": theme.translucent(theme.GROUP_COLOURS[-1], 0.55), "thickness": 1, "width": 0}
    figure.add_scatter(
        x=variants["beta_exposure"],
        y=variants["beta_outcome"],
        mode="markers",
        marker={"color": theme.GROUP_COLOURS[-1], "size": 7},
        error_x={"array": Z_95 * variants["se_exposure"], **faint},
        error_y={"array": Z_95 * variants["se_outcome"], **faint},
        hovertext=variants["variant"].map(escape),
        hoverinfo="text",
        showlegend=False,
    )
    ends = np.array([0, 1.1 * variants["beta_exposure"].max()])
    for index, row in enumerate(known.itertuples()):
        heights, line = np.nan_to_num(row.intercept) + row.estimate * ends, Style.nth(index).line()
        figure.add_scatter(
            x=ends, y=heights, name=METHOD_NAMES[row.method], mode="lines", line=line, hoverinfo="name"
        )
    figure.update_yaxes(zeroline=True)
    ivw, weak = known.iloc[0], int((variants["f"] < _WEAK_F).sum())
    return Drawing(
        sentence="One unit of the exposure changes the outcome by "
        f"{interval(ivw['estimate'], ivw['low'], ivw['high'])} by inverse-variance weighting, "
        f"{p_value(ivw['p'])}.",
        figure=figure,
        data=variants[["variant", "beta_exposure", "se_exposure", "beta_outcome", "se_outcome", "f"]],
        caption="Each dot is a variant, for the allele that raises the exposure, with 95% intervals. Slopes "
        "are the estimates.",
        size=counted(len(variants), "variant"),
        notes=(
            *actions_note(result.actions["action"]),
            *([f"F is under {_WEAK_F} for {weak:,} of the instruments, so they are weak."] if weak else []),
        ),
    )


def draw_methods(result: Randomisation) -> Drawing:
    ivw, egger = result.methods.iloc[0], result.methods.iloc[-1]
    facts = [f"Mean F is {result.mean_f:.1f}"]
    if np.isfinite(ivw["p_q"]):
        facts.append(
            f"Cochran's Q is {ivw['q']:.1f} ({p_value(ivw['p_q'])}), I² {np.nan_to_num(ivw['i_squared']):.1%}"
        )
    if np.isfinite(egger["estimate"]):
        facts.append(
            f"Egger's intercept is {egger['intercept']:.3f} (SE {egger['intercept_se']:.3f}, "
            f"{p_value(egger['p_intercept'])}), Q′ {egger['q']:.1f}, I²GX {result.i_squared_gx:.1%}"
        )
    return Drawing(
        sentence=f"{'. '.join(facts)}.",
        table=pd.DataFrame(
            {
                "Method": METHOD_NAMES[row.method],
                "Estimate (95% CI)": row.reason or interval(row.estimate, row.low, row.high),
                "SE": row.se,
                "p": "–" if row.reason else p_value(row.p).removeprefix("p ").removeprefix("= "),
            }
            for row in result.methods.itertuples()
        ),
        data=methods_table(result),
        caption="IVW and Egger allow for heterogeneity by multiplicative random effects. The median and the "
        "mode have bootstrap errors. If the outcome's betas are log odds, so are the estimates.",
        size=counted(len(result.variants), "variant"),
    )


def draw_variants(result: Randomisation, *, column: str) -> Drawing:
    """A forest plot of each variant's own `ratio`, or of the estimate `without` it."""
    if len(result.variants) < 2:
        raise NotEstimable("This plot needs at least two variants.")
    names = ["variant", column, f"{column}_low", f"{column}_high"]
    data = (
        result.variants[names]
        .set_axis(["variant", "estimate", "low", "high"], axis=1)
        .sort_values("estimate")
    )
    rows = (
        data
        if len(data) <= _MOST_ROWS
        else pd.concat([data.head(_MOST_ROWS // 2), data.tail(_MOST_ROWS // 2)])
    )
    ivw = result.methods.head(1)
    figure = new_figure(x=_EFFECT_AXIS, height=90 + 16 * (len(rows) + 1))
    for part, places, style in [(rows, range(len(rows)), Style.nth(0)), (ivw, [len(rows)], Style.nth(1))]:
        hover = [interval(row.estimate, row.low, row.high) for row in part.itertuples()]
        add_estimates(figure, part, list(places), style, hover=hover)
    figure.add_vline(ivw["estimate"].item(), line=GUIDE)
    figure.update_xaxes(zeroline=True, rangemode="tozero")
    # The ratio of one weak instrument would squeeze all others into a line.
    left, right = min(rows["low"].quantile(0.25), 0), max(rows["high"].quantile(0.75), 0)
    reach = [left - 1.5 * (right - left), right + 1.5 * (right - left)]
    if cut := rows["low"].min() < reach[0] or rows["high"].max() > reach[1]:
        figure.update_xaxes(range=reach)
        for place, value in enumerate(rows["estimate"]):
            if (edge := min(max(value, reach[0]), reach[1])) != value:
                text, side = (f"{value:.3g} →", "right") if value > edge else (f"← {value:.3g}", "left")
                figure.add_annotation(x=edge, y=place, text=text, xanchor=side, showarrow=False)
    name_rows(figure, [*(label(name[:24], 24) for name in rows["variant"]), "All (IVW)"])
    low, high = data.iloc[0], data.iloc[-1]
    subject, word = (
        ("Single variants give", "for") if column == "ratio" else ("The IVW estimate runs", "without")
    )
    return Drawing(
        sentence=f"{subject} from {low['estimate']:.2f} {word} {low['variant']} to {high['estimate']:.2f} "
        f"{word} {high['variant']}.",
        figure=figure,
        data=data.reset_index(drop=True),
        caption="Lines are 95% intervals."
        + (" The axis cuts off the most extreme values; the source data has them." if cut else "")
        + (f" The {len(rows)} most extreme are drawn." if len(rows) < len(data) else ""),
        size=counted(len(data), "variant"),
    )


def draw_actions(result: Randomisation) -> Drawing:
    counts = result.actions["action"].value_counts()
    return Drawing(
        sentence=f"{len(result.variants):,} of {counted(len(result.actions), 'variant')} are used.",
        table=pd.DataFrame({"What was done": counts.index, "Variants": counts.to_numpy()}),
        data=result.actions,
        caption="The source data lists every variant, with both effects for the same allele.",
        size=counted(len(result.actions), "variant"),
    )
