"""The figures on the gray axis: mean curves, single images' curves and the per-value ANOVA."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cohortlens.cohorts.sample import Sample
from cohortlens.xray.anova import AnovaResult
from cohortlens.xray.curves import GroupCurve, MeanCurves
from cohortlens.xray.ppi import GRAYS, gray_columns, sample_ppi
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing, Images
from cohortlens_app.figures.style import band, gray_axis, group_styles, new_figure
from cohortlens_app.figures.text import counted, escape, label, p_value

GrayRange = tuple[int, int]


def _on_gray_axis(y: str, height: int, gray: GrayRange | None) -> go.Figure:
    figure = new_figure(y=y, height=height)
    gray_axis(figure, gray)
    # One left margin, so that figures above each other share their axis.
    return figure.update_layout(margin_l=58)


def _gap_sentence(result: MeanCurves) -> str:
    low, high = result.widest_gap()
    shares = {group.name: group.mean[gray_columns(low, high)].sum() for group in result.groups}
    least, *_, most = sorted(shares, key=shares.__getitem__) * (2 if len(shares) == 1 else 1)
    if least == most:
        return (
            f"There is one group, {most}. Its commonest grays, {low}–{high}, hold {shares[most]:.1f}% of"
            " pixels."
        )
    return (
        f"The curves are furthest apart at gray {low}–{high}: {shares[most]:.1f}% of pixels for {most}, "
        f"{shares[least]:.1f}% for {least}."
    )


def draw_mean_curves(
    result: MeanCurves, sample: Sample, *, gray: GrayRange, reference: GroupCurve | None
) -> Drawing:
    """Each group's curve, or its difference from `reference`."""
    figure = _on_gray_axis("% of pixels" if reference is None else "Difference, % points", 230, gray)
    styles, tables = group_styles(sample), []
    for group in result.groups:
        curve = group.curve() if reference is None else group.minus(reference)
        style, name = styles[group.name], group.name + (" (reference)" if group is reference else "")
        margins = (curve.mean, curve.mean) if group is reference else (curve.low, curve.high)
        figure.add_trace(band(GRAYS, *margins, style.colour, group=group.name))
        figure.add_scatter(
            x=GRAYS,
            y=curve.mean,
            mode="lines",
            name=label(name),
            legendgroup=escape(group.name),
            line=style.line(1.8),
            hovertemplate=f"{escape(name)}<br>gray %{{x}}: %{{y:.3f}}<extra></extra>",
        )
        value = "ppi" if reference is None else "ppi_difference"
        columns = {"gray": GRAYS, value: curve.mean, "low": margins[0], "high": margins[1]}
        tables.append(pd.DataFrame({"group": group.name, "n_patients": group.n_patients, **columns}))
    figure.update_layout(showlegend=True)

    def opens(trace: int, point: int) -> Images:
        group = result.groups[trace // 2]
        return Images(f"{group.name}: a random sample of patients", group.examples)

    notes = [
        f"{group.name} has one patient, so its curve has no band."
        for group in result.groups
        if group.n_patients == 1
    ]
    if result.n_missing:
        notes.append(f"Left out for an unknown {sample.by}: {counted(result.n_missing, 'patient')}.")
    what = "Mean percent per image" + (f" minus that of {reference.name}" if reference else "")
    return Drawing(
        figure=figure,
        sentence=_gap_sentence(result),
        data=pd.concat(tables, ignore_index=True),
        caption=(
            f"{what}, one image per patient, with pointwise 95% {'Welch' if reference else 't'} intervals, "
            "not corrected for the 255 values. Gray value 0 is left out."
        ),
        n_patients=result.n_patients,
        n_images=result.n_patients,
        notes=tuple(notes),
        opens=opens,
    )


def draw_image_curves(result: MeanCurves, sample: Sample, *, gray: GrayRange, per_group: int) -> Drawing:
    """One line for each of some randomly chosen images."""
    styles, traces = group_styles(sample), []
    shown = [
        (group.name, int(position)) for group in result.groups for position in group.examples[:per_group]
    ]
    percent = sample_ppi(sample, np.array([position for _, position in shown]))
    for index, (name, _) in enumerate(shown):
        traces.append(
            {
                "type": "scatter",
                "x0": 1,
                "dx": 1,
                "y": percent[index].astype(np.float32),
                "mode": "lines",
                "name": label(name),
                "legendgroup": escape(name),
                "showlegend": index == 0 or shown[index - 1][0] != name,
                "line": styles[name].line(1),
                "opacity": 0.65,
                "hovertemplate": f"{escape(name)}: click to see this image<extra></extra>",
            }
        )
    figure = _on_gray_axis("% of pixels", 260, gray).add_traces(traces)
    # One saturated value would otherwise flatten every line.
    top = 1.3 * float(np.quantile(percent, 0.995))
    figure.update_yaxes(range=[0, min(top, 1.05 * percent.max()) or 1])
    tables = pd.DataFrame(percent, columns=[f"ppi_{value}" for value in GRAYS])
    peaks = GRAYS[percent.argmax(axis=1)]
    return Drawing(
        figure=figure,
        sentence=(
            f"Among {counted(len(shown), 'random image')}, the commonest gray value runs from {peaks.min()}"
            f" to {peaks.max()}."
        ),
        data=pd.concat([pd.DataFrame({"group": [name for name, _ in shown]}), tables], axis=1),
        caption="Percent per image of randomly chosen patients. The axis cuts off the highest peaks.",
        n_patients=len(shown),
        n_images=len(shown),
        opens=lambda trace, point: Images(shown[trace][0], [shown[trace][1]]),
        per_image=True,
    )


def _anova_sentence(result: AnovaResult) -> str:
    significant = int((result.table["p_adjusted"] <= 0.05).sum())
    if significant:
        best = result.ranges[0]
        return (
            f"The groups differ at {significant} of 255 gray values. The clearest (corrected "
            f"{p_value(best.p_adjusted)}) lies in {best.low}–{best.high}, where {best.higher} has more "
            f"pixels than {best.lower}."
        )
    if result.basis.too_few:
        return "No gray value stands out, but there are too few patients to tell."
    return "No gray value differs between the groups by more than chance would give."


def draw_anova(result: AnovaResult, sample: Sample, *, gray: GrayRange | None) -> Drawing:
    """F at each gray value against the corrected threshold."""
    table, basis = result.table, result.basis
    figure = _on_gray_axis("F", 160, gray)
    above = (table["p_adjusted"] <= 0.05).to_numpy()
    figure.add_bar(
        x=table["gray"],
        y=table["f"],
        width=1,
        marker={"color": np.where(above, theme.ACCENT, theme.FAINT), "line_width": 0},
        customdata=table[["p_adjusted", "eta_squared"]],
        hovertemplate=(
            "gray %{x}: F %{y:.1f}<br>corrected p %{customdata[0]:.3f}, η²"
            " %{customdata[1]:.3f}<extra></extra>"
        ),
    )
    if np.isfinite(result.f_threshold):
        figure.add_scatter(
            x=[0, 256],
            y=[result.f_threshold] * 2,
            mode="lines",
            name="Corrected 5% threshold",
            line={"color": theme.INK, "width": 1, "dash": "dash"},
            hoverinfo="skip",
            showlegend=True,
        )
    figure.data[0].showlegend = False
    adjusted = f", adjusted for {', '.join(basis.adjust)}" if basis.adjust else ""
    unit = "one image per patient" if basis.n_images == basis.n_patients else "all images, as in the paper"
    return Drawing(
        figure=figure,
        sentence=_anova_sentence(result),
        data=table,
        caption=(
            f"One-way ANOVA by {basis.by} at each gray value{adjusted}, on {unit}. The threshold and p-values"
            f" are corrected over all values by max-F, from {result.permutations:,} permutations."
        ),
        n_patients=basis.n_patients,
        n_images=basis.n_images,
        notes=basis.notes,
    )
