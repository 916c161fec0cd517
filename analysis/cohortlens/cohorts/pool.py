"""The usable images of some cohorts as one table, before any filter."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.grouping import MOST_GROUPS, as_groups, by_value, drop_empty, is_continuous
from cohortlens.cohorts.identifiers import may_identify
from cohortlens.cohorts.scales import open_scale
from cohortlens.cohorts.scoring import SCORES, score_eyes
from cohortlens.cohorts.selection import Selection
from cohortlens.cohorts.storage.columns import find_attribute
from cohortlens.cohorts.store import Cohort, open_cohort
from cohortlens.errors import InputError


@dataclass(frozen=True, eq=False)
class Pool:
    """What every selection from the same cohorts shares. `Sample` describes the columns of `rows`."""

    cohorts: tuple[Cohort, ...]
    rows: pd.DataFrame
    attributes: tuple[str, ...]
    fingerprint: str
    scale: str | None
    _groups: dict[tuple[str, tuple[float, ...]], pd.Series] = field(default_factory=dict)

    def groups(self, attribute: str, cuts: tuple[float, ...] = ()) -> pd.Series:
        """An attribute as groups. Bands are cut before filtering, so that a filter never moves them."""
        if (attribute, cuts) not in self._groups:
            groups = as_groups(self.rows[attribute], cuts)
            # Values that only excluded images have are no groups.
            self._groups[attribute, cuts] = groups if attribute == "cohort" else drop_empty(groups)
        return self._groups[attribute, cuts]

    @cached_property
    def cohort_rows(self) -> NDArray[np.intp]:
        """Each image's row in its own cohort."""
        return np.asarray(self.rows["row"].to_numpy(np.intp))

    @cached_property
    def continuous(self) -> frozenset[str]:
        """The attributes that are measurements rather than groups."""
        return frozenset(name for name in self.attributes if is_continuous(self.rows[name]))

    @cached_property
    def groupable(self) -> tuple[str, ...]:
        """The attributes that form between two and `MOST_GROUPS` groups."""
        return tuple(
            name for name in self.attributes if 2 <= len(self.groups(name).cat.categories) <= MOST_GROUPS
        )

    @cached_property
    def comparable(self) -> tuple[str, ...]:
        """Those of them that may be compared by unasked: all but what could identify a person."""
        sizes = {name: len(self.groups(name).cat.categories) for name in self.groupable}
        return tuple(name for name, size in sizes.items() if not may_identify(self.rows, name, size))

    def recording(self, attribute: str) -> list[str]:
        """The names of the cohorts that have this attribute, in any letter case."""
        wanted = attribute.casefold()
        return [cohort.name for cohort in self.cohorts if wanted in map(str.casefold, cohort.attributes)]

    def attribute(self, name: str) -> str:
        """The attribute of this name, in whatever letter case it was typed."""
        return find_attribute(name, self.attributes)


@dataclass(frozen=True)
class _Request:
    """Compares by content, so that an edited cohort or scale is never served from memory."""

    fingerprint: str
    cohorts: tuple[Cohort, ...] = field(compare=False)
    selection: Selection = field(compare=False)


def open_pool(selection: Selection) -> Pool:
    """Pool the selection's cohorts. The last few pools stay in memory, so a change of filter is quick."""
    if not selection.cohorts:
        raise InputError("Name at least one cohort. `cohortlens list` shows them.")
    cohorts = tuple({cohort.key: cohort for cohort in map(open_cohort, selection.cohorts)}.values())
    parts = [(cohort.key, cohort.name, cohort.fingerprint) for cohort in cohorts]
    scale = None
    if selection.scale and any(cohort.kind == "fundus" for cohort in cohorts):
        scale = open_scale(selection.scale).fingerprint
    fingerprint = repr((parts, selection.shared_patients, scale, selection.strictness))
    return _build(_Request(fingerprint, cohorts, selection))


