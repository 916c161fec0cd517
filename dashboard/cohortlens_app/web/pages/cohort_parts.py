"""What the pages about cohorts share."""

import os
from pathlib import Path
from typing import Any

from dash import ctx, dcc, html, set_props
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from cohortlens.cohorts.store import Cohort, Kind
from cohortlens.errors import InputError
from cohortlens_app.catalogue.options import Query
from cohortlens_app.catalogue.query import format_query
from cohortlens_app.web import access

STUDY_PAGES: dict[Kind, tuple[str, str]] = {
    "xray": ("/xray", "X-ray"),
    "fundus": ("/pigment", "Pigment"),
    "rop": ("/transfer", "Cross-population"),
}


def sheet(*content: Component | None) -> Component:
    return html.Div(list(content), className="sheet cohorts-sheet")


def box(*content: Component | None, className: str = "") -> Component:
    return html.Section(list(content), className=f"box {className}")


def heading(*content: Component | None) -> Component:
    """A line whose first item takes the spare width."""
    return html.Div(list(content), className="heading")


def caution(text: str) -> Component:
    return html.P(text, className="caution", role="alert")


def simulated_badge(cohort: Cohort) -> Component | None:
    return html.Span("Simulated", className="badge-simulated") if cohort.simulated else None


def cohort_address(cohort: Cohort, tab: str = "") -> str:
    return "/cohort" + format_query({"cohort": [cohort.name], "tab": [tab] if tab else []})


def study_link(cohort: Cohort, style: str = "") -> Component:
    """The way to the page that studies this kind of cohort."""
    path, title = STUDY_PAGES[cohort.kind]
    return dcc.Link(title, href=path + format_query({"cohort": [cohort.name]}), className=f"button {style}")


def findings_link(cohort: Cohort, style: str = "") -> Component:
    address = "/findings" + format_query({"cohort": [cohort.name]})
    return dcc.Link("Findings", href=address, className=f"button primary {style}")


def server_path(text: str) -> str:
    """A path as it was typed, if a browser may have it read. Windows copies paths with quotes."""
    if not (text := text.strip().strip('"')):
        return ""
    if "\0" in text:
        raise InputError("That is not a path.")
    return str(access.importable(Path(os.path.expanduser(text))).resolve())  # noqa: PTH111 (Path's raises for ~x)


def first(query: Query, name: str) -> str:
    return next(iter(query.get(name, ())), "")


def go_to(path: str, query: Query) -> None:
    """Show another page, from within a callback."""
    set_props("settled", {"data": None})
    set_props("url", {"pathname": path, "search": format_query(query)})


def pressed() -> Any:
    """The id of what the user pressed. Dash also calls back when buttons appear."""
    if len(ctx.triggered) != 1 or not ctx.triggered[0]["value"]:
        raise PreventUpdate
    return ctx.triggered_id
