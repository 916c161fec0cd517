"""A card's download menu.

The browser copies its content from one template when it opens. As Dash components, the menus would be most
of a page, and Dash looks at every component several times for each change.
"""

from html import escape
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from cohortlens_app.export.sizes import SIZES
from cohortlens_app.figures.drawing import Drawing


def menu_template() -> str:
    """The HTML of a menu with every part."""

    def label(title: str) -> str:
        return f'<span class="control-label">{title}</span>'

    def links(title: str, part: str, formats: dict[str, str]) -> str:
        anchors = "".join(
            f'<a class="button download" href="{part}.{suffix}">{text}</a>'
            for suffix, text in formats.items()
        )
        return f'<div data-part="{part}">{label(title)}<div class="control-row">{anchors}</div></div>'

    def choice(title: str, name: str, options: dict[str, str]) -> str:
        items = "".join(f'<option value="{value}">{escape(text)}</option>' for value, text in options.items())
        return f'<label data-part="figure">{label(title)}<select name="{name}">{items}</select></label>'

    tables = {"csv": "CSV", "xlsx": "Excel", "tex": "LaTeX"}
    parts = [
        choice("Size", "size", {name: size.title for name, size in SIZES.items()}),
        choice("Resolution", "dpi", {"300": "300 dpi", "600": "600 dpi"}),
        links("Figure", "figure", {"svg": "SVG", "pdf": "PDF", "png": "PNG", "tiff": "TIFF"}),
        links("Source data", "data", tables),
        links("Table as shown", "table", tables),
        links("Caption", "caption", {"txt": "Text"}),
        '<p class="hint download-status" role="status"></p>',
    ]
    return f'<template id="download-menu">{"".join(parts)}</template>'


def download_menu(view: str, parameters: str, drawing: Drawing) -> Component:
    """The way to a view's files. The browser adds the size, the zoom and the gray range as they are then."""
    parts = ["data", "caption", *["figure"] * drawing.has_figure, *["table"] * (drawing.table is not None)]
    offer: dict[str, Any] = {"data-address": f"/export/{view}/{parameters}", "data-parts": " ".join(parts)}
    return html.Div(
        [
            html.Button("Pin to report", id={"pin": view, "part": "button"}, className="link-button"),
            dcc.Store({"pin": view, "part": "view"}),
            html.Details(
                [html.Summary("Download"), html.Div(className="menu", **offer)], className="download-menu"
            ),
        ],
        className="card-actions",
    )
