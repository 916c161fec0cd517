"""Notice that a cohort's folder of images has moved, and point the cohort at the new place."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cohortlens.cohorts.editing import changing
from cohortlens.cohorts.storage.manifest import commit
from cohortlens.cohorts.store import Cohort, open_folder, portable_root
from cohortlens.errors import InputError

_FILES_CHECKED = 12
# Photographs are decoded at other sizes here than at import, which moves a thumbnail slightly.
_THUMBNAIL_TOLERANCE = 2.5


def missing_roots(cohort: Cohort) -> list[Path]:
    """Return the folders in which the cohort's images no longer lie."""
    return [
        root
        for index, root in enumerate(cohort.roots)
        if len(rows := _spread(cohort, index)) and not any(cohort.path(row).exists() for row in rows)
    ]


def relocate(name: str, folder: str | Path) -> Cohort:
    """Read the images from `folder` from now on, after checking that they are the same images."""
    folder = Path(folder).expanduser().resolve()
    if not folder.is_dir():
        raise InputError(f"There is no folder at {folder}.")
    with changing(name) as cohort:
        if not cohort.has_images:
            raise InputError(f"{cohort.name} is a table of measurements, and has no images.")
        for index in range(len(cohort.roots)):
            if _holds(folder, cohort, _spread(cohort, index)):
                roots = list(cohort.manifest.roots)
                roots[index] = portable_root(folder, cohort.folder)
                commit(cohort.folder, replace(cohort.manifest, roots=tuple(roots)))
                return open_folder(cohort.folder)
        example = cohort.files.loc[cohort.usable, "file"].iloc[0]
        raise InputError(
            f"{folder} does not hold the images of {cohort.name}. Choose the folder that was imported: "
            f"it has {example} in it, unchanged."
        )


def _spread(cohort: Cohort, root: int) -> NDArray[np.intp]:
    """Pick a few usable rows from one root, from its first to its last."""
    rows = np.flatnonzero((cohort.files["root"] == root) & cohort.usable)
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _FILES_CHECKED), dtype=np.intp)]


def _holds(folder: Path, cohort: Cohort, rows: NDArray[np.intp]) -> bool:
    """Names are not enough: many cohorts have a 1.png."""
    from cohortlens.imaging.measure import measure_file

    present = {row: path for row in rows if (path := folder / cohort.files["file"].iloc[row]).exists()}
    for row, path in present.items():
        measured = measure_file(path, "xray" if cohort.kind == "xray" else "rop")
        if measured.reason:
            return False
        difference = np.frombuffer(measured.thumbnail, np.uint8) - cohort.thumbnails[row].ravel().astype(int)
        alike = cohort.kind == "fundus" and np.abs(difference).mean() < _THUMBNAIL_TOLERANCE
        if measured.digest != cohort.rows["digest"].iloc[row] and not alike:
            return False
    return len(present) > len(rows) / 2
