"""The dialog that shows the images behind whatever was clicked or lassoed."""

from dataclasses import replace
from typing import Any

import dash_bootstrap_components as dbc
import numpy as np
from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, set_props
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError, NotEstimable
from cohortlens.transfer.labels import likeliest_label
from cohortlens_app.catalogue.query import parse_query
from cohortlens_app.figures.drawing import Drawing, Images
from cohortlens_app.figures.pictures import data_uri, image_address, shrunk
from cohortlens_app.figures.text import cell, counted
from cohortlens_app.web.address import HERE
from cohortlens_app.web.card import study_for
from cohortlens_app.web.parts import message

PAGE_SIZE = 18
_DESCRIBED_BY = ("cohort", "sex", "age", "view", "eye", "site", "device")


def layout() -> Component:
    parts = [dbc.ModalHeader(dbc.ModalTitle(id="dialog-title")), dbc.ModalBody(id="dialog-body")]
    modal = dbc.Modal(parts, id="dialog", size="xl", scrollable=True, labelledby="dialog-title")
    return html.Div([modal, dcc.Store("opened")])


def _marks(event: dict[str, Any]) -> list[list[Any]]:
    return [
        [point["curveNumber"], point.get("pointNumber", point.get("pointIndex"))] for point in event["points"]
    ]


def _images(drawing: Drawing, marks: list[list[Any]]) -> Images | None:
    """The images of one mark, or of several together."""
    if drawing.opens is None or drawing.figure is None:
        return None
    found = []
    for trace, point in marks:
        if isinstance(point, list):
            point = point[0] * len(drawing.figure.data[trace].z[0]) + point[1]
        if (images := drawing.opens(trace, point or 0)) is not None:
            found.append(images)
    if len(found) <= 1:
        return found[0] if found else None
    positions = np.unique(np.concatenate([np.asarray(images.positions, np.intp) for images in found]))
    return replace(found[0], title="Selected images", positions=positions, note="")


def _describe(sample: Sample, position: int) -> str:
    row = sample.pool.rows.iloc[sample.pool_positions[position]]
    names = [name for name in dict.fromkeys([sample.by, *_DESCRIBED_BY]) if name in sample.attributes]
    return " · ".join(f"{name} {cell(value)}" for name, value in row[names].dropna().astype(object).items())


def _make_up(sample: Sample, images: Images) -> Component:
    """How the images divide among the groups of the main attributes."""
    chosen = sample.subset(np.unique(np.asarray(images.positions, np.intp)))
    lines = []
    for name in dict.fromkeys([sample.by, likeliest_label(sample), *_DESCRIBED_BY]):
        if name and name in sample.comparable():
            shares = (chosen.groups(name).value_counts() / len(chosen)).head(4)
            lines.append(
                f"{name}: "
                + (
                    ", ".join(f"{group} ({share:.0%})" for group, share in shares.items() if share)
                    or "missing"
                )
            )
    size = f"{counted(len(chosen), 'image')} of {counted(chosen.n_patients, 'patient')}"
    return html.P(" · ".join([size, *lines]), className="hint")


def _tile(sample: Sample, images: Images, place: int, *, large: bool) -> Component:
    position = int(images.positions[place])
    cohort, row = sample.locate(position)
    name = str(cohort.rows["image"].iat[row])
    pictures: list[Component] = []
    size = 1024 if large else 320
    try:
        if not cohort.has_images:
            raise NotEstimable("This cohort holds measurements only.")
        overlay = data_uri(shrunk(images.overlay(position), size)) if images.overlay else None
        if large or not overlay:
            pictures.append(html.Img(src=image_address(cohort, row, size), alt=name))
        if overlay:
            pictures.append(html.Img(src=overlay, alt=f"{name} with its overlay"))
    except InputError as error:
        pictures = [html.P(str(error), className="hint")]
    caption = [
        html.Span(images.caption(position)) if images.caption else None,
        html.Span(name, className="hint"),
    ]
    if large:
        caption.append(html.Span(_describe(sample, position), className="hint"))
        return html.Figure(
            [html.Div(pictures, className="pictures"), html.Figcaption(caption)], className="large"
        )
    return html.Figure([html.Button(pictures, id={"enlarge": place, "text": ""}), html.Figcaption(caption)])


def _body(sample: Sample, images: Images, page: int, enlarged: int | None) -> list[Component | None]:
    def turn(text: str, to: int, *, disabled: bool = False) -> Component:
        return html.Button(text, id={"turn": to, "text": text}, className="button", disabled=disabled)

    def step(text: str, to: int) -> Component:
        identity = {"enlarge": to, "text": text}
        return html.Button(text, id=identity, className="button", disabled=not 0 <= to < total)

    total = len(images.positions)
    note = html.P(images.note) if images.note else None
    if not total:
        return [note, message("There are no images here.")]
    if total == 1:
        return [note, _tile(sample, images, 0, large=True)]
    if enlarged is not None:
        pager = [
            step("Previous", enlarged - 1),
            html.Span(f"{enlarged + 1:,} of {total:,}"),
            step("Next", enlarged + 1),
            turn("Back to all", enlarged // PAGE_SIZE),
        ]
        return [_tile(sample, images, enlarged, large=True), html.Div(pager, className="pager")]
    first, last = page * PAGE_SIZE, min(total, (page + 1) * PAGE_SIZE)
    tiles = [_tile(sample, images, place, large=False) for place in range(first, last)]
    pager = [
        turn("Previous", page - 1, disabled=page == 0),
        html.Span(f"{first + 1:,}–{last:,} of {total:,}"),
        turn("Next", page + 1, disabled=last == total),
    ]
    return [
        note,
        _make_up(sample, images),
        html.Div(tiles, className="tiles"),
        html.Div(pager, className="pager") if total > PAGE_SIZE else None,
    ]


def register(app: Dash) -> None:
    # The back button changes the page under the dialog.
    app.clientside_callback(
        "(address, open) => open ? false : dash_clientside.no_update",
        Output("dialog", "is_open", allow_duplicate=True),
        Input("address", "data"),
        State("dialog", "is_open"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output("dialog", "is_open"),
        Output("dialog-title", "children"),
        Output("dialog-body", "children"),
        Output("opened", "data"),
        Input({"graph": ALL}, "clickData"),
        Input({"graph": ALL}, "selectedData"),
        Input({"turn": ALL, "text": ALL}, "n_clicks"),
        Input({"enlarge": ALL, "text": ALL}, "n_clicks"),
        State("opened", "data"),
        HERE,
        prevent_initial_call=True,
    )
    def open_images(*arguments: Any) -> tuple[bool, str, list[Component | None], dict[str, Any]]:
        *_, opened, here = arguments
        source, event = ctx.triggered_id, ctx.triggered[0]["value"] if len(ctx.triggered) == 1 else None
        if not event:
            raise PreventUpdate
        if "graph" in source:
            # Forget the click, so that the same mark can be opened twice.
            set_props(source, {"clickData": None})
            opened = {"view": source["graph"], "marks": _marks(event), "page": 0}
        opened["page"] = source.get("turn", opened["page"])
        try:
            study, view = study_for(opened["view"], parse_query(here))
            result = study.ready_result()
            images = None if result is None else _images(study.draw(view, result), opened["marks"])
        except InputError as error:
            return True, "These images cannot be shown", [message(str(error), tone="warning")], opened
        if images is None:
            raise PreventUpdate
        return True, images.title, _body(study.sample, images, opened["page"], source.get("enlarge")), opened
