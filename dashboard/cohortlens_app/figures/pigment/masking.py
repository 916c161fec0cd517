"""The area of the masks, and how much the score depends on them."""

import pandas as pd
from plotly.subplots import make_subplots

from cohortlens.cohorts.sample import Sample
from cohortlens.pigment.masking import MEASURES, Masking, MaskSummary
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.pigment.parts import name_rows, photographs, whiskers, with_interval
from cohortlens_app.figures.style import group_styles, new_figure
from cohortlens_app.figures.text import label


def masks_table(result: Masking, sample: Sample) -> pd.DataFrame:
    parts = [("all", [result.overall]), (sample.by, result.groups), ("pigment quintile", result.quintiles)]
    return pd.DataFrame(
        {
            "attribute": attribute,
            "group": each.name,
            "n_patients": each.n_patients,
            "measure": measure,
            "median": median.value,
            "median_low": median.low,
            "median_high": median.high,
            "scale": sample.pool.scale,
        }
        for attribute, groups in parts
        for each in groups
        for measure, median in zip(MEASURES, each.medians, strict=True)
    )


def draw_mask_areas(result: Masking, sample: Sample) -> Drawing:
    vessels, discs = (
        [each.medians[measure].value for each in result.quintiles if each.n_patients] for measure in (0, 1)
    )
    sentence = (
        f"Across pigment quintiles, vessels cover {min(vessels):.1f}% to {max(vessels):.1f}% of the field "
        f"and the disc {min(discs):.1f}% to {max(discs):.1f}%."
    )
    return _two_panels(result, sample, 0, ("Vessels (% of field)", "Optic disc (% of field)"), sentence)


def draw_mask_changes(result: Masking, sample: Sample) -> Drawing:
    sentence = (
        "Masks one pixel smaller or larger move 95% of scores by at most "
        f"{result.overall.large_change:.2f}; the scores' standard deviation is {result.score_sd:.1f}."
    )
    return _two_panels(result, sample, 2, ("RPS change, masks eroded", "RPS change, masks dilated"), sentence)


def _two_panels(
    result: Masking, sample: Sample, first: int, titles: tuple[str, str], sentence: str
) -> Drawing:
    """Two of `MEASURES` side by side, from index `first`, for each group and quintile."""
    styles = group_styles(sample)
    rows: list[MaskSummary | None] = [*result.groups, None, *result.quintiles]
    shown = [(row, each) for row, each in enumerate(rows) if each and each.n_patients]
    colours = [
        styles[each.name].colour if row < len(result.groups) else theme.GROUP_COLOURS[-1]
        for row, each in shown
    ]
    grid = make_subplots(cols=2, shared_yaxes=True, horizontal_spacing=0.07)
    figure = new_figure(height=max(280, 60 + 26 * len(rows)), grid=grid)
    for column, title in enumerate(titles):
        medians = [each.medians[first + column] for _, each in shown]
        figure.add_scatter(
            x=[median.value for median in medians],
            y=[row for row, _ in shown],
            mode="markers",
            marker={"color": colours, "size": 9},
            error_x=whiskers(medians, colour=theme.MUTED),
            hovertext=[with_interval(median, 2) for median in medians],
            hoverinfo="text",
            showlegend=False,
            row=1,
            col=column + 1,
        )
        figure.update_xaxes(title_text=label(title, 14), rangemode="tozero", zeroline=True, col=column + 1)
    quintiles = [f"Pigment {each.name}" for each in result.quintiles]
    name_rows(figure, [*(label(each.name) for each in result.groups), "", *quintiles])
    data = masks_table(result, sample)
    return Drawing(
        sentence=sentence,
        figure=figure,
        data=data[data["measure"].isin(MEASURES[first : first + 2])].reset_index(drop=True),
        caption="Medians over patients, with 95% intervals. Masks are 448 pixels wide. Scale: "
        f"{sample.pool.scale}.",
        n_patients=result.overall.n_patients,
        n_images=len(result.overall.positions),
        opens=lambda _, point: photographs(sample, shown[point][1].name, shown[point][1].positions),
    )
