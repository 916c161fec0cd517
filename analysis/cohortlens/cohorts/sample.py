"""A selection resolved into rows: what every analysis starts from."""

from dataclasses import dataclass, replace
from functools import cached_property
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.grouping import MOST_GROUPS, drop_empty
from cohortlens.cohorts.pool import Pool, open_pool
from cohortlens.cohorts.selection import ANY, MISSING, Selection, parse_range
from cohortlens.cohorts.store import Cohort
from cohortlens.errors import InputError, NotEstimable
from cohortlens.wording import first_few

USUAL_COMPARISONS = ("race", "group", "sex", "site", "device", "camera", "view", "eye", "age")


@dataclass(frozen=True, eq=False)
class Sample:
    """The usable images that pass a selection's filters, by cohort and then by image name.

    `rows` has a RangeIndex, and results name images by their position in it. Its columns are
    `cohort`, `row` (the position in that cohort), `image`, `patient`, `digest`, the attributes, the
    measurements, and two numberings: `person` for patients, and `unit` for patients joined by identical
    images. Splits, permutations and bootstraps move whole units.
    """

    selection: Selection
    pool: Pool
    pool_positions: NDArray[np.intp]
    by: str
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.pool_positions)

    @property
    def cohorts(self) -> tuple[Cohort, ...]:
        return self.pool.cohorts

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.pool.attributes

    @property
    def simulated(self) -> bool:
        return any(cohort.simulated for cohort in self.cohorts)

    @cached_property
    def rows(self) -> pd.DataFrame:
        if len(self) == len(self.pool.rows):
            return self.pool.rows.copy(deep=False)
        return self.pool.rows.take(self.pool_positions).reset_index(drop=True)

    @cached_property
    def people(self) -> pd.Series:
        """For each image, the number of its patient."""
        return pd.Series(self._column("person"))

    @cached_property
    def n_patients(self) -> int:
        return int(np.count_nonzero(np.bincount(self.people.to_numpy(np.intp))))

    @cached_property
    def units(self) -> NDArray[np.intp]:
        """For each image, a number that it shares with its patient's other images and with its copies."""
        return self._column("unit")

    def values(self, attribute: str) -> pd.Series:
        """An attribute as it is stored: float64, or a category of text."""
        return self._taken(self.pool.rows[self.pool.attribute(attribute)])

    def groups(self, attribute: str | None = None) -> pd.Series:
        """An attribute, `by` unless named, as a categorical of the groups present. Numbers are banded."""
        attribute = self.pool.attribute(attribute) if attribute else self.by
        groups = drop_empty(self._taken(self.pool.groups(attribute, self._cuts(attribute))))
        if (count := len(groups.cat.categories)) > MOST_GROUPS:
            raise NotEstimable(
                f"{attribute!r} has {count:,} different values, and at most {MOST_GROUPS} groups can be "
                "compared. Filter it to a few values, or merge values on the cohort's page."
            )
        return groups

    def levels(self, attribute: str | None = None) -> tuple[str, ...]:
        """All groups of an attribute before filtering, in display order."""
        attribute = self.pool.attribute(attribute) if attribute else self.by
        return tuple(self.pool.groups(attribute, self._cuts(attribute)).cat.categories)

    def comparable(self) -> tuple[str, ...]:
        """The attributes that form between two and `MOST_GROUPS` groups before filtering, and are no ids."""
        return self.pool.comparable

    def first_of_each_patient(self, among: NDArray[np.bool_] | None = None) -> NDArray[np.intp]:
        """Positions of each unit's first image by name, optionally `among` some images only."""
        positions = np.arange(len(self)) if among is None else np.flatnonzero(among)
        first = np.full(len(self.pool.rows), len(self))
        np.minimum.at(first, self.units[positions], positions)
        return np.asarray(positions[first[self.units[positions]] == positions])

    def locate(self, position: int) -> tuple[Cohort, int]:
        """The cohort that holds an image, and the image's row in it."""
        at, rows = self.pool_positions[position], self.pool.rows
        return self.cohorts[rows["cohort"].array.codes[at]], int(rows["row"].iat[at])

    def counts(self, positions: NDArray[np.intp] | None = None) -> NDArray[np.uint32]:
        """(images, 256) pixel counts of x-rays: all of them, or those at `positions`."""
        if other := [cohort.name for cohort in self.cohorts if cohort.kind != "xray"]:
            raise InputError(
                f"Gray-value histograms exist for x-ray cohorts only, and {other[0]!r} is not one."
            )
        at = self.pool_positions if positions is None else self.pool_positions[positions]
        rows = self.pool.cohort_rows[at]
        if len(self.cohorts) == 1:
            return np.asarray(self.cohorts[0].counts.take(rows, axis=0))
        owners = self.pool.rows["cohort"].array.codes[at]
        counts = np.empty((len(at), 256), np.uint32)
        for index, cohort in enumerate(self.cohorts):
            counts[owners == index] = cohort.counts[rows[owners == index]]
        return counts

    def subset(self, positions: NDArray[np.intp]) -> "Sample":
        """The images at these ascending positions, as a sample of their own."""
        return replace(self, pool_positions=self.pool_positions[positions])

    def compared_by(self, attribute: str) -> "Sample":
        """The same images, grouped by another attribute. Bands do not carry over to it."""
        selection = replace(self.selection, by=attribute, bands=self._cuts(attribute))
        return replace(self, selection=selection, by=attribute)

    def _cuts(self, attribute: str) -> tuple[float, ...]:
        return self.selection.bands if attribute == self.by else ()

    def _column(self, name: str) -> NDArray[np.intp]:
        return np.asarray(self.pool.rows[name].to_numpy()[self.pool_positions])

    def _taken(self, values: pd.Series) -> pd.Series:
        return values.take(self.pool_positions).reset_index(drop=True)