@lru_cache(maxsize=4)
def _build(request: _Request) -> Pool:
    cohorts, selection = request.cohorts, request.selection
    spellings = _one_spelling([cohort.attributes for cohort in cohorts])
    tables = [
        pd.concat([cohort.rows.rename(columns=spelling), cohort.measurements], axis=1)
        for cohort, spelling in zip(cohorts, spellings, strict=True)
    ]
    attributes = ["cohort", *(name for spelling in spellings for name in spelling.values())]
    scale = None
    if fundus := [index for index, cohort in enumerate(cohorts) if cohort.kind == "fundus"]:
        scores = score_eyes(
            [cohorts[index] for index in fundus], scale=selection.scale, strictness=selection.strictness
        )
        for index, table in zip(fundus, scores.tables, strict=True):
            tables[index] = pd.concat([tables[index], table], axis=1)
        attributes += SCORES
        scale = scores.scale.name

    names = [cohort.name for cohort in cohorts]
    tables = [
        table.assign(row=table.index, cohort=pd.Categorical.from_codes(np.full(len(table), index), names))
        .loc[table["status"] == "ok"]
        .drop(columns=["status", "reason"])
        for index, table in enumerate(tables)
    ]
    rows = _stack(tables)
    rows["person"] = _people(rows, shared=selection.shared_patients)
    rows["unit"] = _units(rows)
    return Pool(cohorts, rows, tuple(dict.fromkeys(attributes)), request.fingerprint, scale)


def _stack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join tables end to end. A column that is text in one of them is text in all."""
    if len(tables) == 1:
        return tables[0].reset_index(drop=True)
    # A column that a table left blank is stored as text, but must not turn the others' numbers into text.
    tables = [table.assign(**dict.fromkeys(_blank_columns(table), np.nan)) for table in tables]
    for name in {name for table in tables for name in table.select_dtypes("category")}:
        columns = [by_value(table.get(name, pd.Series(np.nan, index=table.index))) for table in tables]
        spellings = _one_spelling([column.cat.categories.tolist() for column in columns])
        levels = list(dict.fromkeys(level for spelling in spellings for level in spelling.values()))
        for table, column, spelling in zip(tables, columns, spellings, strict=True):
            respelled = column.cat.as_unordered().cat.rename_categories(spelling)
            table[name] = respelled.astype(pd.CategoricalDtype(levels))
    return pd.concat(tables, ignore_index=True)


def _one_spelling(lists: Sequence[Sequence[str]]) -> list[dict[str, str]]:
    """For each list, how to spell its names: as an earlier list does, where only the letter case differs."""
    first: dict[str, str] = {}
    spellings = []
    for names in lists:
        spelling = {name: first.setdefault(name.casefold(), name) for name in names}
        # Where one list has both spellings, case matters.
        spellings.append(spelling if len(set(spelling.values())) == len(names) else {n: n for n in names})
    return spellings


def _blank_columns(table: pd.DataFrame) -> list[str]:
    return [name for name, groups in table.select_dtypes("category").items() if groups.cat.categories.empty]


def _people(rows: pd.DataFrame, *, shared: bool) -> NDArray[np.intp]:
    """Number the patients. An image with no id is a patient of its own."""
    ids = pd.factorize(rows["patient"])[0]
    scope = 0 if shared else rows["cohort"].cat.codes.to_numpy(np.intp)
    keys = np.where(ids < 0, -1 - np.arange(len(rows)), scope * len(rows) + ids)
    return np.asarray(pd.factorize(keys)[0])


def _units(rows: pd.DataFrame) -> NDArray[np.intp]:
    """Number the sets of patients that identical images tie together."""
    people = rows["person"].to_numpy(np.intp)
    copies = np.flatnonzero(rows["digest"].notna() & rows["digest"].duplicated(keep=False))
    if not len(copies):
        return np.asarray(people)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first = pd.Series(people[copies]).groupby(rows["digest"].to_numpy()[copies]).transform("first")
    links = coo_array((np.ones(len(copies)), (people[copies], first)), shape=(len(rows), len(rows)))
    return np.asarray(connected_components(links, directed=False)[1][people], dtype=np.intp)
