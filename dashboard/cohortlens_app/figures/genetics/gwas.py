"""Manhattan, QQ and replication plots (Rajesh et al. 2025, figures 3 and 4)."""

import math

import numpy as np
import pandas as pd

from cohortlens.errors import NotEstimable
from cohortlens.genetics.gwas import GENOME_WIDE, Gwas
from cohortlens.genetics.summary import CHROMOSOMES
from cohortlens.stats.bootstrap import Z_95
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.genetics.parts import GUIDE, LOG_P_AXIS, actions_note, labels_that_fit, p_text
from cohortlens_app.figures.style import band, new_figure
from cohortlens_app.figures.text import counted, escape, interval


def leads_table(result: Gwas) -> pd.DataFrame:
    leads = result.replication.variants if result.replication else result.leads
    table = leads.assign(
        chromosome=[CHROMOSOMES[number - 1] for number in leads["chromosome"]],
        position=leads["position"].astype(np.int64),
        p=leads["log_p"].map(p_text),
    )
    first = [
        "variant",
        "chromosome",
        "position",
        "gene",
        "effect_allele",
        "other_allele",
        "eaf",
        "beta",
        "se",
        "p",
    ]
    table = table[[*first, *table.columns.difference(first, sort=False)]]
    return table.rename(
        columns=lambda name: name.replace("_other", "_replication").replace("log_p", "minus_log10_p")
    )


def draw_manhattan(result: Gwas, *, cap: float) -> Drawing:
    starts = (np.cumsum(result.lengths) - result.lengths) / 1e6
    figure = new_figure(x="Chromosome", y=LOG_P_AXIS, height=360)

    def along(rows: pd.DataFrame) -> pd.Series:
        return (starts[rows["chromosome"]] + rows["position"] / 1e6).round(3)

    for parity, colour in enumerate((theme.GROUP_COLOURS[-1], theme.GROUP_COLOURS[0])):
        points = result.points[result.points["chromosome"] % 2 == parity]
        heights = points["log_p"].clip(upper=cap).round(2)
        marker = {"color": colour, "size": 4.5}
        figure.add_scatter(x=along(points), y=heights, mode="markers", marker=marker, hoverinfo="skip")
    leads = result.leads
    names = leads["gene"].fillna(leads["variant"]).str.slice(0, 18).map(escape)
    top = max(min(result.points["log_p"].max(), cap), GENOME_WIDE)
    named = labels_that_fit(along(leads) * 1e6 / result.lengths.sum(), leads["log_p"].clip(upper=cap) / top)
    figure.add_scatter(
        x=along(leads),
        y=leads["log_p"].clip(upper=cap),
        mode="markers+text",
        marker={
            "color": theme.GROUP_COLOURS[1],
            "size": 8,
            "symbol": np.where(leads["log_p"] > cap, "triangle-up", "diamond"),
        },
        text=names.where(named, ""),
        textposition="top center",
        cliponaxis=False,
        hovertext=leads["variant"].map(escape).astype("str")
        + ": p = "
        + leads["log_p"].map(p_text).astype("str"),
        hoverinfo="text",
    )
    figure.add_hline(GENOME_WIDE, line=GUIDE)
    present = np.flatnonzero(result.lengths)
    figure.update_layout(showlegend=False, margin_t=24)
    figure.update_xaxes(
        tickvals=starts[present] + result.lengths[present] / 2e6,
        ticktext=[CHROMOSOMES[number - 1] if number < 17 or number % 2 else "" for number in present],
        tickangle=0,
        showgrid=False,
        range=np.array([-0.01, 1.01]) * result.lengths.sum() / 1e6,
    )
    figure.update_yaxes(range=[0, 1.08 * top])
    unusable = f"{result.n_unusable:,} rows have no usable chromosome, position or p-value, and are left out."
    return Drawing(
        sentence=_strongest(result),
        figure=figure,
        data=result.points.assign(
            chromosome=[CHROMOSOMES[n - 1] for n in result.points["chromosome"]]
        ).rename(columns={"log_p": "minus_log10_p"}),
        caption=f"The dotted line is p = 5e-8. Diamonds are lead variants by distance ({result.window_kb:,} "
        f"kb); those above {cap:g} are drawn there as triangles. Of variants that would hide each other, "
        "the strongest is drawn.",
        size=counted(result.n_variants, "variant"),
        notes=(unusable,) if result.n_unusable else (),
    )


