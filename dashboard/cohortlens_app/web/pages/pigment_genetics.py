"""The Genetics tab of the Pigment page: an invitation, until files are added."""

import base64
import io
import zipfile
from typing import Any

from dash import Dash, Input, Output, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from cohortlens.cohorts.sample import Sample
from cohortlens_app.catalogue.genetics import GwasOptions, MrOptions, PhewasOptions
from cohortlens_app.catalogue.options import Query, fields_of
from cohortlens_app.catalogue.query import parse_query
from cohortlens_app.catalogue.study import Study
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.web.address import HERE, change_id
from cohortlens_app.web.card import Card, study_for
from cohortlens_app.web.controls import control
from cohortlens_app.web.parts import data_table
from cohortlens_app.web.study_page import Tab

_MR_FILES = ("outcome", "table")


def _invitation(sample: Sample, query: Query) -> Component:
    def box(title: str, text: str, options: type, *more: Component) -> Component:
        files = [
            control(field, sample, query) for field in fields_of(options) if field.option.control == "hidden"
        ]
        content = html.Div(
            [html.P(text, style={"margin": 0}), *files, *more],
            style={"display": "grid", "gap": 8, "paddingBottom": 6},
        )
        return html.Section([html.Header(html.H2(title)), content], className="view span-4")

    handover = html.Button(
        "Prepare files for a GWAS", id=change_id({"handover": ["yes"]}), className="button"
    )
    boxes = [
        box(
            "Diagnoses (PheWAS)",
            "Add a table of each patient's diagnoses to see which go with pigment.",
            PhewasOptions,
        ),
        box(
            "Genes (GWAS)",
            "Run it in REGENIE or PLINK 2, then add the results. Genotypes never come here.",
            GwasOptions,
            handover,
        ),
        box(
            "Cause (Mendelian randomisation)",
            "Add the results of two studies to ask whether one trait causes the other.",
            MrOptions,
        ),
    ]
    return html.Div(boxes, className="cards")


def _handover(study: Study, result: Any, drawing: Drawing) -> Component:
    button = html.Button("Download the files", id="handover-files", className="button primary")
    return html.Div([data_table(drawing.table), button, dcc.Download("handover-download")])


TAB = Tab(
    "genetics",
    "Genetics",
    (
        Card("gwas-files", controls=("family",), body=_handover, needs=("handover",)),
        Card("phewas", controls=("min_cases",), needs=("diagnoses",)),
        Card("gwas", 8, needs=("summary",)),
        Card("gwas-qq", 4, needs=("summary",)),
        Card("gwas-leads", needs=("summary",)),
        Card("gwas-replication", needs=("replication",)),
        Card("mr", 6, needs=_MR_FILES),
        Card("mr-methods", 6, needs=_MR_FILES),
        Card("mr-forest", 6, needs=_MR_FILES),
        Card("mr-leave-one-out", 6, needs=_MR_FILES),
        Card("mr-harmonisation", needs=("outcome",)),
    ),
    above=_invitation,
)


def register(app: Dash) -> None:
    @app.callback(
        Output("handover-download", "data"),
        Input("handover-files", "n_clicks"),
        HERE,
        prevent_initial_call=True,
    )
    def download(clicks: int | None, here: str) -> Any:
        if not clicks:
            raise PreventUpdate
        study, _ = study_for("gwas-files", parse_query(here))
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in study.result().files().items():
                archive.writestr(name, content)
        return {
            "content": base64.b64encode(buffer.getvalue()).decode(),
            "base64": True,
            "filename": "gwas-files.zip",
        }
