"""Agreement of the score with itself."""

import math

import numpy as np
import pandas as pd

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import NotEstimable
from cohortlens.pigment.reliability import EYES, Comparison, Reliability
from cohortlens.stats.bootstrap import Interval
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.pigment.parts import photographs, with_interval
from cohortlens_app.figures.style import new_figure
from cohortlens_app.figures.text import counted

_UNKNOWN = Interval(math.nan, math.nan, math.nan)


def icc_table(result: Reliability, sample: Sample) -> pd.DataFrame:
    def row(each: Comparison) -> dict[str, object]:
        found = each.agreement
        icc, difference = (found.icc, found.mean_difference) if found else (_UNKNOWN, _UNKNOWN)
        return {
            "comparison": each.name,
            "score": each.score,
            "group": each.group,
            "n_pairs": each.n_pairs,
            "icc": icc.value,
            "icc_low": icc.low,
            "icc_high": icc.high,
            "p": found.p if found else math.nan,
            "mean_difference": difference.value,
            "sd_difference": found.sd_difference if found else math.nan,
            "scale": sample.pool.scale,
            "reason": each.reason,
        }

    return pd.DataFrame(map(row, result.comparisons))


def draw_icc(result: Reliability, sample: Sample) -> Drawing:
    main = [each for each in result.comparisons[:2] if each.agreement]
    clauses = [
        f"{with_interval(each.agreement.icc, 3)} for {each.name} ({counted(each.n_pairs, 'pair')})"
        for each in main
        if each.agreement
    ]
    paired = [pairs for pairs in result.pairs if len(pairs.means)]
    shown = [each for each in result.comparisons if each.n_pairs or each in result.comparisons[:2]]
    return Drawing(
        sentence=f"The intraclass correlation is {' and '.join(clauses)}.",
        table=pd.DataFrame(
            {
                "Comparison": each.name.capitalize() + ("" if each.score == "a, b" else ", with L"),
                sample.by: each.group,
                "Pairs": each.n_pairs,
                "ICC (95% CI)": with_interval(each.agreement.icc, 3) if each.agreement else "–",
            }
            for each in shown
        ),
        data=icc_table(result, sample),
        caption="One-way, single-measure ICC with its exact interval; one pair per patient. The L, a, b "
        "score is the first principal axis of all three, fitted on these photographs. Scale: "
        f"{sample.pool.scale}.",
        n_patients=len(
            np.unique(np.concatenate([sample.rows["person"].to_numpy()[p.positions[:, 0]] for p in paired]))
        ),
        n_images=max(pairs.n_images for pairs in paired),
    )


def draw_bland_altman(result: Reliability, sample: Sample, *, index: int) -> Drawing:
    """`index` is 0 for left against right eye and 1 for repeat photographs."""
    pairs, found = result.pairs[index], result.comparisons[index].agreement
    if found is None:
        needs = "both eyes" if pairs.name == EYES else "two different photographs of one eye"
        raise NotEstimable(f"This plot needs patients with {needs}: {result.comparisons[index].reason}.")
    first, second = ("Right eye", "left") if pairs.name == EYES else ("First photograph", "second")
    figure = new_figure(x="Mean RPS of the pair", y=f"{first} minus {second} (RPS)", height=340)
    figure.add_scatter(
        x=pairs.means[pairs.drawn].round(2),
        y=pairs.differences[pairs.drawn].round(2),
        mode="markers",
        marker={"color": theme.GROUP_COLOURS[0], "size": 6, "opacity": 0.55},
        hovertemplate="Mean %{x:.1f}, difference %{y:.1f}<extra></extra>",
    )
    figure.update_layout(margin_r=68)
    low, high = found.limits
    for value, name, dash in [
        (high, "+1.96 SD", "dot"),
        (found.mean_difference.value, "mean", "solid"),
        (low, "−1.96 SD", "dot"),
    ]:
        figure.add_hline(value, line={"color": theme.MUTED, "width": 1.2, "dash": dash})
        place = {"x": 1, "xref": "paper", "xanchor": "left", "y": value, "align": "left"}
        figure.add_annotation(text=f"{name}<br>{value:.1f}", showarrow=False, font_color=theme.MUTED, **place)
    thinned = f" A random {len(pairs.drawn):,} are drawn." if len(pairs.drawn) < len(pairs.means) else ""
    return Drawing(
        sentence=f"{first} minus {second} averages {with_interval(found.mean_difference)}, and the limits of "
        f"agreement are {low:.1f} to {high:.1f}.",
        figure=figure,
        data=pd.DataFrame(
            {"mean_rps": pairs.means, "difference": pairs.differences, "scale": sample.pool.scale}
        ),
        per_image=True,
        caption=f"Bland-Altman plot; each dot is a patient.{thinned} Scale: {sample.pool.scale}.",
        n_patients=found.n_pairs,
        n_images=pairs.n_images,
        opens=lambda _, point: photographs(
            sample, f"{first}, then {second}", pairs.positions[pairs.drawn[point]]
        ),
    )