def draw_leads(result: Gwas) -> Drawing:
    table = leads_table(result)
    shown = {
        "Variant": table["variant"],
        "Place": table["chromosome"].astype("str") + ":" + table["position"].astype("str"),
        "Gene in the file": table["gene"].fillna("–"),
        "Effect allele": table["effect_allele"].fillna("–"),
        "Beta": table["beta"],
        "p": table["p"],
    }
    return Drawing(
        sentence=f"{counted(len(table), 'lead variant')} by distance, for {result.n_significant:,} with p < "
        "5e-8.",
        table=pd.DataFrame(shown) if len(table) else None,
        data=table,
        caption=f"The strongest variant leads all within {result.window_kb:,} kb. Linkage disequilibrium is "
        "not used.",
        size=counted(result.n_variants, "variant"),
    )


def draw_qq(result: Gwas, *, cap: float) -> Drawing:
    qq = result.qq
    figure = new_figure(x=f"Expected {LOG_P_AXIS}", y=f"Observed {LOG_P_AXIS}", height=360)
    figure.add_trace(band(qq["expected"], qq["low"], qq["high"], theme.MUTED))
    ends = [0, qq["expected"].max()]
    figure.add_scatter(x=ends, y=ends, mode="lines", line=GUIDE, hoverinfo="skip")
    marker = {"color": theme.GROUP_COLOURS[0], "size": 5}
    figure.add_scatter(
        x=qq["expected"], y=qq["observed"].clip(upper=cap), mode="markers", marker=marker, hoverinfo="x+y"
    )
    figure.update_layout(showlegend=False)
    return Drawing(
        sentence=f"The genomic inflation factor is {result.inflation:.3f}.",
        figure=figure,
        data=qq,
        caption="The band holds 95% of each ranked p-value when variants are independent and none has an "
        f"effect. Values above {cap:g} are drawn there.",
        size=counted(result.n_variants, "variant"),
    )


def draw_replication(result: Gwas) -> Drawing:
    if result.replication is None:
        raise NotEstimable(
            "This needs lead variants, and a second study's summary statistics as the replication."
        )
    variants, r = result.replication.variants, result.replication.correlation
    found, notes = variants[variants["beta_other"].notna()], actions_note(variants["action"])
    if found.empty:
        raise NotEstimable(f"No lead variant can be compared with the replication. {' '.join(notes)}")
    figure = new_figure(x="Beta in discovery", y="Beta in replication", height=360)
    reach = 1.1 * found[["beta", "beta_other"]].abs().max(axis=None)
    figure.add_scatter(
        x=[-reach, reach], y=[-reach, reach], mode="lines", line=GUIDE, hoverinfo="skip", showlegend=False
    )
    faint = {"color": theme.translucent(theme.GROUP_COLOURS[0], 0.5), "thickness": 1, "width": 0}
    for replicated, rows in found.groupby("replicated"):
        figure.add_scatter(
            x=rows["beta"],
            y=rows["beta_other"],
            name="Replicated" if replicated else "Not replicated",
            showlegend=True,
            mode="markers",
            marker={
                "color": theme.GROUP_COLOURS[0],
                "size": 8,
                "symbol": "circle" if replicated else "circle-open",
            },
            error_x={"array": Z_95 * rows["se"], **faint},
            error_y={"array": Z_95 * rows["se_other"], **faint},
            hovertext=(rows["variant"] + " " + rows["gene"].fillna("")).map(escape),
            hoverinfo="text",
        )
    figure.update_xaxes(zeroline=True).update_yaxes(zeroline=True)
    agreeing = int((found["beta"] * found["beta_other"] > 0).sum())
    correlated = (
        f"; their betas correlate at r = {interval(r.value, r.low, r.high)}" if math.isfinite(r.value) else ""
    )
    return Drawing(
        sentence=f"Of {counted(len(found), 'lead variant')} in both studies, {agreeing:,} agree in "
        f"direction and {found['replicated'].sum():,} replicate{correlated}.",
        figure=figure,
        data=leads_table(result),
        caption=f"Lines are 95% intervals. Replicated means the same direction and p < 0.05/{len(found)} in "
        "the second study.",
        size=counted(len(found), "variant"),
        notes=notes,
    )


def _strongest(result: Gwas) -> str:
    if result.leads.empty:
        return f"No variant reaches p < 5e-8; the smallest p is {p_text(result.points['log_p'].max())}."
    top = result.leads.loc[result.leads["log_p"].idxmax()]
    gene = "" if pd.isna(top["gene"]) else f" ({top['gene']})"
    return (
        f"The strongest of {counted(len(result.leads), 'lead variant')} by distance is "
        f"{top['variant']}{gene}, p = {p_text(top['log_p'])}."
    )
