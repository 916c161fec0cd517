"""The preview of an import: sample images, the kind, and each table with the roles of its columns."""

import dash_bootstrap_components as dbc
from dash import dcc, html
from dash.development.base_component import Component

from cohortlens.cohorts.importing import ledger
from cohortlens.cohorts.importing.describing import TableReport
from cohortlens.cohorts.importing.preview import HEADERS_READ, Preview, Survey
from cohortlens.cohorts.importing.recipe import Attachment
from cohortlens.cohorts.storage.places import MAX_NAME_LENGTH
from cohortlens.cohorts.store import Cohort
from cohortlens.cohorts.tables.roles import IGNORE, KEEP, ROLES
from cohortlens_app.figures.cohorts import KIND_TITLES, NO_PATIENT_IDS, without_flags
from cohortlens_app.figures.pictures import data_uri
from cohortlens_app.figures.text import counted, listed
from cohortlens_app.web.controls import labelled
from cohortlens_app.web.pages.cohort_parts import box, caution, heading

_COLUMNS_SHOWN = 60
_ATTRIBUTES_NAMED = 8
_TITLES = {"image": "Image file", "patient": "Patient id", "study": "Study id", "kvp": "kVp", "bmi": "BMI"}
_ROLE_OPTIONS = {KEEP: "Keep as it is", IGNORE: "Leave out"} | {
    role: _TITLES.get(role, role.title()) for role in ROLES
}


def frame(seen: Survey, cohort: Cohort | None, *, typed_name: str) -> list[Component | None]:
    """The part of the preview that no choice changes. `cohort` is the one being added to."""
    name = dcc.Input(
        id="add-name",
        value=cohort.name if cohort else (typed_name or seen.label)[:MAX_NAME_LENGTH],
        maxLength=MAX_NAME_LENGTH,
        disabled=cohort is not None,
    )
    kinds = {seen.kind: KIND_TITLES[seen.kind]} if cohort or seen.measured else KIND_TITLES
    kind = dbc.RadioItems(kinds, seen.kind, id="add-kind", className="segments")
    only_tables = cohort is not None and seen.found.empty
    switch = dbc.Switch(
        "add-replace", value=False, label="Replace all earlier tables" if only_tables else "Replace"
    )
    form = [
        labelled("Name", name),
        labelled("Kind", kind),
        html.Div(switch, id="add-replace-box", hidden=not only_tables),
        html.Button("Add" if cohort else "Import", id="add-import", className="button primary large"),
    ]
    masks = labelled("Folder with vessels/ and disc/, or AutoMorph's Results", dcc.Input(id="add-masks"))
    pictures = [html.Img(src=data_uri(pixels), alt=name, title=name) for name, pixels in seen.samples]
    return [
        box(
            html.Div(pictures, className="samples") if pictures else None,
            caution("None of the sampled files could be read.") if len(seen.found) and not pictures else None,
            *(caution(f"Left out: {reason}") for reason in seen.unreadable_tables.values()),
            html.Div(id="add-outcome"),
            html.Div(form, className="toolbar import-form"),
            html.Details(
                [html.Summary("Use your own masks"), masks],
                id="add-masks-fold",
                className="fold",
                hidden=True,
            ),
            html.Div(id="add-message", className="only-if-filled"),
        ),
        html.Div(id="add-tables", className="stack only-if-filled"),
        dcc.Store("add-choices", data={"roles": [], "leave_out": list(seen.unreadable_tables)}),
    ]


def outcome(seen: Survey, expected: Preview) -> list[Component]:
    """What the import would give, in a sentence, with what it would leave out."""
    size = counted(expected.images, "image")
    size += f" of {counted(expected.patients, 'patient')}" if expected.patients else ""
    names = list(expected.attributes[:_ATTRIBUTES_NAMED])
    if more := len(expected.attributes) - len(names):
        names.append(f"{more} more")
    sentence: list[Component | str] = [
        html.Strong(size),
        f", with {listed(names)}." if names else ", with no attributes to compare by yet.",
    ]
    kinds = expected.notes["kind"].value_counts()
    remarks = {
        NO_PATIENT_IDS: expected.patients is None and not seen.sampled_headers,
        f"Only {HEADERS_READ:,} DICOM headers were read for this preview.": seen.sampled_headers,
        f"Listed in a table but not found: {counted(expected.not_found, 'image')}.": expected.not_found,
        f"In no table: {counted(kinds.get(ledger.NOT_LISTED, 0), 'image')}.": kinds.get(ledger.NOT_LISTED)
        and not seen.sampled_headers,
        f"Missing because rows disagree: {counted(kinds.get(ledger.CONFLICT, 0), 'value')}.": kinds.get(
            ledger.CONFLICT
        ),
        f"Unreadable, and so missing: {counted(kinds.get(ledger.VALUE, 0), 'value')}.": kinds.get(
            ledger.VALUE
        ),
        f"Passed over: {counted(seen.passed_over, 'other file')}.": seen.passed_over,
    }
    return [
        html.P(sentence),
        html.P(" ".join(text for text, holds in remarks.items() if holds), className="hint"),
    ]


def is_misfit(report: TableReport, seen: Survey) -> bool:
    """Whether a table is sure to match nothing. Ids may be in DICOM headers that were not read yet."""
    return bool(report.problem) and not (seen.sampled_headers and report.key in ("patient", "study"))


def tables(seen: Survey, expected: Preview | None, leave_out: list[str]) -> list[Component]:
    """One box for each table. Without a preview, tables can only be switched on and off."""
    in_use = {report.name: (attachment, report) for attachment, report in expected.tables} if expected else {}
    boxes = []
    for index, table in enumerate(seen.tables):
        used = table.name not in leave_out
        switch = dbc.Switch(
            {"table": index}, value=used, label="Use this table", disabled=table is seen.measured
        )
        if expected is None or not used:
            boxes.append(box(heading(html.H2(table.name), switch)))
            continue
        attachment, report = in_use[table.name]
        notes = expected.notes[expected.notes["kind"] == ledger.NOTE]
        notes = notes.loc[notes["source"] == table.name, "reason"]
        fit = f"{report.matched_rows:,} of {report.rows:,} rows match files"
        fit += f", by {report.key}" if report.key in ("patient", "study") else ""
        boxes.append(
            box(
                heading(html.H2(table.name), html.Span(fit), switch),
                caution(without_flags(report.problem or "")) if is_misfit(report, seen) else None,
                *(html.P(note, className="hint") for note in notes),
                _roles(index, table.columns, attachment),
            )
        )
    return boxes


def _roles(index: int, columns: list[str], attachment: Attachment) -> Component:
    controls = []
    for position, column in enumerate(columns):
        role = attachment.roles.get(column, KEEP)
        if position >= _COLUMNS_SHOWN and column not in attachment.roles:
            continue
        examples = ", ".join(attachment.table.cells[column].dropna().head(50).astype("str").unique()[:4])[
            :200
        ]
        menu = dcc.Dropdown(
            _ROLE_OPTIONS,
            role,
            id={"table": index, "column": position},
            clearable=False,
            searchable=False,
            maxHeight=420,
        )
        control = html.Div([menu, html.P(examples or "empty", className="hint")])
        controls.append(
            labelled(column, control, help=f"{column}: {examples}", className="has-role" * (role in ROLES))
        )
    if more := len(columns) - len(controls):
        controls.append(html.P(f"{more:,} more are kept as they are.", className="hint"))
    return html.Div(controls, className="role-grid")
