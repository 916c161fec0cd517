"""Who is in the groups: age and sex as bars, and Table 1."""

import numpy as np
import pandas as pd

from cohortlens.cohorts.describe import MISSING_GROUP, OVERALL, Description
from cohortlens.cohorts.sample import Sample
from cohortlens.errors import NotEstimable
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing, Images
from cohortlens_app.figures.style import group_styles, new_figure
from cohortlens_app.figures.text import cell, counted, escape, label, listed


def draw_age_and_sex(result: Description, sample: Sample) -> Drawing:
    styles = group_styles(sample)
    levels = result.levels[result.levels["group"].isin(list(styles))]
    if levels.empty:
        raise NotEstimable(
            "Age and sex are not recorded for these images. Attach a table on the cohort's page."
        )
    totals = levels.groupby(["group", "attribute"])["n_patients"].transform("sum")
    levels = levels.assign(percent=100 * levels["n_patients"] / totals)
    attributes = list(levels["attribute"].unique())
    bars = list(levels.groupby(["attribute", "group"], sort=False))
    figure = new_figure(y="% of the group's patients", height=260).add_traces(
        [
            {
                "type": "bar",
                "x": [[escape(attribute)] * len(rows), [label(level) for level in rows["level"]]],
                "y": rows["percent"].to_numpy(),
                "customdata": rows["n_patients"].to_numpy(),
                "name": label(group),
                "legendgroup": escape(group),
                "offsetgroup": escape(group),
                "showlegend": attribute == attributes[0],
                "marker": styles[group].bar(),
                "hovertemplate": f"{escape(group)}: %{{y:.0f}}% (%{{customdata:,}} patients)<extra></extra>",
            }
            for (attribute, group), rows in bars
        ]
    )
    figure.layout.xaxis.dividercolor = theme.GRID

    def opens(trace: int, point: int) -> Images:
        (attribute, group), rows = bars[trace]
        level, values = rows["level"].iat[point], sample.groups(attribute)
        inside = values.isna() if level == MISSING_GROUP else values == level
        return Images(f"{group}, {attribute} {level}", np.flatnonzero(inside & (sample.groups() == group)))

    ages = result.numbers[result.numbers["group"].isin(list(styles))].dropna()
    medians = [f"{cell(row.median)} for {row.group}" for row in ages.itertuples()]
    return Drawing(
        figure=figure,
        sentence=(
            f"Median age is {listed(medians)}."
            if medians
            else f"Patients by {listed(attributes)} in each group."
        ),
        data=levels.reset_index(drop=True),
        caption="A patient imaged at ages in two bands is counted in both.",
        opens=opens,
    )


def draw_table_one(result: Description, sample: Sample) -> Drawing:
    sizes = result.sizes.set_index("group")
    lines = [
        ["Patients", "", *(f"{count:,}" for count in sizes["n_patients"])],
        ["Images", "", *(f"{count:,}" for count in sizes["n_images"])],
    ]
    for attribute, rows in result.levels.groupby("attribute", sort=False):
        entries = []
        if len(numbers := result.numbers[result.numbers["attribute"] == attribute]):
            spreads = [
                f"{cell(row.median)} ({cell(row.q1)} to {cell(row.q3)})" for row in numbers.itertuples()
            ]
            entries.append(["median (IQR)", *spreads])
        for level, counts in rows.groupby("level", sort=False):
            shares = counts["n_patients"].to_numpy() / sizes["n_patients"].to_numpy()
            entries.append(
                [
                    level,
                    *(f"{n:,} ({share:.0%})" for n, share in zip(counts["n_patients"], shares, strict=True)),
                ]
            )
        lines += [[attribute if index == 0 else "", *entry] for index, entry in enumerate(entries)]
    groups = [f"{name} {count:,}" for name, count in sizes["n_patients"].items() if name != OVERALL]
    return Drawing(
        sentence=f"{counted(sizes.at[OVERALL, 'n_patients'], 'patient')}; by {sample.by}, {listed(groups)}.",
        table=pd.DataFrame(lines, columns=["Characteristic", "Level", *sizes.index]),
        data=pd.concat([result.sizes, result.levels, result.numbers], ignore_index=True),
        caption=(
            "Cells count patients, with their share of the column. A patient whose images differ is counted"
            " under each level. Medians use each patient's first image."
        ),
    )


def draw_exclusions(flow: pd.DataFrame) -> Drawing:
    totals = flow.groupby("step")["n_images"].sum()
    return Drawing(
        sentence=(
            f"Of {counted(totals['Found or listed'], 'image')} found or listed, {totals['Usable']:,} are"
            f" usable and {totals['Selected']:,} are selected."
        ),
        table=flow.set_axis(["Cohort", "Step", "Reason", "Images"], axis=1),
        data=flow,
    )
