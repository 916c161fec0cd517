"""What part of a reference group's pigment range the other groups cover."""

from itertools import groupby

import numpy as np
import pandas as pd

from cohortlens.cohorts.sample import Sample
from cohortlens.pigment.coverage import BANDS, THIN, Coverage, GroupCoverage
from cohortlens.pigment.patients import FEWEST_PATIENTS
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing, Images
from cohortlens_app.figures.pigment.parts import name_rows, percent, photographs, whiskers
from cohortlens_app.figures.style import group_styles, new_figure
from cohortlens_app.figures.text import escape, label, listed

_ENOUGH_FOR_TENTHS = 50
_MOST_PAIRS = 28


def draw_coverage(result: Coverage, sample: Sample) -> Drawing:
    styles, edges = group_styles(sample), (-np.inf, *result.cuts, np.inf)
    figure = new_figure(
        x=f"Tenths of {result.reference}, by RPS", y="Share of the group's patients (%)", height=360
    )
    for group in result.groups:
        figure.add_bar(
            x=list(range(BANDS)),
            y=[100 * share.value for share in group.shares],
            name=escape(group.name),
            marker_color=styles[group.name].colour,
            error_y=whiskers(group.shares, times=100, colour=theme.INK),
            hovertext=[
                f"{count:,} patients: {percent(share)}"
                for count, share in zip(group.counts, group.shares, strict=True)
            ],
            hoverinfo="text",
            showlegend=True,
        )
    figure.add_scatter(
        x=[-0.5, BANDS - 0.5],
        y=[100 / BANDS] * 2,
        name=f"{escape(result.reference)} (reference)",
        mode="lines",
        line={"color": styles[result.reference].colour, "width": 2, "dash": "dot"},
        hoverinfo="skip",
    )
    figure.update_xaxes(
        tickvals=[band + 0.5 for band in range(BANDS - 1)],
        ticktext=[f"{cut:.1f}" for cut in result.cuts],
        range=[-0.5, BANDS - 0.5],
        showgrid=True,
    )

    def opens(trace: int, band: int) -> Images | None:
        if trace >= len(result.groups):
            return None
        name, within = result.groups[trace].name, sample.rows["rps"].between(edges[band], edges[band + 1])
        title = f"{name}: photographs with RPS {_span(result, band, band)}"
        return photographs(sample, title, np.flatnonzero(within & (sample.groups() == name)))

    few = [group.name for group in result.groups if group.n_patients < _ENOUGH_FOR_TENTHS]
    chance = f"With under {_ENOUGH_FOR_TENTHS} patients, {listed(few)} can miss a tenth by chance."
    return Drawing(
        sentence=_sentence(result),
        figure=figure,
        table=pd.DataFrame(
            {
                sample.by: group.name,
                "Patients": group.n_patients,
                "Lacks RPS": _gaps(result, group) or "nothing",
                f"Share of {result.reference} beyond its range": percent(group.reference_outside),
            }
            for group in result.groups
        ),
        data=pd.DataFrame(
            {
                "group": group.name,
                "reference": result.reference,
                "tenth": band + 1,
                "rps_above": edges[band],
                "rps_up_to": edges[band + 1],
                "n_patients": group.counts[band],
                "share": share.value,
                "share_low": share.low,
                "share_high": share.high,
                "lacking": band in group.lacking,
                "scale": sample.pool.scale,
            }
            for group in result.groups
            for band, share in enumerate(group.shares)
        ),
        caption=f"A group lacks a tenth if under {THIN:.1%} of its patients lie there, against 10% of the "
        f"reference. Lines are 95% Wilson intervals. Scale: {sample.pool.scale}.",
        n_patients=result.n_patients,
        n_images=result.n_images,
        notes=(*_notes(result), *([chance] if few else [])),
        opens=opens,
    )


def draw_overlap(result: Coverage, sample: Sample) -> Drawing:
    pairs = sorted(result.overlaps, key=lambda pair: pair.area.value)
    shown, least = pairs[:_MOST_PAIRS], pairs[0]
    figure = new_figure(x="Overlap (%)", height=80 + 32 * len(shown))
    figure.add_scatter(
        x=[100 * pair.area.value for pair in shown],
        y=list(range(len(shown))),
        mode="markers",
        marker={"color": theme.GROUP_COLOURS[0], "size": 9},
        error_x=whiskers([pair.area for pair in shown], times=100, colour=theme.GROUP_COLOURS[0]),
        hovertext=[percent(pair.area) for pair in shown],
        hoverinfo="text",
    )
    figure.update_xaxes(range=[-2, 102])
    name_rows(figure, [label(f"{pair.first} and {pair.second}", 36) for pair in shown])

    def opens(trace: int, point: int) -> Images:
        names = [shown[point].first, shown[point].second]
        scores = sample.rows["rps"][sample.groups().isin(names)].dropna()
        return photographs(sample, f"{listed(names)}, by rising score", scores.sort_values().index.to_numpy())

    return Drawing(
        sentence=f"The scores of {least.first} and {least.second} overlap "
        f"{'least, ' if len(pairs) > 1 else ''}by {percent(least.area)}.",
        figure=figure,
        data=pd.DataFrame(
            {
                "group_a": p.first,
                "group_b": p.second,
                "overlap": p.area.value,
                "overlap_low": p.area.low,
                "overlap_high": p.area.high,
            }
            for p in pairs
        ).assign(scale=sample.pool.scale),
        caption="The area that two density curves share, with a 95% bootstrap interval over patients."
        + (f" The {len(shown)} pairs that overlap least are drawn." if len(shown) < len(pairs) else ""),
        n_patients=result.n_patients,
        n_images=result.n_images,
        opens=opens,
    )


def _sentence(result: Coverage) -> str:
    worst = max(result.groups, key=lambda group: len(group.lacking))
    if not worst.lacking:
        who = worst.name if len(result.groups) == 1 else "Every other group"
        return f"{who} has patients in every tenth of the pigment range of {result.reference}."
    return (
        f"{worst.name} has few or no patients with RPS {_gaps(result, worst)}, where "
        f"{len(worst.lacking) / BANDS:.0%} of {result.reference} lies."
    )


def _gaps(result: Coverage, group: GroupCoverage) -> str:
    runs = [
        list(run) for lacking, run in groupby(range(BANDS), lambda band: band in group.lacking) if lacking
    ]
    return " or ".join(_span(result, run[0], run[-1]) for run in runs)


def _span(result: Coverage, first: int, last: int) -> str:
    if first == 0:
        return f"up to {result.cuts[last]:.1f}"
    if last == BANDS - 1:
        return f"above {result.cuts[first - 1]:.1f}"
    return f"from {result.cuts[first - 1]:.1f} to {result.cuts[last]:.1f}"


def _notes(result: Coverage) -> tuple[str, ...]:
    left_out = f"Left out, with fewer than {FEWEST_PATIENTS} scored patients: {listed(result.too_small)}."
    return (*result.notes, *([left_out] if result.too_small else []))
