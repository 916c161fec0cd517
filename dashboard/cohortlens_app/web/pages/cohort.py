"""A cohort's own page: its attributes, its images, its ledger, and editing."""

import io

from dash import Dash, dcc, html
from dash.development.base_component import Component
from flask import Blueprint, Response, send_file
from werkzeug.utils import secure_filename

from cohortlens.cohorts.importing.ledger import read_ledger
from cohortlens.cohorts.overview import cohort_table
from cohortlens.cohorts.relocation import missing_roots
from cohortlens.cohorts.store import open_cohort
from cohortlens.errors import InputError
from cohortlens_app.catalogue.options import Query
from cohortlens_app.export.tables import table_bytes
from cohortlens_app.figures.cohorts import EQUALISED, KIND_TITLES, NO_PATIENT_IDS, tally
from cohortlens_app.web.controls import aria
from cohortlens_app.web.page import Page
from cohortlens_app.web.pages import cohort_counts, cohort_edit, cohort_rows
from cohortlens_app.web.pages.cohort_parts import (
    caution,
    cohort_address,
    findings_link,
    first,
    heading,
    sheet,
    simulated_badge,
    study_link,
)

_routes = Blueprint("cohort_tables", __name__)


def _layout(query: Query) -> Component:
    if not first(query, "cohort"):
        raise InputError("Choose a cohort first.")
    cohort = open_cohort(first(query, "cohort"))
    entries = read_ledger(cohort)
    tabs = {"": "Attributes", "images": "Images", "ledger": f"Ledger ({len(entries):,})", "edit": "Edit"}
    tab = first(query, "tab") if first(query, "tab") in tabs else ""
    links = [
        dcc.Link(title, href=cohort_address(cohort, name), className="current" * (name == tab))
        for name, title in tabs.items()
    ]
    remarks = [f"{KIND_TITLES[cohort.kind]}.", tally(cohort, entries)]
    remarks += [NO_PATIENT_IDS] * bool(cohort.rows["patient"].isna().all()) + [EQUALISED] * cohort.equalised
    title = html.Div([html.H1(cohort.name), html.P(" ".join(remarks), className="lead-text")])
    moved = [
        caution(
            f"The images are no longer in {root}. The statistics still work. "
            "Under Edit, say where the images are now."
        )
        for root in missing_roots(cohort)
    ]
    if tab == "edit":
        content = cohort_edit.layout(cohort)
    else:
        content = cohort_rows.layout(cohort, tab) if tab else cohort_counts.layout(cohort)
    return sheet(
        heading(title, simulated_badge(cohort), study_link(cohort, "large"), findings_link(cohort, "large")),
        *moved,
        html.Nav(links, className="tab-bar", **aria(label="About this cohort")),
        content,
        dcc.Store("cohort-key", data=cohort.key),
    )


@_routes.get("/cohort/<key>/<any(images, ledger):what>.<any(csv, xlsx):suffix>")
def download(key: str, what: str, suffix: str) -> Response:
    try:
        cohort = open_cohort(key)
        table = read_ledger(cohort) if what == "ledger" else cohort_table(cohort)
        content = table_bytes(table, "csv" if suffix == "csv" else "xlsx")
    except InputError as error:
        return Response(str(error), 400, mimetype="text/plain")
    name = f"{secure_filename(cohort.name) or 'cohort'}-{what}.{suffix}"
    return send_file(io.BytesIO(content), as_attachment=True, download_name=name)


def _register(app: Dash) -> None:
    app.server.register_blueprint(_routes)
    cohort_rows.register(app)
    cohort_edit.register(app)


PAGE = Page(path="/cohort", title="Cohort", layout=_layout, register=_register)
