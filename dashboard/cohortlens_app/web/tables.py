"""Files that users hand to an analysis through the page, such as a model's predictions."""

import filecmp
import uuid
from pathlib import Path
from typing import IO, Any

from dash import ALL, Dash, Input, Output, ctx, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate
from flask import Flask, request
from werkzeug.utils import secure_filename

from cohortlens.files import write_atomically
from cohortlens.paths import data_folder
from cohortlens_app.catalogue.entry import AnyAnalysis
from cohortlens_app.catalogue.options import Query, fields_of
from cohortlens_app.catalogue.query import format_query, parse_query
from cohortlens_app.web.address import HERE

LARGEST_BYTES = 10**9
"""Just under what waitress takes in one request."""


def tables_folder() -> Path:
    return data_folder() / "tables"


def stored_tables() -> list[str]:
    return sorted(path.name for path in tables_folder().glob("[!.]*") if path.is_file())


def with_table_paths(analysis: AnyAnalysis, query: Query) -> Query:
    """Turn the names in a URL into paths. A URL can name stored tables only, never another file."""
    options = [
        field.name for field in fields_of(analysis.options) if field.type is Path and field.name in query
    ]
    paths = {
        option: [
            str(tables_folder() / (secure_filename(name) or "unnamed")) for name in query[option] if name
        ]
        for option in options
    }
    return {**query, **paths}


def table_buttons(parameter: str, *, chosen: bool) -> list[Component]:
    """Upload a file for an option (`assets/table-upload.js` sends it), or delete the chosen one."""
    target: dict[str, Any] = {"data-upload-as": parameter, "data-largest": LARGEST_BYTES}
    upload = html.Button("Upload…", className="button", **target)
    delete = dcc.ConfirmDialogProvider(
        html.Button("Delete", className="button"),
        id={"delete_table": parameter},
        message="Delete the uploaded copy of this file?",
    )
    return [upload, delete] if chosen else [upload]


def store_table(name: str, content: IO[bytes]) -> str:
    """Keep a file under its name, numbered if a different file has that name. Returns the name."""
    stem, _, suffixes = Path(name).name.partition(".")
    stem, suffixes = secure_filename(stem[:80]) or "table", secure_filename(suffixes[-20:])
    suffixes = suffixes and f".{suffixes}"
    draft = tables_folder() / "arriving" / uuid.uuid4().hex
    write_atomically(draft, iter(lambda: content.read(2**20), b""))
    path, number = tables_folder() / f"{stem}{suffixes}", 1
    while path.exists() and not filecmp.cmp(path, draft, shallow=False):
        number += 1
        path = path.with_name(f"{stem}-{number}{suffixes}")
    draft.replace(path)
    return path.name


def register(app: Dash) -> None:
    server: Flask = app.server

    @server.put("/tables/<name>")
    def upload_table(name: str) -> dict[str, str]:
        request.max_content_length = LARGEST_BYTES
        return {"name": store_table(name, request.stream)}

    @app.callback(
        Output("url", "search", allow_duplicate=True),
        Input({"delete_table": ALL}, "submit_n_clicks"),
        HERE,
        prevent_initial_call=True,
    )
    def delete(_confirmations: list[int], here: str) -> str:
        if not ctx.triggered[0]["value"]:
            raise PreventUpdate
        query = parse_query(here)
        for name in set(query.pop(ctx.triggered_id["delete_table"], ())) & set(stored_tables()):
            (tables_folder() / name).unlink()
        return format_query(query)
