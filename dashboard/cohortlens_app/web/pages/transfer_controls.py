"""Controls whose choices follow from other controls, for the cross-population and audit pages."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import dcc
from dash.development.base_component import Component

from cohortlens.cohorts.sample import Sample
from cohortlens.transfer.labels import label_choices, label_values
from cohortlens_app.catalogue.options import Query
from cohortlens_app.web.address import value_id
from cohortlens_app.web.controls import labelled

_MOST_VALUES = 200


def chosen(query: Query, name: str) -> str | None:
    """The value of a parameter that has one."""
    return query.get(name, [""])[-1] or None


def dropdown(
    name: str,
    title: str,
    choices: Mapping[str, str] | Sequence[str],
    query: Query,
    *,
    unset: str,
    many: bool = False,
) -> Component:
    """Sets a parameter and draws the page again. A value in the URL is offered even if it is no choice."""
    values = list(filter(None, query.get(name, ())))
    names = choices if isinstance(choices, Mapping) else {choice: choice for choice in choices}
    items: Any = [
        {"label": names.get(value, value), "value": value} for value in dict.fromkeys([*names, *values])
    ]
    control = dcc.Dropdown(
        items,
        values if many else chosen(query, name),
        id=value_id(name, redraw=True),
        multi=many,
        searchable=len(items) > 8,
        placeholder=unset,
    )
    return labelled(title, control)


def label_controls(sample: Sample, query: Query, *, unset: str) -> list[Component]:
    """The label and, unless its spelling settles the matter, the values that count as positive."""
    evident = label_choices(sample)
    others = [name for name in sample.comparable() if name != "cohort"]
    controls = [dropdown("label", "Label", [*evident, *others], query, unset=unset)]
    label = chosen(query, "label")
    if label in sample.attributes and (
        len(values := label_values(sample, label)) > 2 or label not in evident or query.get("positive")
    ):
        controls.append(
            dropdown(
                "positive",
                "Positive values",
                values[:_MOST_VALUES],
                query,
                unset="Automatic" if label in evident else "Choose",
                many=True,
            )
        )
    return controls
