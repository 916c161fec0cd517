"""Edit a cohort: its groups, tables, name and place. No image is measured again."""

import re
from typing import Any
from uuid import uuid4

import pandas as pd
from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, set_props
from dash.development.base_component import Component

from cohortlens.cohorts import editing
from cohortlens.cohorts.grouping import format_number, is_continuous
from cohortlens.cohorts.importing.claims import RACE_ORIGINAL, as_text
from cohortlens.cohorts.importing.recipe import Band, Edit, read_recipe, table_names
from cohortlens.cohorts.relocation import missing_roots, relocate
from cohortlens.cohorts.storage.columns import natural_order
from cohortlens.cohorts.storage.places import MAX_NAME_LENGTH
from cohortlens.cohorts.store import Cohort, open_cohort
from cohortlens.cohorts.tables.numbers import parse_number
from cohortlens.errors import InputError
from cohortlens_app.catalogue.cache import remove_with_results
from cohortlens_app.figures.text import listed
from cohortlens_app.web.controls import labelled
from cohortlens_app.web.pages.cohort_parts import box, caution, go_to, heading, pressed, server_path

_MOST_GROUPS = 200

Fields = dict[str, str]
"""What is typed in the page's fields, by their names."""


def layout(cohort: Cohort) -> Component:
    status = html.Div(id="edit-message", className="only-if-filled")
    return html.Div([status, html.Div(_forms(cohort, None), id="edit-forms")], className="stack")


def _field(name: str, **properties: Any) -> Component:
    return dcc.Input(id={"edit_field": name}, **properties)


def _button(text: str, action: str, index: int = 0) -> Component:
    return html.Button(text, id={"edit": action, "index": index}, className="button")


def _forms(cohort: Cohort, attribute: str | None) -> Component:
    place = _place(cohort) if any(not root.is_relative_to(cohort.folder) for root in cohort.roots) else None
    name = labelled("Name", _field("name", value=cohort.name, maxLength=MAX_NAME_LENGTH), className="wide")
    delete = dcc.ConfirmDialogProvider(
        html.Button("Delete this cohort", className="button danger"),
        id="edit-delete",
        message=f"Delete “{cohort.name}” with its measurements and any files that were uploaded to it? "
        "A folder that was read in place stays as it is.",
    )
    naming = box(
        html.H2("Cohort"),
        html.Div([name, _button("Rename", "rename")], className="toolbar"),
        html.Div(delete),
    )
    columns = [[_groups(cohort, attribute), _history(cohort)], [_tables(cohort), place, naming]]
    # A fresh key makes the browser forget what was typed.
    return html.Div(
        [html.Div(boxes, className="stack") for boxes in columns], className="columns", key=uuid4().hex
    )


def _groups(cohort: Cohort, attribute: str | None) -> Component:
    names = [name for name in cohort.attributes if name != RACE_ORIGINAL or not editing.race_grouping(cohort)]
    usual = [name for name in ("race", "sex") if name in names] or names[:1]
    chosen = attribute if attribute in names else next(iter(usual), None)
    menu = dcc.Dropdown(names, chosen, id="edit-attribute", clearable=False)
    form = _group_form(cohort, chosen) if chosen else []
    return box(
        html.H2("Merge, relabel or band groups"),
        labelled("Attribute", menu),
        html.Div(form, id="edit-groups", className="stack"),
    )


def _current_names(cohort: Cohort, attribute: str) -> dict[str, str]:
    """Each value that can be renamed, with its present name. Race is edited by its original spellings."""
    if attribute == "race" and (grouping := editing.race_grouping(cohort)):
        return {spelling: group or "" for spelling, group in grouping.items()}
    return {
        value: value for value in natural_order(as_text(cohort.rows[attribute]).dropna().unique().tolist())
    }


def _group_form(cohort: Cohort, attribute: str) -> list[Component]:
    values, parts = cohort.rows[attribute], list[Component]()
    if not is_continuous(values):
        names = _current_names(cohort, attribute)
        if len(names) > _MOST_GROUPS:
            return [
                html.P(f"{attribute} has {len(names):,} values: too many to edit here.", className="hint")
            ]
        lines = [
            html.Label([html.Span(value), _field(f"group {index}", value=name, placeholder="missing")])
            for index, (value, name) in enumerate(names.items())
        ]
        into = labelled(
            "Keep the old, and save as", _field("relabelled", placeholder="optional new attribute")
        )
        parts += [
            html.P(
                "Give groups the same name to merge them. An empty name makes a value missing.",
                className="hint",
            ),
            html.Div(lines, className="relabel-grid"),
            html.Div(
                [None if attribute == "race" else into, _button("Relabel", "relabel")], className="toolbar"
            ),
        ]
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > 2:
        span = f"{attribute} runs from {format_number(values.min())} to {format_number(values.max())}."
        cuts = labelled("Cut at", _field("cuts", placeholder="40 60"))
        into = labelled("Save as", _field("banded", placeholder=f"{attribute}_band"))
        parts += [
            html.P(f"{span} A value on a cut goes to the band above it.", className="hint"),
            html.Div([cuts, into, _button("Band", "band")], className="toolbar"),
        ]
    return parts