def select(selection: Selection) -> Sample:
    """Resolve a selection. The sample is empty when nothing passes the filters."""
    pool = open_pool(selection)
    conditions = parse_conditions(selection.where, pool)
    keep = np.ones(len(pool.rows), bool)
    for attribute, wanted in conditions.items():
        keep &= _matches(pool, attribute, wanted)
    by = pool.attribute(selection.by) if selection.by else _default_comparison(pool)

    notes = []
    xrays = all(cohort.kind == "xray" for cohort in pool.cohorts)
    if xrays and "view" in pool.attributes and "view" not in conditions:
        lateral = (pool.rows["view"] == "lateral").to_numpy() & keep
        if 0 < lateral.sum() < keep.sum():
            keep &= ~lateral
            notes.append(f"{lateral.sum():,} lateral views are left out; filter on view to include them.")
    if equalised := [cohort.name for cohort in pool.cohorts if cohort.equalised]:
        note = (
            f"The images of {', '.join(equalised)} are histogram-equalised: gray is a rank within each image."
        )
        if len(equalised) < len(pool.cohorts) and "cohort" not in conditions:
            keep &= ~pool.rows["cohort"].isin(equalised).to_numpy()
            note += (
                " They are left out here; add a filter on cohort to pool them with the others all the same."
            )
        notes.append(note)
    if unnamed := int((pool.rows["patient"].isna().to_numpy() & keep).sum()):
        notes.append(f"{unnamed:,} images have no patient id, so each counts as its own patient.")
    return Sample(selection, pool, np.flatnonzero(keep), by, tuple(notes))


def no_sample() -> Sample:
    """What an analysis of files alone gets in place of a sample."""
    rows = pd.DataFrame({"cohort": pd.Categorical([]), "person": [], "unit": []})
    return Sample(Selection(()), Pool((), rows, ("cohort",), "", None), np.arange(0), "cohort", ())


def parse_conditions(where: tuple[str, ...], pool: Pool) -> dict[str, list[str]]:
    """The wanted values of each filtered attribute."""
    conditions: dict[str, list[str]] = {}
    for condition in where:
        # An attribute's own name may hold "=".
        named = [name for name in pool.attributes if condition.startswith(f"{name}=")]
        name = max(named, key=len) if named else condition.partition("=")[0]
        conditions.setdefault(pool.attribute(name), []).append(condition[len(name) + 1 :].strip())
    return conditions


def _matches(pool: Pool, attribute: str, wanted: list[str]) -> NDArray[np.bool_]:
    values = pool.rows[attribute]
    keep = np.zeros(len(values), bool)
    for text in wanted:
        if text == ANY:
            keep[:] = True
        elif text == MISSING:
            keep |= values.isna().to_numpy()
        elif isinstance(values.dtype, pd.CategoricalDtype):
            keep |= (values == _level(values, text)).to_numpy()
        elif attribute in pool.continuous and text in pool.groups(attribute).cat.categories:
            keep |= (pool.groups(attribute) == text).to_numpy()
        else:
            keep |= values.between(*parse_range(text)).to_numpy()
    return keep


def _level(values: pd.Series, text: str) -> str:
    """The value that a filter names. A misspelt one is refused, since it would silently select nothing."""
    levels = values.cat.categories
    if text in levels:
        return text
    if len(alike := levels[levels.str.casefold() == normalize("NFC", text).casefold()]) == 1:
        return str(alike[0])
    raise InputError(f"No image has {values.name} {text!r}. Its values are: {first_few(levels)}.")


def _default_comparison(pool: Pool) -> str:
    if len(pool.cohorts) > 1:
        return "cohort"
    recorded = [name for name in pool.comparable if name in pool.cohorts[0].attributes]
    return next((name for name in (*USUAL_COMPARISONS, *recorded) if name in recorded), "cohort")
