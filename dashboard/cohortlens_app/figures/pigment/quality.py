"""Whom the quality gate rejects, and the rejected photographs."""

import numpy as np
import pandas as pd

from cohortlens.cohorts.sample import Sample
from cohortlens.imaging.fundus.gate import REASONS
from cohortlens.pigment.rejections import Rejected, Rejections
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing, Images
from cohortlens_app.figures.gallery import Tile, gallery
from cohortlens_app.figures.pigment.parts import name_rows, percent, photographs, whiskers
from cohortlens_app.figures.style import group_styles, new_figure
from cohortlens_app.figures.text import counted, escape, label

_EXAMPLES = 8


def rates_table(result: Rejections, sample: Sample) -> pd.DataFrame:
    parts = [("all", [result.overall]), (sample.by, result.groups), ("pigment quintile", result.quintiles)]
    return pd.DataFrame(
        {
            "attribute": attribute,
            "group": each.name,
            "n_images": each.n_images,
            "n_rejected": len(each.positions),
            "rejected": each.share.value,
            "rejected_low": each.share.low,
            "rejected_high": each.share.high,
            **{_column(reason): count for reason, count in zip(REASONS, each.reasons, strict=True)},
            "strictness": sample.selection.strictness,
            "scale": sample.pool.scale,
        }
        for attribute, groups in parts
        for each in groups
    )


def draw_rates(result: Rejections, sample: Sample) -> Drawing:
    styles = group_styles(sample)
    bars: list[Rejected | None] = [*result.groups, None, *result.quintiles]
    shown = [(row, each) for row, each in enumerate(bars) if each and each.n_images]
    shares = [each.share for _, each in shown]
    figure = new_figure(x="Photographs rejected (%)", height=max(300, 60 + 26 * len(bars)))
    figure.add_bar(
        x=[100 * share.value for share in shares],
        y=[row for row, _ in shown],
        orientation="h",
        marker_color=[
            styles[each.name].colour
            if row < len(result.groups)
            else theme.translucent(theme.GROUP_COLOURS[-1], 0.5)
            for row, each in shown
        ],
        error_x=whiskers(shares, times=100, colour=theme.MUTED),
        hovertext=[
            f"{len(each.positions):,} of {each.n_images:,}: {percent(each.share)}" for _, each in shown
        ],
        hoverinfo="text",
    )
    figure.update_xaxes(rangemode="tozero")
    quintiles = [f"Pigment {each.name}" for each in result.quintiles]
    name_rows(figure, [*(label(each.name) for each in result.groups), "", *quintiles])

    overall = result.overall
    sentence = f"The gate rejects {percent(overall.share)} of {counted(overall.n_images, 'photograph')}"
    filled = [each for each in result.quintiles if each.n_images]
    if len(overall.positions) and len(filled) > 1:
        worst = max(filled, key=lambda each: each.share.value)
        sentence += f"; among pigment quintiles, most in {worst.name}, {percent(worst.share)}"
    return Drawing(
        sentence=f"{sentence}.",
        figure=figure,
        data=rates_table(result, sample),
        caption=f"Strictness {sample.selection.strictness:g}. Lines are 95% Wilson intervals that allow for "
        "several photographs of one patient. A rejected photograph is placed in a quintile by its colour as "
        f"measured; haze and underexposure move that towards Q5. Scale: {sample.pool.scale}.",
        n_images=overall.n_images,
        notes=result.notes,
        opens=lambda _, point: photographs(
            sample, f"Rejected in {shown[point][1].name}", shown[point][1].positions
        ),
    )


def draw_strictness(result: Rejections, sample: Sample) -> Drawing:
    styles, chosen = group_styles(sample), sample.selection.strictness
    figure = new_figure(x="Strictness", y="Photographs rejected (%)", height=300)
    for group, curve in zip(result.groups, result.curves, strict=True):
        figure.add_scatter(
            x=result.strictness,
            y=100 * curve,
            name=escape(group.name),
            mode="lines",
            line=styles[group.name].line(),
            hovertemplate="%{y:.1f}% at strictness %{x}<extra></extra>",
            showlegend=True,
        )
    figure.add_vline(chosen, line={"color": theme.MUTED, "width": 1, "dash": "dot"})
    figure.update_yaxes(rangemode="tozero")
    rates = [group.share.value for group in result.groups if group.n_images] or [result.overall.share.value]
    span = " to ".join(dict.fromkeys(f"{rate:.1%}" for rate in (min(rates), max(rates))))
    return Drawing(
        sentence=f"At strictness {chosen:g}, the groups lose {span} of their photographs.",
        figure=figure,
        data=pd.DataFrame(
            {"group": group.name, "strictness": strictness, "rejected": share}
            for group, curve in zip(result.groups, result.curves, strict=True)
            for strictness, share in zip(result.strictness, curve, strict=True)
        ),
        caption="The dotted line is the strictness in use.",
        n_images=result.overall.n_images,
    )


def draw_rejected(result: Rejections, sample: Sample, *, shuffle: int) -> Drawing:
    rejected, rng = result.overall.positions, np.random.default_rng(shuffle)
    data = pd.DataFrame({"reason": REASONS, "n_images": result.overall.reasons})
    if not len(rejected):
        return Drawing(sentence="The gate rejects no photograph at this strictness.", data=data)
    reasons = sample.rows["quality_reason"].to_numpy()[rejected]
    held = {reason: rng.permutation(rejected[reasons == reason]) for reason in REASONS if reason in reasons}
    tiles = [[Tile(int(position)) for position in positions[:_EXAMPLES]] for positions in held.values()]
    names = [f"{reason} ({len(positions):,})" for reason, positions in held.items()]
    figure, _ = gallery(sample, tiles, rows=names, side=110)
    figure.update_xaxes(range=[0, _EXAMPLES])
    figure.layout.meta = {
        "aspect": figure.layout.meta["aspect"] * max(map(len, tiles)) / _EXAMPLES,
        "columns": _EXAMPLES,
    }
    cells = [(reason, index) for reason, row in zip(held, tiles, strict=True) for index in range(len(row))]

    def opens(trace: int, point: int) -> Images:
        reason, index = cells[point]
        return photographs(sample, reason, np.roll(held[reason], -index))

    commonest = max(held, key=lambda reason: len(held[reason]))
    return Drawing(
        sentence=f"The commonest reason is “{commonest.lower()}”, with "
        f"{counted(len(held[commonest]), 'photograph')} of the {len(rejected):,} rejected.",
        figure=figure,
        data=data,
        caption=f"Up to {_EXAMPLES} photographs at random for each reason, at strictness "
        f"{sample.selection.strictness:g}.",
        n_patients=sample.subset(rejected).n_patients,
        n_images=len(rejected),
        opens=opens,
    )


def _column(reason: str) -> str:
    return "n_" + reason.lower().replace(" ", "_")
