"""Keep files that are added to a cohort apart from those that it has."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cohortlens.cohorts.importing import ledger
from cohortlens.cohorts.importing.inventory import Inventory
from cohortlens.cohorts.tables.matching import among
from cohortlens.wording import unused_name


def name_apart(old: Inventory, found: pd.DataFrame, label: str) -> tuple[Inventory, pd.DataFrame, str]:
    """Drop the files that are measured already, and put the rest in a folder if any name is taken.

    Files that were excluded get another try. Returns what is left of `old`, the files to measure,
    and the prefix that their names were given.
    """
    places = pd.MultiIndex.from_frame(old.found[["root", "file"]])
    offered = pd.MultiIndex.from_frame(found[["root", "file"]])
    again = places.isin(offered)
    prefix = ""
    if again.any():  # The same folder as before: its names keep the prefix they got then.
        earlier = old.found[again].iloc[0]
        name = found["image"].iloc[offered.get_loc((earlier["root"], earlier["file"]))]
        prefix = earlier["image"].removesuffix(name)
    usable = (old.found["reason"] == "").to_numpy()
    found = found[~offered.isin(places[usable])].reset_index(drop=True)
    retried = again | among(old.found["image"], prefix + found["image"])
    old = old.take(np.flatnonzero(usable | ~retried))
    if among(prefix + found["image"], old.found["image"]).any():
        tops = set(old.found["image"].str.replace("/.*", "", regex=True).unique())
        prefix = unused_name(label, tops) + "/"
    return old, found.assign(image=prefix + found["image"]), prefix


def without_copies(old: Inventory, new: Inventory, prefix: str, label: str) -> Inventory:
    """Leave out files that the cohort has under the same name with the same pixels."""
    if new.found.empty:
        return new
    names = new.found["image"].str.removeprefix(prefix)
    copies = (names.map(old.found.set_index("image")["digest"]) == new.found["digest"]).to_numpy()
    notes = ledger.entries(ledger.PASSED_OVER, label, names[copies], "In the cohort already")
    return replace(new.take(np.flatnonzero(~copies)), notes=ledger.joined([new.notes, notes]))
