"""Saved cohorts: list, open, save and remove them. docs/cohorts.md describes the format."""

import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import xxhash
from numpy.typing import NDArray

from cohortlens.cohorts.storage import parts
from cohortlens.cohorts.storage.columns import FIXED_COLUMNS, complete_rows
from cohortlens.cohorts.storage.manifest import MANIFEST, PARTS, Manifest, commit, parse_manifest
from cohortlens.cohorts.storage.manifest import Kind as Kind
from cohortlens.cohorts.storage.places import checked_name, cohorts_folder, locked, vacant_folder
from cohortlens.errors import InputError

KINDS: tuple[Kind, ...] = get_args(Kind)
THUMBNAIL_SHAPE = (32, 32)


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """One revision of a cohort. Tables and arrays load on first use, and are shared: never edit."""

    name: str
    kind: Kind
    key: str  # Safe in URLs and file names; survives a rename.
    fingerprint: str  # Changes with the name or any content.
    folder: Path
    simulated: bool
    equalised: bool
    has_images: bool
    attributes: tuple[str, ...]
    manifest: Manifest = field(repr=False, compare=False)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """One row per image found or listed, sorted by image: fixed columns, then attributes."""
        # Parquet forgets that a column without any value was a category.
        return complete_rows(self.read_table("rows"))

    @cached_property
    def measurements(self) -> pd.DataFrame:
        """Per-image numbers aligned with `rows`, such as the Lab colour of a fundus."""
        if "measurements" not in self.manifest.parts:
            return pd.DataFrame(index=self.rows.index)
        return self.read_table("measurements")

    @cached_property
    def counts(self) -> NDArray[np.uint32]:
        """Pixels at each gray value, (rows, 256); zero for excluded rows and other kinds."""
        if "counts" not in self.manifest.parts:
            return np.broadcast_to(np.uint32(0), (len(self.rows), 256))
        return parts.read_array(self.part("counts"))

    @cached_property
    def thumbnails(self) -> NDArray[np.uint8]:
        """Area-averaged gray miniatures, (rows, 32, 32); zero where there is no image."""
        if "thumbnails" not in self.manifest.parts:
            return np.broadcast_to(np.uint8(0), (len(self.rows), *THUMBNAIL_SHAPE))
        return parts.read_array(self.part("thumbnails"))

    @cached_property
    def files(self) -> pd.DataFrame:
        """Where each row's file lies: `root` (its position in `roots`) and `file` within it."""
        return self.read_table("files", columns=["root", "file"])

    @cached_property
    def usable(self) -> NDArray[np.bool_]:
        """Which rows have the status "ok". This does not load the other columns."""
        return np.asarray(self.read_table("rows", columns=["status"])["status"] == "ok")

    @property
    def roots(self) -> tuple[Path, ...]:
        """The folders that hold the image files."""
        return tuple(self.folder / root for root in self.manifest.roots)

    @property
    def image_fingerprint(self) -> str:
        """Changes with the images or their order, but not with a name, a table or an edit."""
        return Path(self.manifest.parts["files"]).stem

    def path(self, row: int) -> Path:
        """Return the image file of a row. It may have moved since the import."""
        root = int(self.files["root"].iloc[row])
        if root < 0:
            raise InputError(f"{self.name} has no image file for {self.rows['image'].iloc[row]}.")
        return self.roots[root] / str(self.files["file"].iloc[row])

    def masks(self, row: int) -> bytes:
        """Return the encoded masks of a fundus photograph; empty where there are none."""
        if "masks" not in self.manifest.parts:
            return b""
        start, stop = parts.read_array(self.part("mask_offsets"))[row : row + 2].tolist()
        with self.part("masks").open("rb") as file:
            file.seek(start)
            return file.read(stop - start)

    def all_masks(self) -> list[bytes]:
        """Return the encoded masks of every row."""
        content, offsets = self.part("masks").read_bytes(), parts.read_array(self.part("mask_offsets"))
        return [content[start:stop] for start, stop in pairwise(offsets.tolist())]

    def part(self, role: str) -> Path:
        """Return the file of one stored part."""
        path = self.folder / PARTS / self.manifest.parts[role]
        if not path.exists():
            raise InputError(f"{self.name} was changed or removed while it was in use. Open it again.")
        return path

    def read_table(self, role: str, *, columns: list[str] | None = None) -> pd.DataFrame:
        """Read one stored table."""
        return pd.read_parquet(self.part(role), columns=columns)


def list_cohorts() -> list[Cohort]:
    """Return every complete cohort, by name."""
    return sorted(_scan()[0], key=lambda cohort: (cohort.name.casefold(), cohort.key))


def unreadable_cohorts() -> list[str]:
    """Explain each cohort that is damaged or from a later release, and so not listed."""
    return _scan()[1]


def _scan() -> tuple[list[Cohort], list[str]]:
    cohorts, problems = [], []
    for path in cohorts_folder().glob(f"*/{MANIFEST}"):
        try:
            cohorts.append(open_folder(path.parent))
        except InputError as error:
            problems.append(str(error))
        except FileNotFoundError:  # It is being removed.
            continue
    return cohorts, problems


def find_cohort(name: str) -> Cohort | None:
    """Return the cohort with this name, or else with this key, if there is one."""
    name = checked_name(name)
    cohorts = list_cohorts()
    by_key = {cohort.key: cohort for cohort in cohorts}
    by_name = {cohort.name: cohort for cohort in cohorts}
    return by_name.get(name) or by_key.get(name)


