"""Small pieces that pages are made of."""

from typing import Any, Literal

import pandas as pd
import plotly.graph_objects as go
from dash import dcc, html
from dash.development.base_component import Component

from cohortlens_app.figures.cohorts import without_flags
from cohortlens_app.figures.text import cell
from cohortlens_app.jobs.state import State

SHOWN_ROWS = 200


def graph(figure: go.Figure, id: str | dict[str, Any], **properties: Any) -> Component:
    """The only way to put a figure on a page: Plotly's default offers to upload its data."""
    content = figure.to_plotly_json()
    layout = content["layout"]
    # The browser draws the gray range itself, so that it can follow a drag.
    layout["shapes"] = [shape for shape in layout.get("shapes", ()) if shape.get("name") != "highlight"]
    height, meta = layout.pop("height", 320), layout.get("meta", {})
    config: Any = {
        "showSendToCloud": False,
        "displaylogo": False,
        "displayModeBar": False if "aspect" in meta else "hover",
        "modeBarButtons": [
            ["zoom2d", "pan2d", *(["lasso2d"] if layout.get("dragmode") == "lasso" else []), "resetScale2d"]
        ],
    }
    if "aspect" in meta:  # A gallery grows with its card, less the room for its labels.
        height = f"clamp({height}px, (100cqw - 100px) * {meta['aspect']:.3f} + 44px, {1.6 * height:.0f}px)"
    drawn = dcc.Graph(
        id=id, figure=content, config=config, responsive=True, style={"height": height}, **properties
    )
    return html.Div(drawn, style={"containerType": "inline-size"}) if "aspect" in meta else drawn


def data_table(table: pd.DataFrame) -> Component:
    """A table for reading."""
    kinds = ["number" if pd.api.types.is_numeric_dtype(dtype) else "" for dtype in table.dtypes]
    head = html.Tr([html.Th(str(name), className=kind) for name, kind in zip(table, kinds, strict=True)])
    rows = [
        html.Tr([_table_cell(cell(value), kind) for value, kind in zip(row, kinds, strict=True)])
        for row in table.head(SHOWN_ROWS).astype(object).to_numpy().tolist()
    ]
    parts: list[Component] = [html.Table([html.Thead(head), html.Tbody(rows)], className="data")]
    if len(table) > SHOWN_ROWS:
        parts.append(html.P(f"The download holds all {len(table):,} rows.", className="hint"))
    return html.Div(parts, className="table-scroll", tabIndex=0)


def _table_cell(text: str, kind: str) -> Component:
    """Short cells, such as a value with its interval, stay on one line."""
    return html.Td(text, className=kind or ("short" if len(text) <= 26 else ""))


def message(text: str, *actions: Component, tone: Literal["plain", "warning"] = "plain") -> Component:
    """Says what is going on in place of content, with what to do next."""
    return html.Div([html.P(without_flags(text)), *actions], className=f"message {tone}", role="status")


def poll(id: str | dict[str, Any], *, times: int = 0) -> Component:
    """A timer that ticks once more whenever its callback sets `max_intervals` to `n_intervals` + 1.

    Dash drops an answer when its callback is called again, so a free-running timer would starve a slow one.
    """
    return dcc.Interval(id=id, interval=600, n_intervals=0, max_intervals=times)


def job_progress(state: State) -> Component:
    """A job's stage, a bar, and the time left."""
    text = "Waiting for other work to finish" if state.phase == "queued" else state.stage or "Starting"
    if state.total:
        text += f": {state.done:,} of {state.total:,}"
    if state.seconds_left is not None:
        minutes = state.seconds_left / 60
        text += (
            f", about {minutes:.0f} min left in this step"
            if minutes > 1.5
            else f", about {state.seconds_left:.0f} s left in this step"
        )
    known: dict[str, Any] = {"value": str(state.done), "max": state.total} if state.total else {}
    return html.Div([html.P(text), html.Progress(title=text, **known)], className="job")
