"""A cohort as a whole: its full table, and the counts of each attribute."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cohortlens.cohorts.grouping import as_groups, is_continuous, patients_per_group
from cohortlens.cohorts.scoring import LAB, score_eyes
from cohortlens.cohorts.store import Cohort


@dataclass(frozen=True, eq=False)
class AttributeCounts:
    """`groups` has `images` and `patients` for each value or band. `spread` is (minimum, median, maximum)."""

    name: str
    groups: pd.DataFrame
    missing: int
    spread: tuple[float, float, float] | None


def cohort_table(cohort: Cohort, *, scale: str | None = None, strictness: float = 1.0) -> pd.DataFrame:
    """Return one row for every image found or listed, with its attributes and measurements."""
    parts = [cohort.rows.drop(columns="digest")]
    if cohort.kind == "xray":
        counts = pd.DataFrame(cohort.counts, columns=[f"count_{gray}" for gray in range(256)])
        usable = pd.Series(cohort.usable)
        parts.append(counts if usable.all() else counts.astype("UInt32").where(usable, axis=0))
    elif cohort.kind == "fundus":
        scores = score_eyes([cohort], scale=scale, strictness=strictness)
        colour = cohort.measurements[LAB]
        rest = cohort.measurements.drop(columns=colour.columns)
        parts += [colour, scores.tables[0].assign(rps_scale=scores.scale.name), rest]
    return pd.concat(parts, axis=1)


def attribute_counts(cohort: Cohort) -> list[AttributeCounts]:
    """Count the usable images, and their patients, by each attribute."""
    rows = cohort.rows[cohort.usable]
    ids, known = pd.factorize(rows["patient"])
    patients = np.where(ids < 0, len(known) + np.arange(len(rows)), ids)
    summaries = []
    for name in cohort.attributes:
        values, groups = rows[name], as_groups(rows[name])
        codes, levels = groups.cat.codes.to_numpy(np.int64), groups.cat.categories
        table = pd.DataFrame(
            {
                "images": np.bincount(codes[codes >= 0], minlength=len(levels)),
                "patients": patients_per_group(patients, groups),
            },
            index=levels,
        )
        spread = (values.min(), values.median(), values.max()) if is_continuous(values) else None
        summaries.append(AttributeCounts(name, table[table["images"] > 0], int((codes < 0).sum()), spread))
    return summaries


def search_rows(table: pd.DataFrame, words: str) -> pd.DataFrame:
    """Keep the rows in which each word occurs in some column of text, in any letter case."""
    for word in words.split():
        hits = np.zeros(len(table), bool)
        for _, values in table.select_dtypes(exclude="number").items():
            hits |= values.str.contains(word, case=False, regex=False, na=False).to_numpy(bool)
        table = table[hits]
    return table