def open_cohort(name: str) -> Cohort:
    """Open a cohort by name or key. The same revision is the same object, so this is cheap."""
    if cohort := find_cohort(name):
        return cohort
    names = ", ".join(cohort.name for cohort in list_cohorts()) or "none yet"
    raise InputError(
        " ".join([f"There is no cohort named {name!r}. Cohorts: {names}.", *unreadable_cohorts()])
    )


def open_folder(folder: Path) -> Cohort:
    """Open the current revision of the cohort in `folder`."""
    return _open_revision(folder, (folder / MANIFEST).read_bytes())


@lru_cache(maxsize=64)
def _open_revision(folder: Path, content: bytes) -> Cohort:
    manifest = parse_manifest(content, folder)
    identity = (manifest.name, manifest.kind, manifest.simulated, manifest.equalised)
    return Cohort(
        name=manifest.name,
        kind=manifest.kind,
        key=folder.name,
        fingerprint=xxhash.xxh3_64_hexdigest(repr((identity, manifest.parts)).encode()),
        folder=folder,
        simulated=manifest.simulated,
        equalised=manifest.equalised,
        has_images=bool(manifest.roots),
        attributes=manifest.attributes,
        manifest=manifest,
    )


def folder_for(name: str) -> Path:
    """Return the folder that the cohort of this name has, or will get."""
    existing = find_cohort(name)
    return existing.folder if existing else vacant_folder(checked_name(name))


def remove_cohort(name: str) -> None:
    """Delete a cohort and the uploads that it keeps. Files that it read in place stay."""
    folder = folder_for(name)
    if not folder.exists():  # What a stopped import left behind can be removed, too.
        open_cohort(name)
    with locked(folder):
        (folder / MANIFEST).unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)


def save_cohort(
    name: str,
    kind: Kind,
    rows: pd.DataFrame,
    *,
    counts: NDArray[np.integer] | None = None,
    measurements: pd.DataFrame | None = None,
    thumbnails: NDArray[np.uint8] | None = None,
    masks: Sequence[bytes] | None = None,
    roots: Sequence[Path] = (),
    files: pd.DataFrame | None = None,
    extras: Mapping[str, pd.DataFrame | bytes] | None = None,
    simulated: bool = False,
    equalised: bool = False,
) -> Cohort:
    """Save measured rows as a cohort, atomically replacing any of that name.

    Fixed columns that `rows` lacks are filled in. Rows are sorted by image, and the per-row
    arguments with them. Each image is a path within the first of `roots`, unless `files` says
    otherwise. `extras` are further tables or JSON documents to keep with the revision.
    """
    rows = complete_rows(rows)
    if files is None:
        files = pd.DataFrame({"root": 0 if roots else -1, "file": rows["image"]})
    files = files.reset_index(drop=True).assign(digest=rows["digest"])
    in_order = rows["image"].is_monotonic_increasing
    order = slice(None) if in_order else rows["image"].argsort(kind="stable").to_numpy()
    tables = {"rows": rows, "files": files, "measurements": measurements}
    arrays = {
        "counts": None if counts is None else np.asarray(counts, np.uint32),
        "thumbnails": thumbnails,
    }

    folder = folder_for(name)
    with locked(folder), ThreadPoolExecutor() as pool:
        target, writing = folder / PARTS, {}
        for role, array in arrays.items():
            if array is not None:
                writing[role] = pool.submit(parts.write_array, target, role, array[order])
        for role, table in tables.items():
            if table is not None and not table.columns.empty:
                writing[role] = pool.submit(parts.write_table, target, role, table.iloc[order])
        for role, extra in (extras or {}).items():
            if isinstance(extra, bytes):
                writing[role] = pool.submit(parts.write_bytes, target, f"{role}.json", [extra])
            else:
                writing[role] = pool.submit(parts.write_table, target, role, extra)
        written = {role: future.result() for role, future in writing.items()}
        if masks is not None:
            written |= _write_masks(target, [masks[row] for row in np.arange(len(rows))[order]])

        patients = rows.loc[rows["status"] == "ok", "patient"]
        manifest = Manifest(
            name=checked_name(name),
            kind=kind,
            simulated=simulated,
            equalised=equalised,
            n_images=len(patients),
            n_excluded=len(rows) - len(patients),
            n_patients=patients.nunique() + int(patients.isna().sum()),
            attributes=tuple(rows.columns[len(FIXED_COLUMNS) :]),
            roots=tuple(portable_root(root, folder) for root in roots),
            parts=written,
        )
        commit(folder, manifest)
        return open_folder(folder)


def portable_root(root: Path, folder: Path) -> str:
    """Spell a folder of images so that it is still found after the data folder is moved."""
    root, folder = root.resolve(), folder.resolve()
    return root.relative_to(folder).as_posix() if root.is_relative_to(folder) else str(root)


def _write_masks(target: Path, masks: list[bytes]) -> dict[str, str]:
    offsets = np.cumsum([0, *map(len, masks)], dtype=np.int64)
    return {
        "masks": parts.write_bytes(target, "masks.bin", list(masks)),
        "mask_offsets": parts.write_array(target, "mask_offsets", offsets),
    }
