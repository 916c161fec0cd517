"""The control for each kind of option."""

from pathlib import Path
from typing import Any

import dash_bootstrap_components as dbc
from dash import dcc, html
from dash.development.base_component import Component

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError
from cohortlens_app.catalogue.options import Field, Query
from cohortlens_app.web.address import next_id, value_id
from cohortlens_app.web.tables import stored_tables, table_buttons

_MOST_BUTTONS = 3


def labelled(text: str, control: Component, *, help: str = "", className: str = "") -> Component:
    """A control under its name."""
    return html.Div(
        [html.Span(text, className="control-label"), control],
        className=f"control {className}",
        role="group",
        title=help or None,
        **aria(label=text),
    )


def aria(**states: str) -> dict[str, Any]:
    """ARIA attributes, whose names Python cannot spell as keywords."""
    return {f"aria-{name}": value for name, value in states.items()}


def control(field: Field, sample: Sample, query: Query, *, redraw: bool = False) -> Component:
    """The control of an option, set as the URL has it. `redraw` says that other controls depend on it."""
    option = field.option
    try:
        value = field.read(query[field.name]) if field.name in query else field.default
    except InputError:
        value = field.default
    identity = value_id(field.name, field.default, redraw=redraw or field.type is Path)

    if option.control == "next":
        return html.Button(option.label, id=next_id(field.name), className="button", title=option.help)
    if field.type is bool:
        switch = dbc.Switch(value=value, label=option.label, id=identity)
        return html.Div(switch, className="control switch", title=option.help or None)
    body: Component
    if field.type is Path:
        chosen = [str(path) for path in value] if field.many else value and str(value)
        names = list(dict.fromkeys([*stored_tables(), *filter(None, query.get(field.name, ()))]))
        tables = dcc.Dropdown(names, chosen, multi=field.many, id=identity, placeholder=option.unset)
        body = html.Div([tables, *table_buttons(field.name, chosen=bool(value))], className="control-row")
    elif option.choices or field.literals:
        body = _choice(field, value, sample, identity)
    elif option.control == "slider":
        body = dcc.Slider(option.low, option.high, option.step, value=value, marks=None, id=identity)
    elif field.type is str:
        body = dcc.Input(value, id=identity, debounce=True, placeholder=option.unset)
    else:
        step: Any = option.step or (1 if field.type is int else "any")
        body = dcc.Input(
            value,
            "number",
            id=identity,
            debounce=True,
            min=option.low,
            max=option.high,
            step=step,
            placeholder=option.unset,
        )
    return labelled(option.label, body, help=option.help, className="wide" if field.type is Path else "")


def _choice(field: Field, value: Any, sample: Sample, identity: dict[str, Any]) -> Component:
    option = field.option
    choices = [*(option.choices(sample) if option.choices else field.literals)]
    chosen = list(value) if field.many else [] if value is None else [value]
    choices = list(dict.fromkeys([*choices, *map(str, chosen)]))
    items: Any = [{"label": (option.names or {}).get(choice, choice), "value": choice} for choice in choices]
    if field.literals and not field.many and field.default is not None and len(items) <= _MOST_BUTTONS:
        segments: Component = dbc.RadioItems(items, value, id=identity, className="segments")
        return segments
    return dcc.Dropdown(
        items,
        [str(item) for item in chosen] if field.many else None if value is None else str(value),
        id=identity,
        multi=field.many,
        clearable=field.many or field.default is None,
        searchable=len(items) > 8,
        placeholder=option.unset,
    )
