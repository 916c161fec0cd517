"""A cohort's images or its ledger, as a table to search and page through."""

import math
from typing import Any

import pandas as pd
from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, set_props
from dash.development.base_component import Component

from cohortlens.cohorts.grouping import format_number
from cohortlens.cohorts.importing.ledger import read_ledger
from cohortlens.cohorts.overview import search_rows
from cohortlens.cohorts.relocation import missing_roots
from cohortlens.cohorts.store import Cohort, open_cohort
from cohortlens.errors import InputError
from cohortlens_app.figures.cohorts import without_flags
from cohortlens_app.figures.pictures import image_address
from cohortlens_app.web.controls import labelled
from cohortlens_app.web.pages.cohort_parts import box, heading, pressed
from cohortlens_app.web.parts import data_table, message

_PAGE_SIZE = 25
_COLUMNS_SHOWN = 40


def layout(cohort: Cohort, what: str) -> Component:
    """`what` is "images" or "ledger"."""
    search = dcc.Input(id="rows-search", type="search", placeholder="Any words in a row", debounce=0.3)
    downloads = [
        html.A(f"Download {title}", href=f"/cohort/{cohort.key}/{what}.{suffix}", className="button")
        for suffix, title in (("csv", "CSV"), ("xlsx", "Excel"))
    ]
    pager = [
        html.Button("Previous", id="rows-previous", className="button"),
        html.Span(id="rows-place", role="status"),
        html.Button("Next", id="rows-next", className="button"),
    ]
    return box(
        heading(
            html.Div(labelled("Search", search), className="toolbar"),
            html.Div(pager, className="pager"),
            *downloads,
        ),
        html.Div(id="rows-table"),
        dcc.Store("rows-page", data=0),
        dcc.Store("rows-what", data=what),
    )


def _text(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else format_number(round(value, 4))
    return str(value)


def _images(cohort: Cohort, rows: pd.DataFrame) -> Component:
    unneeded = [] if cohort.manifest.n_excluded else ["status", "reason"]
    rows = rows.drop(columns=unneeded).iloc[:, :_COLUMNS_SHOWN]
    viewable = cohort.has_images and not missing_roots(cohort)
    lines = []
    for row, *values in rows.astype(object).itertuples():
        picture = None
        if viewable and cohort.usable[row] and cohort.path(row).exists():
            picture = html.Button(
                html.Img(src=image_address(cohort, row, 80), alt=f"Open {values[0]}"), id={"row_image": row}
            )
        lines.append(html.Tr([html.Td(picture), *(html.Td(text, title=text) for text in map(_text, values))]))
    head = html.Tr([html.Th(name) for name in ("", *rows.columns)])
    table = html.Table([html.Thead(head), html.Tbody(lines)], className="data browse")
    return html.Div(table, className="table-scroll", tabIndex=0)


def _entries(rows: pd.DataFrame) -> Component:
    rows = rows.assign(reason=rows["reason"].map(without_flags))
    return html.Div(data_table(rows.rename(columns=str.title)), className="ledger")


def register(app: Dash) -> None:
    @app.callback(
        Output("rows-table", "children"),
        Output("rows-place", "children"),
        Output("rows-page", "data"),
        Output("rows-previous", "disabled"),
        Output("rows-next", "disabled"),
        Input("rows-search", "value"),
        Input("rows-previous", "n_clicks"),
        Input("rows-next", "n_clicks"),
        State("rows-page", "data"),
        State("rows-what", "data"),
        State("cohort-key", "data"),
    )
    def show(words: str | None, _back: int, _on: int, page: int, what: str, key: str) -> tuple[Any, ...]:
        try:
            cohort = open_cohort(key)
        except InputError as error:
            return message(str(error), tone="warning"), "", 0, True, True
        found = search_rows(
            read_ledger(cohort) if what == "ledger" else cohort.rows.drop(columns="digest"), words or ""
        )
        if found.empty:
            return (
                message("No row has these words." if words else "Nothing was left out or assumed."),
                "",
                0,
                True,
                True,
            )
        last = (len(found) - 1) // _PAGE_SIZE
        page = min(max({"rows-previous": page - 1, "rows-next": page + 1}.get(ctx.triggered_id, 0), 0), last)
        start = page * _PAGE_SIZE
        rows = found.iloc[start : start + _PAGE_SIZE]
        table = _entries(rows) if what == "ledger" else _images(cohort, rows)
        return table, f"{start + 1:,}–{start + len(rows):,} of {len(found):,}", page, page == 0, page == last

    @app.callback(
        Input({"row_image": ALL}, "n_clicks"), State("cohort-key", "data"), prevent_initial_call=True
    )
    def enlarge(_clicks: list[int], key: str) -> None:
        row, cohort = pressed()["row_image"], open_cohort(key)
        name = cohort.rows["image"].iat[row]
        picture = html.Div(html.Img(src=image_address(cohort, row, 1024), alt=name), className="pictures")
        set_props("dialog-title", {"children": name})
        set_props("dialog-body", {"children": html.Figure(picture, className="large")})
        set_props("dialog", {"is_open": True})
