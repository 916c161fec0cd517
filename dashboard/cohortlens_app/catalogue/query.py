"""A selection as URL parameters and command-line flags."""

from dataclasses import asdict, dataclass
from typing import Annotated
from urllib.parse import parse_qs, urlencode

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.scales import list_scales
from cohortlens.cohorts.selection import Selection
from cohortlens.imaging.fundus.gate import MOST_STRICT
from cohortlens_app.catalogue.options import Option, Query, read_options, write_options


def _saved_scales(sample: Sample) -> list[str]:
    return [scale.name for scale in list_scales()]


@dataclass(frozen=True)
class SelectionOptions:
    """The fields of a `Selection` besides its cohorts."""

    by: Annotated[str | None, Option("Compare by", "The attribute whose groups are compared.")] = None
    where: Annotated[
        tuple[str, ...],
        Option("Filter", "ATTR=VALUE or ATTR=LOW..HIGH; OR within an attribute, AND across them."),
    ] = ()
    bands: Annotated[
        tuple[float, ...], Option("Band at", "A cut point for a numeric attribute compared by.")
    ] = ()
    shared_patients: Annotated[
        bool, Option("Cohorts share patient ids", "Equal ids in different cohorts are one person.")
    ] = False
    scale: Annotated[
        str | None,
        Option("Pigment scale", "A saved pigment scale.", _saved_scales, unset="Fitted on the first cohort"),
    ] = None
    strictness: Annotated[
        float,
        Option(
            "Quality strictness",
            "How much the quality gate asks of a photograph.",
            low=0,
            high=MOST_STRICT,
            step=0.1,
            control="slider",
        ),
    ] = 1.0


def read_selection(query: Query) -> Selection:
    return Selection(tuple(query.get("cohort", ())), **asdict(read_options(SelectionOptions, query)))


def write_selection(selection: Selection) -> dict[str, list[str]]:
    rest = asdict(selection)
    return {"cohort": list(rest.pop("cohorts")), **write_options(SelectionOptions(**rest))}


def parse_query(text: str | None) -> dict[str, list[str]]:
    return parse_qs((text or "").removeprefix("?"), keep_blank_values=True)


def format_query(query: Query) -> str:
    """Parameters as they follow a path, with their question mark."""
    text = urlencode(query, doseq=True, safe="*")
    return f"?{text}" if text else ""
