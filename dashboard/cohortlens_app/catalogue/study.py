"""An analysis applied to a selection with some options: the one way to a result and its views."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from cohortlens.cohorts.sample import Sample, no_sample, parse_conditions, select
from cohortlens.cohorts.selection import ANY
from cohortlens.errors import InputError, NotEstimable
from cohortlens.progress import Progress, silent
from cohortlens_app.catalogue import cache
from cohortlens_app.catalogue.entry import AnyAnalysis, AnyView, Pace
from cohortlens_app.catalogue.options import Query, files_of, read_options, write_options
from cohortlens_app.catalogue.query import read_selection, write_selection
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.style import highlight_caption
from cohortlens_app.figures.text import counted, listed

SIMULATED = "Simulated data: no real patients."


@dataclass(frozen=True)
class Study:
    analysis: AnyAnalysis
    sample: Sample
    options: Any

    @classmethod
    def from_query(cls, analysis: AnyAnalysis, query: Query) -> "Study":
        if not analysis.kinds:
            return cls(analysis, no_sample(), read_options(analysis.options, query))
        sample = select(read_selection(query))
        for cohort in sample.cohorts:
            if cohort.kind not in analysis.kinds:
                raise InputError(
                    f"{analysis.name} takes {' or '.join(analysis.kinds)} cohorts, and {cohort.name} is"
                    f" {cohort.kind}."
                )
        if not len(sample):
            raise NotEstimable("No image passes these filters. Widen or remove one of them.")
        return cls(analysis, sample, read_options(analysis.options, query))

    def query(self, *, display: bool = True) -> dict[str, list[str]]:
        """The parameters that give this study again."""
        names = tuple(cohort.name for cohort in self.sample.cohorts)
        selection = replace(self.sample.selection, cohorts=names, by=self.sample.by if names else None)
        return write_selection(selection) | write_options(self.options, display=display)

    @cached_property
    def key(self) -> str:
        """Changes whenever the result could. It starts with the keys of its cohorts, for their removal."""
        files = []
        for path in files_of(self.options):
            if not path.exists():
                raise InputError(f"There is no file {path.name}.")
            files.append((str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns))
        depends_on = self.analysis.depends_on
        parts = [
            cache.code_version(),
            self.analysis.name,
            self.sample.pool.fingerprint,
            self.query(display=False),
            files,
            depends_on(self.sample, self.options) if depends_on else None,
        ]
        digest = hashlib.sha256(json.dumps(parts).encode()).hexdigest()
        return ".".join([*(cohort.key for cohort in self.sample.cohorts), digest])

    @property
    def pace(self) -> Pace:
        return self.analysis.pace_for(self.sample, self.options)

    @cached_property
    def question(self) -> str | None:
        """What the user must agree to before this is computed, if anything."""
        return self.analysis.ask_first(self.sample, self.options) if self.analysis.ask_first else None

    def result(self, progress: Progress = silent, *, key: str | None = None) -> Any:
        """The result, computed here and now unless it is cached."""
        return cache.remember(
            key or self.key, lambda: self.analysis.compute(self.sample, self.options, progress)
        )

    def ready_result(self) -> Any | None:
        """The result if it can be had without a job."""
        return self.result() if self.pace == "instant" else cache.cached(self.key)

    def draw(self, view: AnyView, result: Any) -> Drawing:
        return view.draw(result, self.sample, self.options)

    def table(self, result: Any) -> pd.DataFrame:
        if self.analysis.table:
            return self.analysis.table(result, self.sample, self.options)
        return self.draw(self.analysis.views[0], result).data

    def size(self, drawing: Drawing) -> str:
        """The patients and images behind a drawing."""
        if drawing.size is not None:
            return drawing.size
        patients = self.sample.n_patients if drawing.n_patients is None else drawing.n_patients
        images = len(self.sample) if drawing.n_images is None else drawing.n_images
        return f"{counted(patients, 'patient')}, {counted(images, 'image')}"

    def caption(self, view: AnyView, drawing: Drawing) -> str:
        """The full caption of a view, for a paper."""
        conditions = parse_conditions(self.sample.selection.where, self.sample.pool)
        filters = "; ".join(
            f"{name}={' or '.join(own)}" for name, own in conditions.items() if ANY not in own
        )
        cohorts = listed([cohort.name for cohort in self.sample.cohorts])
        parts = [
            view.title if view.title.endswith("?") else f"{view.title}.",
            SIMULATED if self.sample.simulated else "",
            drawing.sentence,
            self.size(drawing)
            + (f" from {cohorts}" if cohorts else "")
            + (f" ({filters})." if filters else "."),
            drawing.caption,
            highlight_caption(drawing.figure),
            *drawing.notes,
            *self.sample.notes,
        ]
        return " ".join(dict.fromkeys(filter(None, parts)))
