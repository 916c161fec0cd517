"""The x-ray viewer. It hands true gray values to the browser, where `assets/viewer.js` paints them."""

import json
from typing import Any

import dash_bootstrap_components as dbc
import numpy as np
from dash import ClientsideFunction, Dash, Input, dcc, html
from dash.development.base_component import Component

from cohortlens.xray.anova import AnovaResult
from cohortlens.xray.curves import MeanCurves
from cohortlens.xray.ppi import sample_ppi
from cohortlens_app import theme
from cohortlens_app.catalogue.study import Study
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.pictures import image_address
from cohortlens_app.figures.style import group_styles
from cohortlens_app.figures.xray.explorer_images import PREVIEW_SIZE, example_images
from cohortlens_app.web.card import graph_id
from cohortlens_app.web.controls import aria, labelled
from cohortlens_app.web.parts import graph


def _data(**values: object) -> dict[str, Any]:
    return {
        f"data-{name}": value if isinstance(value, str) else json.dumps(value)
        for name, value in values.items()
    }


def viewer(study: Study, result: MeanCurves, drawing: Drawing) -> Component:
    sample, display = study.sample, study.options.display(result)
    gray, styles = study.options.selected(result), group_styles(sample)
    examples = example_images(result, sample, study.options.sample)
    means = {group.name: group.mean for group in result.groups}
    films = [
        html.Figure(
            [
                html.Div(
                    html.Canvas(role="img", **aria(label=f"X-ray of {name}")), className="film", tabIndex=0
                ),
                html.Figcaption(
                    [
                        html.Span(
                            [html.Span(className="dot", style={"background": styles[name].colour}), name],
                            className="name",
                        ),
                        html.Span([html.Strong(className="share"), " of this image"]),
                        html.Span([html.Strong(className="group-share"), " on average"]),
                    ]
                ),
            ],
            **_data(
                source=image_address(*sample.locate(position), PREVIEW_SIZE if len(examples) <= 6 else 512),
                percent=sample_ppi(sample, np.array([position]))[0].round(6).tolist(),
                mean=means[name].round(6).tolist(),
            ),
        )
        for name, position in examples.items()
    ]
    slider: dict[str, Any] = {"marks": None, "updatemode": "drag", "step": 1, "max": 255}
    tools = [
        labelled(
            "Window",
            dcc.RangeSlider(0, value=list(display.window), id="window-slider", **slider),
            className="grow",
        ),
        dbc.Switch(id="paint-switch", label="Highlight", value=study.options.paint),
        html.Button("−", className="button", **_data(zoom=0.7), **aria(label="Zoom out")),
        html.Button("+", className="button", **_data(zoom=1.4), **aria(label="Zoom in")),
        html.Button("Reset", className="button", **_data(reset="view")),
    ]
    return html.Div(
        [
            html.Div(films, className=f"films of-{min(len(films), 5)}"),
            labelled(
                "Gray range",
                dcc.RangeSlider(1, value=[max(gray[0], 1), gray[1]], id="gray-slider", **slider),
                className="gray",
            ),
            html.Div(tools, className="control-row"),
        ],
        id="viewer",
        **_data(
            state={
                "gray": gray,
                "window": display.window,
                "paint": study.options.paint,
                "region": display.region,
            },
            colour=theme.HIGHLIGHT,
        ),
    )


def anova_with_presets(study: Study, result: AnovaResult, drawing: Drawing) -> Component:
    presets = [
        html.Button(
            f"{found.low}–{found.high}",
            className="button preset",
            title=f"More pixels in {found.higher} than in {found.lower}, by {found.difference:.1f} points",
            **_data(gray=[found.low, found.high]),
        )
        for found in result.ranges
    ]
    title = "Show on the images" if result.ranges[0].significant else "Closest to differing"
    row = html.Div([html.Span(title, className="control-label"), *presets], className="control-row presets")
    return html.Div([row, graph(drawing.figure, graph_id("anova"))])


def register(app: Dash) -> None:
    app.clientside_callback(
        ClientsideFunction("viewer", "controlsChanged"),
        Input("gray-slider", "value"),
        Input("window-slider", "value"),
        Input("paint-switch", "value"),
        prevent_initial_call=True,
    )
