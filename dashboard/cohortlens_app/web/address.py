"""The URL holds a page's whole state. Controls write to it, and everything else reads from it.

A component takes part through its id:

- `value_id`: its `value` is a parameter.
- `filter_id`: its `value` is the filter on one attribute.
- `change_id`: a click sets some parameters.
- `next_id`: a click adds one to a parameter.
"""

from threading import Semaphore
from typing import Any
from weakref import WeakValueDictionary

from dash import ALL, Dash, Input, Output, State, ctx, no_update
from dash.exceptions import PreventUpdate

from cohortlens.cohorts.selection import ANY
from cohortlens_app.catalogue.options import Query, as_texts
from cohortlens_app.catalogue.query import format_query, parse_query

HERE = State("here", "data")
"""The URL's parameters with the page's defaults, including those that the browser alone has changed."""

_SELECTION_SHAPE = ("cohort", "by", "bands")
_TURNS: WeakValueDictionary[str, Semaphore] = WeakValueDictionary()


def in_turn(address: str) -> Semaphore:
    """Hold this while working on a part of a page. Side by side, the parts would all finish late."""
    return _TURNS.setdefault(address, Semaphore())


def value_id(name: str, default: object = None, *, redraw: bool = False) -> dict[str, Any]:
    """`redraw` says that other controls depend on this one."""
    return {"parameter": name, "default": format_query({name: as_texts(default)}), "redraw": redraw}


def filter_id(attribute: str, whole: tuple[float, float] | None = None) -> dict[str, Any]:
    """`whole` is the full extent of a range slider."""
    return {"filter": format_query({"a": [attribute]}), "whole": "..".join(as_texts(whole))}


def change_id(changes: Query, key: str = "") -> dict[str, Any]:
    """An empty list removes a parameter. `key` tells apart two buttons that do the same."""
    return {"change": format_query({name: values or [""] for name, values in changes.items()}), "key": key}


def next_id(name: str) -> dict[str, Any]:
    return {"next": name}


def remove_filter_id(attribute: str) -> dict[str, Any]:
    return {"unfilter": format_query({"a": [attribute]})}


def register(app: Dash) -> None:
    @app.callback(
        Output("url", "search"),
        Output("settled", "data"),
        Output("asked", "data"),
        Output("here", "data", allow_duplicate=True),
        Input({"parameter": ALL, "default": ALL, "redraw": ALL}, "value"),
        Input({"filter": ALL, "whole": ALL}, "value"),
        Input({"new_filter": ALL}, "value"),
        Input({"unfilter": ALL}, "n_clicks"),
        Input({"change": ALL, "key": ALL}, "n_clicks"),
        Input({"next": ALL}, "n_clicks"),
        HERE,
        prevent_initial_call=True,
    )
    def write_address(*arguments: Any) -> tuple[Any, ...]:
        # Dash also calls this when controls appear, and then names none of them or all of them.
        if len(ctx.triggered) != 1 or not isinstance(control := ctx.triggered_id, dict):
            raise PreventUpdate
        before = parse_query(arguments[-1])
        changes, redraw = _changes(control, ctx.triggered[0]["value"], before)
        after = {name: list(values) for name, values in {**before, **changes}.items() if values}
        if after == before:
            raise PreventUpdate
        search = format_query(after)
        if redraw or set(changes) & set(_SELECTION_SHAPE):
            return search, None, no_update, no_update
        return search, search, search, search


def _changes(control: dict[str, Any], value: Any, query: Query) -> tuple[Query, bool]:
    """What a control changes, and whether the page must then be drawn again."""
    if "parameter" in control:
        name, texts = control["parameter"], as_texts(value)
        default = parse_query(control["default"]).get(name, [])
        if texts == query.get(name, default):
            return {}, False
        if name == "cohort":
            return _with_cohorts(texts, query), True
        if name == "by":
            return {"by": texts, "bands": [], "reference": [], "group": []}, True
        if name == "bands":
            return {name: " ".join(texts).replace(";", " ").replace(", ", " ").split()}, True
        return {name: [] if texts == default else texts or [""]}, control["redraw"]
    if "filter" in control:
        wanted = ["..".join(as_texts(value))] if control["whole"] else as_texts(value)
        unlimited = not wanted or wanted == [control["whole"]]
        return _with_filter(query, control["filter"], [ANY] if unlimited else wanted), False
    if not value:
        return {}, False
    if "new_filter" in control:
        return {"where": [*query.get("where", []), f"{value}={ANY}"]}, True
    if "unfilter" in control:
        return _with_filter(query, control["unfilter"], []), True
    if "next" in control:
        current = query.get(control["next"], ["0"])[-1]
        return {control["next"]: [str(int(current) + 1 if current.isdecimal() else 1)]}, False
    return {name: list(filter(None, values)) for name, values in parse_query(control["change"]).items()}, True


def _with_filter(query: Query, encoded: str, wanted: list[str]) -> Query:
    prefix = parse_query(encoded)["a"][0] + "="
    conditions = list(query.get("where", []))
    own = [index for index, text in enumerate(conditions) if text.casefold().startswith(prefix.casefold())]
    others = [text for index, text in enumerate(conditions) if index not in own]
    place = own[0] if own else len(others)
    return {"where": [*others[:place], *(prefix + text for text in wanted), *others[place:]]}


def _with_cohorts(names: list[str], query: Query) -> Query:
    """Adding a cohort keeps the filters. Whatever else was chosen may not exist in the new cohorts."""
    kept = {"tab", "scale", "strictness"} | (
        {"where"} if set(query.get("cohort", [])) <= set(names) else set()
    )
    return {**{name: [] for name in query if name not in kept}, "cohort": names}
