"""Tables that users hand to an analysis through the page, such as a model's predictions."""

import base64
from pathlib import Path
from typing import Any

from dash import ALL, Dash, Input, Output, State, ctx, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate
from werkzeug.utils import secure_filename

from cohortlens.cohorts.storage.parts import write_atomically
from cohortlens.errors import InputError
from cohortlens.paths import data_folder
from cohortlens_app.catalogue.entry import AnyAnalysis
from cohortlens_app.catalogue.options import Query, fields_of
from cohortlens_app.catalogue.query import format_query, parse_query
from cohortlens_app.web.address import HERE


def tables_folder() -> Path:
    return data_folder() / "tables"


def stored_tables() -> list[str]:
    return sorted(path.name for path in tables_folder().glob("[!.]*"))


def with_stored_tables(analysis: AnyAnalysis, query: Query) -> Query:
    """Turn the names in a URL into paths. A URL can name stored tables only, never another file."""
    paths = {}
    for field in fields_of(analysis.options):
        if field.type is Path and field.name in query:
            names = list(filter(None, query[field.name]))
            if unknown := set(names) - set(stored_tables()):
                raise InputError(f"The file {min(unknown)!r} is not on this server. Upload it again.")
            paths[field.name] = [str(tables_folder() / name) for name in names]
    return {**query, **paths}


def table_upload(parameter: str) -> Component:
    return dcc.Upload(html.Button("Upload…", className="button"), id={"table_upload": parameter})


def store_table(name: str, content: bytes) -> str:
    """Keep a file under its name, numbered if a different file has that name. Returns the name."""
    stem, dot, suffixes = Path(name).name.partition(".")
    stem, suffixes = secure_filename(stem)[:80] or "table", secure_filename(suffixes)[-20:]
    tables_folder().mkdir(parents=True, exist_ok=True)
    path, number = tables_folder() / f"{stem}{dot}{suffixes}", 1
    while path.exists() and path.read_bytes() != content:
        number += 1
        path = path.with_name(f"{stem}-{number}{dot}{suffixes}")
    write_atomically(path, [content])
    return path.name


def register(app: Dash) -> None:
    @app.callback(
        Output("url", "search", allow_duplicate=True),
        Input({"table_upload": ALL}, "contents"),
        State({"table_upload": ALL}, "filename"),
        HERE,
        prevent_initial_call=True,
    )
    def upload(contents: list[str | None], names: list[str], here: str) -> Any:
        for control, content, name in zip(ctx.inputs_list[0], contents, names, strict=True):
            if content:
                stored = store_table(name, base64.b64decode(content.partition(",")[2]))
                return format_query(parse_query(here) | {control["id"]["table_upload"]: [stored]})
        raise PreventUpdate
