"""The measured files of a cohort, apart from anything that a table says about them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.importing import ledger
from cohortlens.cohorts.importing.describing import Description
from cohortlens.cohorts.importing.recipe import Recipe, recipe_parts
from cohortlens.cohorts.store import Cohort, Kind, save_cohort
from cohortlens.imaging.equalisation import is_equalised


@dataclass(frozen=True, eq=False, kw_only=True)
class Inventory:
    """`found` has image, root, file, reason ("" if usable), digest and any DICOM fields.

    The arrays, `measurements` and `masks` are aligned with it. `notes` are ledger entries.
    """

    found: pd.DataFrame
    roots: tuple[Path, ...] = ()
    counts: NDArray[np.uint32] | None = None
    thumbnails: NDArray[np.uint8] | None = None
    measurements: pd.DataFrame | None = None
    masks: Sequence[bytes] | None = None
    notes: pd.DataFrame

    def take(self, positions: NDArray[np.intp]) -> "Inventory":
        """Rearrange the files. A position past the end gives an empty row."""
        if np.array_equal(positions, np.arange(len(self.found))):
            return self
        masks = self.masks
        return replace(
            self,
            found=self.found.reindex(positions).reset_index(drop=True),
            counts=_take(self.counts, positions),
            thumbnails=_take(self.thumbnails, positions),
            measurements=None
            if self.measurements is None
            else self.measurements.reindex(positions).reset_index(drop=True),
            masks=masks and [masks[row] if row < len(masks) else b"" for row in positions],
        )


def _take(array: NDArray[Any] | None, positions: NDArray[np.intp]) -> NDArray[Any] | None:
    if array is None:
        return None
    taken = array.take(positions, axis=0, mode="clip")
    taken[positions >= len(array)] = 0
    return taken


def combine(old: Inventory, new: Inventory) -> Inventory:
    """Append newly measured files, whose `roots` continue those of `old`."""

    def stacked(first: NDArray[Any] | None, second: NDArray[Any] | None) -> NDArray[Any] | None:
        return None if first is None or second is None else np.concatenate([first, second])

    measurements = [each.measurements for each in (old, new) if each.measurements is not None]
    return Inventory(
        found=pd.concat([old.found, new.found], ignore_index=True),
        roots=new.roots,
        counts=stacked(old.counts, new.counts),
        thumbnails=stacked(old.thumbnails, new.thumbnails),
        measurements=pd.concat(measurements, ignore_index=True) if measurements else None,
        masks=None if old.masks is None or new.masks is None else [*old.masks, *new.masks],
        notes=ledger.joined([old.notes, new.notes]).drop_duplicates(),
    )


def read_inventory(cohort: Cohort) -> Inventory:
    """Recover the inventory from a saved cohort."""
    parts, rows = cohort.manifest.parts, cohort.rows
    everything = Inventory(
        found=rows[["image", "reason", "digest"]].join(cohort.files),
        roots=cohort.roots,
        counts=cohort.counts if "counts" in parts else None,
        thumbnails=cohort.thumbnails if "thumbnails" in parts else None,
        measurements=cohort.measurements if "measurements" in parts else None,
        masks=cohort.all_masks() if "masks" in parts else None,
        notes=cohort.read_table("file_notes") if "file_notes" in parts else ledger.joined([]),
    )
    if "found" not in parts:
        return everything
    headers = cohort.read_table("found")
    inventory = everything.take(pd.Index(rows["image"]).get_indexer(headers["image"]))
    return replace(inventory, found=inventory.found.join(headers.drop(columns="image")))


def save(
    name: str, kind: Kind, inventory: Inventory, recipe: Recipe, description: Description, *, simulated: bool
) -> Cohort:
    """Commit a revision. The caller holds the cohort's lock."""
    order = description.rows["image"].argsort(kind="stable").to_numpy()
    aligned = inventory.take(order)
    rows = description.rows.take(order).reset_index(drop=True).assign(digest=aligned.found["digest"])
    usable = np.flatnonzero(inventory.found["reason"] == "")
    headers = inventory.found.drop(columns=["root", "file", "reason", "digest"]).sort_values("image")
    return save_cohort(
        name,
        kind,
        rows,
        counts=aligned.counts,
        thumbnails=aligned.thumbnails,
        measurements=aligned.measurements,
        masks=aligned.masks,
        roots=inventory.roots,
        files=aligned.found[["root", "file"]].fillna({"root": -1, "file": ""}).astype({"root": "int32"}),
        extras={
            "found": headers,
            "file_notes": inventory.notes,
            "table_notes": description.notes,
            **recipe_parts(recipe),
        },
        simulated=simulated,
        equalised=inventory.counts is not None and is_equalised(inventory.counts, usable),
    )