def _in_words(edit: Edit) -> str:
    target = "" if edit.into == edit.attribute else f", as {edit.into}"
    if isinstance(edit, Band):
        return f"{edit.attribute} cut at {listed([format_number(cut) for cut in edit.cuts])}{target}"
    changes = "; ".join(f"{old} → {new or 'missing'}" for old, new in edit.values.items())
    return f"{edit.attribute}{target}: {changes}"


def _history(cohort: Cohort) -> Component | None:
    if not (edits := read_recipe(cohort, with_tables=False).edits):
        return None
    return box(
        heading(html.H2("Edits"), _button("Undo the last", "undo")),
        *(html.P(_in_words(edit)) for edit in edits),
    )


def _tables(cohort: Cohort) -> Component:
    add = dcc.Link(
        "Add images or tables" if cohort.has_images else "Add tables",
        href=f"/add?to={cohort.key}",
        className="button",
    )
    rows = [
        heading(html.P(name), _button("Detach", "detach", index))
        for index, name in enumerate(table_names(cohort))
    ]
    hint = html.P(
        "To correct a column's role, add its table again: a table replaces the one of its own file name."
        " The images are not read again, and your edits are kept.",
        className="hint",
    )
    return box(heading(html.H2("Tables"), add), *rows, hint)


def _place(cohort: Cohort) -> Component:
    missing = missing_roots(cohort)
    roots = [
        html.P(f"{root} (not found)" if root in missing else str(root), className="hint")
        for root in cohort.roots
        if not root.is_relative_to(cohort.folder)
    ]
    folder = labelled("If the folder has moved, its new path", _field("folder"), className="wide")
    return box(
        html.H2("Images are read from"),
        *roots,
        html.Div([folder, _button("Use this folder", "relocate")], className="toolbar"),
    )


def _relabel(cohort: Cohort, attribute: str, fields: Fields) -> None:
    names = _current_names(cohort, attribute)
    typed = {value: fields.get(f"group {index}", name) for index, (value, name) in enumerate(names.items())}
    changes = {value: name for value, name in typed.items() if name != names[value]}
    if attribute == "race" and editing.race_grouping(cohort):
        editing.regroup_race(cohort.key, changes)
    else:
        editing.relabel(cohort.key, attribute, changes, into=fields["relabelled"] or None)


def _apply(cohort: Cohort, action: str, index: int, attribute: str, fields: Fields) -> str:
    """Make one change, and say so."""
    match action:
        case "relabel":
            _relabel(cohort, attribute, fields)
            return f"Relabelled {attribute}."
        case "band":
            cuts = [parse_number(text, ".") for text in _cut_texts(fields["cuts"])]
            banded = editing.band_attribute(cohort.key, attribute, cuts, into=fields["banded"] or None)
            added = banded.attributes[-1]
            return f"Added {added}: {', '.join(banded.rows[added].cat.categories)}."
        case "undo":
            editing.undo_edit(cohort.key)
            return "Took back the last edit."
        case "detach":
            table = table_names(cohort)[index]
            editing.detach_table(cohort.key, table)
            return f"Detached {table}."
        case "rename":
            cohort = editing.rename_cohort(cohort.key, fields["name"])
        case _:
            if not (folder := server_path(fields["folder"])):
                raise InputError("Type the path of the folder that the images are in now.")
            relocate(cohort.key, folder)
    go_to("/cohort", {"cohort": [cohort.name]})
    return "Done."


def _cut_texts(text: str) -> list[str]:
    """Split `40 60`, `40, 60` and `40,60` alike. In `18,5 25` the comma is a decimal mark."""
    words = re.split(r"[\s;]+|,\s+", text.strip())
    return list(filter(None, words if len(words) > 1 else text.split(",")))


def register(app: Dash) -> None:
    @app.callback(
        Output("edit-groups", "children"),
        Input("edit-attribute", "value"),
        State("cohort-key", "data"),
        prevent_initial_call=True,
    )
    def show_groups(attribute: str | None, key: str) -> list[Component]:
        cohort = open_cohort(key)
        return _group_form(cohort, attribute) if attribute and attribute in cohort.attributes else []

    @app.callback(
        Output("edit-message", "children"),
        Input({"edit": ALL, "index": ALL}, "n_clicks"),
        Input("edit-delete", "submit_n_clicks"),
        State({"edit_field": ALL}, "value"),
        State("edit-attribute", "value"),
        State("cohort-key", "data"),
        prevent_initial_call=True,
    )
    def edit(
        _clicks: list[int], _deletes: int, _fields: list[str], attribute: str, key: str
    ) -> Component | None:
        button = pressed()
        fields = {field["id"]["edit_field"]: field.get("value") or "" for field in ctx.states_list[0]}
        try:
            if button == "edit-delete":
                remove_with_results(key)
                go_to("/", {})
                return None
            done = _apply(open_cohort(key), button["edit"], button["index"], attribute, fields)
        except InputError as error:
            return caution(str(error))
        set_props("edit-forms", {"children": _forms(open_cohort(key), attribute)})
        return html.P(done, className="confirmation", role="status")
