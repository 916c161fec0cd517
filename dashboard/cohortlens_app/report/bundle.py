"""A report with all its figures, source data, versions and the commands that reproduce them."""

import io
import platform
import re
import shlex
import zipfile
from importlib.metadata import requires, version
from pathlib import Path

from cohortlens.progress import Progress
from cohortlens_app.catalogue.options import as_texts, fields_of, write_options
from cohortlens_app.catalogue.query import SelectionOptions
from cohortlens_app.export.files import view_files
from cohortlens_app.export.render import NoChrome, Renderer
from cohortlens_app.report.document import report_html
from cohortlens_app.report.sections import Report, Section

FIGURE_FORMATS = ("svg", "pdf", "png")
TABLE_FORMATS = ("csv", "xlsx", "tex")

_SCRIPT_HEAD = """#!/bin/sh
# Makes each folder of this bundle again under reproduced/, from cohorts of the same names.
# versions.txt lists the software used. Pass --format pdf, or another format, to draw the figures too.
set -e
"""


def report_file(report: Report, progress: Progress, *, bundle: bool) -> bytes:
    """The report as HTML, or as a zip with everything behind it."""
    with Renderer() as renderer:
        document = report_html(report, renderer, progress).encode()
        return _bundle(report, document, renderer, progress) if bundle else document


def _bundle(report: Report, document: bytes, renderer: Renderer, progress: Progress) -> bytes:
    buffer, commands = io.BytesIO(), []
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("report.html", document)
        for done, section in enumerate(report.sections):
            progress("Writing figures and tables", done, len(report.sections))
            folder = f"{done + 1:02}-{section.view.name}"
            for name, content in _files(section, renderer, rows=report.rows).items():
                archive.writestr(f"{folder}/{name}", content)
            commands.append(command(section, f"reproduced/{folder}"))
        archive.writestr("reproduce.sh", _SCRIPT_HEAD + "".join(f"{line}\n" for line in commands))
        archive.writestr("versions.txt", _versions())
    return buffer.getvalue()


def _files(section: Section, renderer: Renderer, *, rows: bool) -> dict[str, bytes]:
    def files(formats: tuple[str, ...]) -> dict[str, bytes]:
        return dict(
            view_files(section.study, section.view, section.drawing, formats, section.print_options, renderer)
        )

    tables = TABLE_FORMATS if section.drawing.table is not None else ()
    try:
        written = files((*tables, *FIGURE_FORMATS))
    except NoChrome as error:
        written = files(tables) | {"no-figure.txt": str(error).encode()}
    private = section.drawing.per_image and not rows
    return {
        name: content for name, content in written.items() if not (private and name.endswith(TABLE_FORMATS))
    }


def command(section: Section, folder: str) -> str:
    """The shell command for a view. A file's path stays private: the command takes it from a variable."""
    study = section.study
    given = study.query() | write_options(section.print_options)
    if hasattr(study.options, "seed"):
        given["seed"] = as_texts(study.options.seed)
    words = [shlex.join(["cohortlens", "analyze", study.analysis.name, *given["cohort"]])]
    for options in (SelectionOptions, study.analysis.options, type(section.print_options)):
        for field in fields_of(options):
            for index, text in enumerate(given.get(field.name, ())):
                if field.type is Path:
                    variable = field.name.upper() + (f"_{index + 1}" if field.many else "")
                    words.append(f'{field.flag}="${{{variable}:?must name the file that was used}}"')
                elif field.type is bool:
                    words.append(field.flag if text == "yes" else field.flag.replace("--", "--no-"))
                else:
                    words.append(shlex.quote(f"{field.flag}={text}"))
    return " ".join([*words, f'--figure {section.view.name} --out {folder} --format csv "$@"'])


def _versions() -> str:
    needed = [line for line in requires("cohortlens") or () if "extra ==" not in line]
    packages = ["cohortlens", *(re.split(r"[^\w.-]", line)[0] for line in needed)]
    lines = [
        f"# Python {platform.python_version()} on {platform.system()}",
        *(f"{name}=={version(name)}" for name in packages),
    ]
    return "\n".join(lines) + "\n"
