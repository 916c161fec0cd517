"""The files of a view: its figure, source data, table and caption."""

from collections.abc import Iterator, Sequence
from typing import cast, get_args

import pandas as pd
from plotly.io.json import to_json_plotly

from cohortlens.errors import InputError
from cohortlens_app.catalogue.entry import AnyView
from cohortlens_app.catalogue.study import Study
from cohortlens_app.export.layout import for_print
from cohortlens_app.export.render import Renderer
from cohortlens_app.export.sizes import FigureFormat, PrintOptions
from cohortlens_app.export.tables import TableFormat, table_bytes
from cohortlens_app.figures.drawing import Drawing


def marked(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    """A table that says so in every row if its data is simulated."""
    return table.assign(simulated="yes") if study.sample.simulated else table


def view_file(
    study: Study,
    view: AnyView,
    drawing: Drawing,
    part: str,
    suffix: str,
    options: PrintOptions,
    renderer: Renderer,
) -> tuple[str, bytes]:
    """The name and content of one file. A figure as `json` is laid out for a browser to render."""
    caption = study.caption(view, drawing)
    table = {"data": drawing.data, "table": drawing.table}.get(part)
    if table is not None and suffix in get_args(TableFormat):
        content = table_bytes(marked(table, study), cast(TableFormat, suffix), caption=caption)
    elif (part, suffix) == ("caption", "txt"):
        content = f"{caption}\n".encode()
    elif part == "figure" and drawing.has_figure and suffix in ("json", *get_args(FigureFormat)):
        figure = for_print(drawing, options, simulated=study.sample.simulated)
        if suffix == "json":
            content = to_json_plotly(figure).encode()
        else:
            content = renderer.render(figure, cast(FigureFormat, suffix), options)
    else:
        raise InputError(f"{view.title} has no {part} as {suffix}.")
    return f"{view.name}{'' if part == 'figure' else f'-{part}'}.{suffix}", content


def view_files(
    study: Study,
    view: AnyView,
    drawing: Drawing,
    formats: Sequence[str],
    options: PrintOptions,
    renderer: Renderer,
) -> Iterator[tuple[str, bytes]]:
    """A view in each of these figure or table formats, with its source data and caption."""
    wanted = [("data", "csv"), ("caption", "txt")]
    for suffix in formats:
        if suffix in get_args(TableFormat):
            wanted.append(("data" if drawing.table is None else "table", suffix))
        elif drawing.has_figure:
            wanted.append(("figure", suffix))
    for part, suffix in dict.fromkeys(wanted):
        yield view_file(study, view, drawing, part, suffix, options, renderer)
