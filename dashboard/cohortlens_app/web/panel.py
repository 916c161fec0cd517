"""The filter panel that all study pages share."""

import math
from typing import Any

import pandas as pd
from dash import Dash, Input, Output, dcc, html
from dash.development.base_component import Component

from cohortlens.cohorts.describe import patients_by_group
from cohortlens.cohorts.grouping import default_cuts
from cohortlens.cohorts.sample import Sample, parse_conditions, select
from cohortlens.cohorts.selection import ANY, MISSING, parse_range
from cohortlens.cohorts.store import Cohort
from cohortlens.errors import InputError
from cohortlens_app.catalogue.options import Query, as_texts, fields_of
from cohortlens_app.catalogue.query import SelectionOptions, parse_query, read_selection
from cohortlens_app.figures.style import group_styles
from cohortlens_app.figures.text import counted
from cohortlens_app.web.address import filter_id, in_turn, remove_filter_id, value_id
from cohortlens_app.web.controls import aria, control, labelled

MOST_VALUES = 500
"""A filter offers the commonest values only."""


def cohort_picker(available: list[Cohort], query: Query) -> Component:
    # Dash drops a value that is not among the choices, and the page would then show other data unasked.
    names = list(dict.fromkeys([*(cohort.name for cohort in available), *query["cohort"]]))
    picker = dcc.Dropdown(
        names,
        list(query["cohort"]),
        multi=True,
        clearable=False,
        searchable=len(names) > 8,
        id=value_id("cohort"),
    )
    return labelled("Cohorts", picker)


def selection_controls(sample: Sample, query: Query, *, compares: bool) -> list[Component]:
    """Everything in the panel below the choice of cohorts."""
    choices = list(dict.fromkeys([*sample.pool.groupable, sample.by]))
    by = dcc.Dropdown(
        choices, sample.by, clearable=False, searchable=len(choices) > 8, id=value_id("by", sample.by)
    )
    parts = [labelled("Compare by", by)] if compares else []
    if compares and sample.by in sample.pool.continuous:
        cuts = " ".join(as_texts(sample.selection.bands or default_cuts(sample.pool.rows[sample.by])))
        bands = dcc.Input(cuts, debounce=True, id=value_id("bands", cuts))
        parts.append(labelled("Band at", bands, help="Cut points, with spaces between them."))
    parts.append(html.Div(_summary(sample), id="selection-summary", **aria(live="polite")))

    conditions = parse_conditions(sample.selection.where, sample.pool)
    parts += [_filter(sample, attribute, wanted) for attribute, wanted in conditions.items()]
    unfiltered = [name for name in sample.attributes if name not in conditions]
    adder = dcc.Dropdown(
        unfiltered, id={"new_filter": 0}, placeholder="Add a filter", searchable=len(unfiltered) > 8
    )
    parts.append(labelled("Filters" if not conditions else "Another filter", adder))
    if expert := _expert_controls(sample, query):
        parts.append(html.Details([html.Summary("More settings"), *expert], className="fold"))
    return parts


def _expert_controls(sample: Sample, query: Query) -> list[Component]:
    fields = {field.name: field for field in fields_of(SelectionOptions)}
    shown = ["shared_patients"] if len(sample.cohorts) > 1 else []
    if any(cohort.kind == "fundus" for cohort in sample.cohorts):
        shown += ["scale", "strictness"]
    return [control(fields[name], sample, query) for name in shown]


def _filter(sample: Sample, attribute: str, wanted: list[str]) -> Component:
    values = sample.pool.rows[attribute]
    wanted = [text for text in wanted if text != ANY]
    ranged = all(".." in text for text in wanted) and len(wanted) <= 1
    body = (
        _range(values, wanted)
        if attribute in sample.pool.continuous and ranged
        else _values(sample, attribute, wanted)
    )
    remove = html.Button(
        "×",
        id=remove_filter_id(attribute),
        className="remove",
        **aria(label=f"Remove the filter on {attribute}"),
    )
    return html.Div([labelled(attribute, body), remove], className="filter")


def _range(values: pd.Series, wanted: list[str]) -> Component:
    digits = max(0, 1 - math.floor(math.log10(values.max() - values.min())))
    scale = 10**digits
    whole = math.floor(values.min() * scale) / scale, math.ceil(values.max() * scale) / scale
    low, high = parse_range(wanted[0]) if wanted else whole
    value = [max(low, whole[0]), min(high, whole[1])]
    return dcc.RangeSlider(*whole, 1 / scale, value=value, marks=None, id=filter_id(str(values.name), whole))


def _values(sample: Sample, attribute: str, wanted: list[str]) -> Component:
    groups = sample.pool.groups(attribute)
    counts = groups.value_counts(sort=False)
    if len(counts) > MOST_VALUES:
        counts = counts.nlargest(MOST_VALUES)
    labels = {value: f"{value} ({counted(count, 'image')})" for value, count in counts.items()}
    if missing := groups.isna().sum():
        labels[MISSING] = f"missing ({counted(missing, 'image')})"
    labels |= {text: text for text in wanted if text not in labels}
    items: Any = [{"label": label, "value": value} for value, label in labels.items()]
    return dcc.Dropdown(
        items, wanted, multi=True, placeholder="All", searchable=len(items) > 8, id=filter_id(attribute)
    )


def _summary(sample: Sample) -> list[Component]:
    """Each group's colour and size, the missing, and what the reader should know of the selection."""
    lines: list[Component] = [
        html.P(f"{counted(sample.n_patients, 'patient')}, {counted(len(sample), 'image')}")
    ]
    patients, styles = patients_by_group(sample), group_styles(sample)
    rows = [
        html.Li(
            [
                html.Span(
                    className="dot", style={"background": styles[group].colour} if group in styles else {}
                ),
                html.Span(group, className="name", title=group),
                html.Span(f"{count:,}"),
            ]
        )
        for group, count in patients.items()
    ]
    if rows:
        title = html.Span(f"Patients by {sample.by}", className="control-label")
        lines += [title, html.Ul(rows, className="groups")]
    overlap = ["Some patients are in more than one group."] * (sum(patients.values()) > sample.n_patients)
    return [*lines, *(html.P(note, className="hint") for note in [*overlap, *sample.notes])]


def register(app: Dash) -> None:
    @app.callback(
        Output("selection-summary", "children"), Input("address", "data"), prevent_initial_call=True
    )
    def summarise(address: str) -> list[Component]:
        try:
            with in_turn(address):
                return _summary(select(read_selection(parse_query(address))))
        except InputError:
            return []
