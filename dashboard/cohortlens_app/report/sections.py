"""Which views go into a report, and what of them may be shown."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from cohortlens.cohorts.store import open_cohort
from cohortlens.errors import InputError
from cohortlens.progress import Progress
from cohortlens_app.catalogue.entry import AnyView
from cohortlens_app.catalogue.index import find_view
from cohortlens_app.catalogue.options import Query, read_options
from cohortlens_app.catalogue.standard import reason_for_readers, standard_results
from cohortlens_app.catalogue.study import Study
from cohortlens_app.export.sizes import PrintOptions
from cohortlens_app.figures.drawing import Drawing

OPENING = ("findings", "table1", "exclusions", "shortcuts", "findings-scan")
"""The views that a standard report starts with."""


@dataclass(frozen=True)
class Section:
    study: Study
    view: AnyView
    drawing: Drawing
    methods: str
    print_options: PrintOptions


@dataclass(frozen=True)
class Omission:
    """Something that a reader might expect, and why it is not there."""

    title: str
    reason: str


@dataclass(frozen=True)
class Report:
    """`images` and `rows` say that the user asked for patients' images and for per-image rows."""

    sections: tuple[Section, ...]
    omissions: tuple[Omission, ...]
    images: bool
    rows: bool


def standard_report(query: Query, progress: Progress, *, images: bool = False, rows: bool = False) -> Report:
    """Every standard analysis that applies. Cohorts of one kind are analysed together."""
    cohorts = [open_cohort(name) for name in query["cohort"]]
    parts: list[Section | Omission] = []
    for kind in dict.fromkeys(cohort.kind for cohort in cohorts):
        names = [cohort.name for cohort in cohorts if cohort.kind == kind]
        outcomes = standard_results({**query, "cohort": names}, progress, for_report=True)
        found: list[Section | Omission] = []
        for analysis, outcome in outcomes:
            if isinstance(outcome, str):
                found.append(Omission(analysis.summary.rstrip("."), outcome))
            else:
                found += _sections(*outcome, analysis.views, PrintOptions())
        parts += sorted(found, key=_place)
    return _assemble(parts, images=images, rows=rows)


def pinned_report(
    pins: Sequence[tuple[str, Query]], progress: Progress, *, images: bool = False, rows: bool = False
) -> Report:
    """These views, each with its own selection and options, in this order."""
    parts: list[Section | Omission] = []
    for name, query in pins:
        analysis, view = find_view(name)
        try:
            study = Study.from_query(analysis, query)
            parts += _sections(study, study.result(progress), [view], read_options(PrintOptions, query))
        except InputError as error:
            parts.append(Omission(view.title, reason_for_readers(error)))
    return _assemble(parts, images=images, rows=rows)


def _place(part: Section | Omission) -> int:
    name = part.view.name if isinstance(part, Section) else ""
    return OPENING.index(name) if name in OPENING else len(OPENING)


def _sections(
    study: Study, result: Any, views: Iterable[AnyView], options: PrintOptions
) -> Iterator[Section | Omission]:
    for view in views:
        try:
            drawing = study.draw(view, result)
        except InputError as error:
            yield Omission(view.title, reason_for_readers(error))
        else:
            yield Section(
                study, view, drawing, study.analysis.methods(result, study.sample, study.options), options
            )


def _assemble(parts: Iterable[Section | Omission], *, images: bool, rows: bool) -> Report:
    sections, omissions = [], []
    for part in parts:
        if isinstance(part, Omission):
            omissions.append(part)
        elif not part.drawing.has_figure and part.drawing.table is None and part.drawing.data.empty:
            omissions.append(Omission(part.view.title, part.drawing.sentence))
        elif part.drawing.shows_images and not images:
            omissions.append(
                Omission(part.view.title, "It shows patients' images, which are included only on request.")
            )
        elif part.drawing.per_image and not part.drawing.has_figure and not rows:
            omissions.append(
                Omission(part.view.title, "It lists single images, which are included only on request.")
            )
        else:
            sections.append(part)
    return Report(tuple(sections), tuple(dict.fromkeys(omissions)), images, rows)
