"""What an import would do, worked out from a few images and all of the tables."""

import contextlib
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from cohortlens.cohorts.importing.attaching import Candidate, attach, gather_tables
from cohortlens.cohorts.importing.describing import TableReport, describe
from cohortlens.cohorts.importing.inventory import read_inventory
from cohortlens.cohorts.importing.keeping import copy_file
from cohortlens.cohorts.importing.measured_tables import measured_kind, name_rows, without_measurements
from cohortlens.cohorts.importing.recipe import Attachment, Recipe, read_recipe, replaced_by
from cohortlens.cohorts.importing.source import LooseFiles, Source, SourceFile, no_images, open_source
from cohortlens.cohorts.store import Cohort, Kind
from cohortlens.cohorts.tables.roles import RoleChoice
from cohortlens.cohorts.tables.table import Table
from cohortlens.errors import InputError, UnusableImage
from cohortlens.imaging.header import SIGNATURE_BYTES, looks_like_dicom
from cohortlens.imaging.picture import MAX_FILE_BYTES

SAMPLES = 8
HEADERS_READ = 1000
_SAMPLE_SIDE = 240
_SUGGESTS_ROP = re.compile(
    r"(?i)(?<![a-z])(rop|neo)(?![a-z])|retcam|gestation|birth.?weight|_GA\d|plus.?dis|stage"
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Survey:
    """What a source holds. This is the slow part of a preview, and no choice changes it.

    `measured` is the table that stands in for images, without its measurements. `sampled_headers`
    says that only some DICOM headers were read, so that counts that rest on them are too low.
    """

    label: str
    kind: Kind
    found: pd.DataFrame
    candidates: tuple[Candidate, ...]
    measured: Table | None = None
    samples: tuple[tuple[str, NDArray[np.uint8]], ...] = ()
    passed_over: int
    unreadable_tables: Mapping[str, str]
    sampled_headers: bool = False

    @property
    def tables(self) -> list[Table]:
        """Every table on offer, the one of measurements first."""
        return [*filter(None, [self.measured]), *(each.table for each in self.candidates)]


@dataclass(frozen=True, eq=False, kw_only=True)
class Preview:
    """The cohort that some choices would give, if every image turns out to be usable."""

    tables: tuple[tuple[Attachment, TableReport], ...]
    images: int
    patients: int | None
    attributes: tuple[str, ...]
    notes: pd.DataFrame
    not_found: int


def survey(origin: Path | LooseFiles, *, into: Cohort | None = None) -> Survey:
    """Look through a source. With `into`, it may hold nothing but tables for that cohort."""
    with open_source(origin) as source, tempfile.TemporaryDirectory() as scratch:
        candidates = gather_tables(source, None, insist=False, scratch=Path(scratch))
        names = {file.name for file in source.tables}
        unreadable = {name: reason for name, reason in source.passed_over if name in names}
        found = pd.DataFrame(
            {"image": pd.array([file.name for file in source.images], "str"), "root": 0, "reason": ""}
        )
        result = Survey(
            label=source.label,
            kind=into.kind if into else "xray",
            found=found,
            candidates=tuple(candidates),
            passed_over=len(source.passed_over) - len(unreadable),
            unreadable_tables=unreadable,
        )
        if source.images:
            return _with_images(result, source, Path(scratch), guess_kind=into is None)
    if into and candidates:
        return result
    for candidate in candidates:
        if kind := measured_kind(candidate.table):
            others = tuple(each for each in candidates if each is not candidate)
            return replace(
                result, kind=kind, candidates=others, measured=without_measurements(candidate.table)
            )
    raise InputError(" ".join(unreadable.values())) if unreadable else no_images(source)


def preview(
    seen: Survey,
    kind: Kind,
    choices: Sequence[RoleChoice] = (),
    *,
    leave_out: Sequence[str] = (),
    into: Cohort | None = None,
) -> Preview:
    """Join the tables to the files as the import would."""
    found, own, earlier = seen.found, [], Recipe()
    candidates = [each for each in seen.candidates if each.table.name not in leave_out]
    if seen.measured is not None:
        found, attachment = name_rows(seen.measured, choices)
        own = [attachment]
    elif found.empty and into:
        found, earlier = read_inventory(into).found, read_recipe(into)
    new = [*own, *attach(candidates, found["image"], choices, root=0)]
    replaced = [replaced_by(earlier, each.table.name) for each in new]
    kept = [each for each in earlier.attachments if each not in replaced]
    description = describe(found, replace(earlier, attachments=(*new, *kept)), kind)
    rows = description.rows.head(len(found))
    known = "patient" in rows and rows["patient"].notna().any() and not seen.sampled_headers
    return Preview(
        tables=tuple(zip(new, description.reports, strict=False)),
        images=len(found),
        patients=rows["patient"].nunique() + int(rows["patient"].isna().sum()) if known else None,
        attributes=tuple(rows.columns.drop(["image", "status", "reason", "patient"], errors="ignore")),
        notes=description.notes,
        not_found=len(description.rows) - len(found),
    )


def _with_images(seen: Survey, source: Source, scratch: Path, *, guess_kind: bool) -> Survey:
    from cohortlens.imaging.colour import to_srgb
    from cohortlens.imaging.decode import read_picture
    from cohortlens.imaging.measure import is_coloured

    samples, coloured = [], []
    for position in _spread(len(source.images), SAMPLES):
        file = source.images[position]
        if file.member:
            copy_file(source, file, scratch / "sample", limit=MAX_FILE_BYTES)
        with contextlib.suppress(UnusableImage):
            picture = read_picture(scratch / "sample" if file.member else file.path, at_least=_SAMPLE_SIDE)
            image = Image.fromarray(to_srgb(picture))
            image.thumbnail((_SAMPLE_SIDE, _SAMPLE_SIDE))
            samples.append((file.name, np.asarray(image)))
            coloured.append(is_coloured(picture))

    kind = seen.kind
    if guess_kind and sum(coloured) > len(coloured) / 2:
        columns = [column for each in seen.candidates for column in each.table.columns]
        words = " ".join([source.label, *columns, *(name for name, _ in samples)])
        kind = "rop" if _SUGGESTS_ROP.search(words) else "fundus"
    rows = _spread(len(source.images), HEADERS_READ)
    headers = pd.DataFrame([_header(source, source.images[row]) for row in rows], index=rows, dtype="str")
    return replace(
        seen,
        kind=kind,
        found=seen.found.join(headers),
        samples=tuple(samples),
        sampled_headers=not headers.columns.empty and len(rows) < len(source.images),
    )


def _header(source: Source, file: SourceFile) -> dict[str, str]:
    from cohortlens.imaging.dicom import read_header

    # A file that fails here is excluded, with its reason, by the import itself.
    with contextlib.suppress(Exception), source.open(file) as stream:
        if looks_like_dicom(stream.read(SIGNATURE_BYTES)):
            stream.seek(0)
            return read_header(stream)
    return {}


def _spread(size: int, count: int) -> list[int]:
    return list(np.linspace(0, size - 1, min(size, count), dtype=np.intp).tolist())
