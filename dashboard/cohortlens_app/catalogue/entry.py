"""The shape of a catalogue entry."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

import pandas as pd

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.store import Kind
from cohortlens.progress import Progress
from cohortlens_app.figures.drawing import Drawing

O = TypeVar("O")  # noqa: E741
R = TypeVar("R")

Pace = Literal["instant", "short", "long"]
"""`instant` runs while the page waits (a second at most, and no torch); the others are jobs."""


@dataclass(frozen=True)
class View(Generic[R, O]):
    """One figure or table of a result. `name` is unique in the catalogue and names its files."""

    name: str
    title: str
    draw: Callable[[R, Sample, O], Drawing]
    how_to_read: str


@dataclass(frozen=True, kw_only=True)
class Analysis(Generic[R, O]):
    """Everything that the page, the downloads, the report and `analyze` know about an analysis."""

    name: str
    summary: str
    kinds: tuple[Kind, ...]
    """The kinds of cohort it takes. With none, it works on files alone."""
    options: type[O]
    compute: Callable[[Sample, O, Progress], R]
    views: tuple[View[R, O], ...]
    methods: Callable[[R, Sample, O], str]
    """A paragraph for a paper's methods, from the settings used, citing the source."""
    table: Callable[[R, Sample, O], pd.DataFrame] | None = None
    """What `analyze` prints and writes; by default the first view's data. It may name the user's files."""
    files: Callable[[R, Sample, O], Mapping[str, bytes]] | None = None
    """Further working files that `analyze` writes, by name."""
    pace: Pace | Callable[[Sample, O], Pace] = "instant"
    standard: bool = False
    """It is precomputed with default options and goes into the standard report, where it applies."""
    needs_populations: bool = False
    """It is costly, so the standard report has it only where the groups are cohorts, sites or devices."""
    ask_first: Callable[[Sample, O], str | None] | None = None
    """For costly work: says what it will do and how long it will take. The page then waits for Start."""
    live: Callable[[Sample, O], Drawing | None] | None = None
    """What to show while its job runs, such as loss curves read from disk."""
    depends_on: Callable[[Sample, O], str] | None = None
    """A fingerprint of anything else that the result depends on, such as saved runs."""

    def pace_for(self, sample: Sample, options: O) -> Pace:
        return self.pace(sample, options) if callable(self.pace) else self.pace


AnyAnalysis = Analysis[Any, Any]
AnyView = View[Any, Any]
