"""A cohort's images and patients by each attribute, with what is missing."""

from typing import Any

import pandas as pd
from dash import dcc, html
from dash.development.base_component import Component

from cohortlens.cohorts.overview import AttributeCounts, attribute_counts
from cohortlens.cohorts.store import Cohort
from cohortlens_app.figures.text import cell
from cohortlens_app.web.pages.cohort_parts import box, heading
from cohortlens_app.web.parts import data_table, message

_GROUPS_SHOWN = 8
# From this many 0/1 attributes on, they share one table.
_MANY_LABELS = 4


def layout(cohort: Cohort) -> Component:
    summaries = attribute_counts(cohort)
    if not summaries:
        attach = dcc.Link("Add a table", href=f"/add?to={cohort.key}", className="button")
        return message("This cohort has no attributes to compare by yet.", attach)
    labels = [each for each in summaries if len(each.groups) and set(each.groups.index) <= {"0", "1"}]
    labels = labels if len(labels) >= _MANY_LABELS else []
    summaries.sort(key=lambda each: len(each.groups) > _GROUPS_SHOWN)
    boxes = [_attribute(each, cohort.manifest.n_images) for each in summaries if each not in labels]
    grid = html.Div(boxes, className="attribute-grid")
    return html.Div([grid, _labels(labels) if labels else None], className="stack")


def _attribute(summary: AttributeCounts, total: int) -> Component:
    groups, rest = summary.groups, None
    if len(groups) > _GROUPS_SHOWN:
        groups = groups.sort_values("images", ascending=False, kind="stable")
        groups, others = groups[: _GROUPS_SHOWN - 1], groups[_GROUPS_SHOWN - 1 :]
        rest = _row(f"{len(others):,} other values", int(others["images"].sum()), None, total, "missing")
    rows = [_row(name, images, patients, total) for name, images, patients in groups.itertuples()]
    missing = _row("Missing", summary.missing, None, total, "missing") if summary.missing else None
    head = html.Tr(
        [html.Th(""), html.Th("Images", className="number"), html.Th("Patients", className="number")]
    )
    spread = (
        "{} to {}, median {}".format(*(cell(summary.spread[at]) for at in (0, 2, 1)))
        if summary.spread
        else ""
    )
    known = f"{summary.missing / total:.1%} missing" if summary.missing else "none missing"
    return box(
        heading(
            html.H2(summary.name), html.Span(" · ".join(filter(None, [spread, known])), className="hint")
        ),
        html.Table([html.Thead(head), html.Tbody([*rows, rest, missing])], className="data counts"),
    )


def _row(name: str, images: int, patients: int | None, total: int, className: str = "") -> Component:
    bar: Any = {"--share": f"{100 * images / total:.1f}%"}
    numbers = [html.Td(cell(count), className="number") for count in (images, patients)]
    return html.Tr([html.Td(name, title=name, style=bar), *numbers], className=className)


def _labels(labels: list[AttributeCounts]) -> Component:
    rows = []
    for label in labels:
        counts = label.groups.reindex(["0", "1"], fill_value=0)
        rows.append((label.name, *counts.loc["1"], counts.at["0", "images"], label.missing))
    columns = ["Attribute", "Images with 1", "Patients with 1", "Images with 0", "Missing"]
    return box(html.H2("Labels of 0 or 1"), data_table(pd.DataFrame(rows, columns=columns)))
