"""Tell columns that may name a person from those that sort people into groups.

Nothing is compared by such a column unasked, which keeps its values out of findings, Table 1 and reports.
"""

import re

import numpy as np
import pandas as pd

from cohortlens.cohorts.grouping import FEW_VALUES
from cohortlens.cohorts.tables.matching import IMAGE_SUFFIX
from cohortlens.cohorts.tables.roles import ROLES
from cohortlens.cohorts.tables.vocabulary import ROLE_NAMES, WORDS, plain

_NAMES = frozenset((*WORDS["personal"], *ROLE_NAMES["patient"], *ROLE_NAMES["study"], *ROLE_NAMES["image"]))
_PATH_OR_DATE = re.compile(
    rf"(?i)^(/|\\\\|~/|[a-z]:[/\\])|{IMAGE_SUFFIX.pattern}|^\d{{1,4}}([-/.])\d\d?\2\d{{2,4}}\b"
)
_ID_SHARE = 0.8
"""Ids have about as many values as there are people."""
_FEWEST_IDS = 4
_MOST_IMAGES_EACH = 4


def may_identify(rows: pd.DataFrame, name: str, n_groups: int) -> bool:
    """Whether an attribute of a pool's rows could be an id, a name, a date or a path."""
    n_people = rows["person"].max() + 1
    if plain(name) in _NAMES or n_groups >= max(_ID_SHARE * n_people, _FEWEST_IDS):
        return True
    if name in ROLES or plain(name) in WORDS["groupings"]:
        return False
    values = rows[name].dropna()
    is_text = isinstance(values.dtype, pd.CategoricalDtype)
    if not is_text and (values.min() < 10**5 or (values % 1).any()):
        return False  # A measurement or a grade, and no record number.
    distinct, known = values.unique(), rows[name].notna().to_numpy()
    if is_text and any(map(_PATH_OR_DATE.search, distinct)):
        return True
    holders = np.count_nonzero(np.bincount(rows["person"].to_numpy()[known]))
    if len(distinct) >= max(_ID_SHARE * holders, 2 if 2 * holders < n_people else _FEWEST_IDS):
        return True
    return bool(rows["patient"].isna().to_numpy()[known].all()) and _gathers_a_persons_images(rows, name)


def _gathers_a_persons_images(rows: pd.DataFrame, name: str) -> bool:
    """Without patient ids, a patient's images look like a small group that is all of one sex."""
    groups = rows.groupby(name, observed=True)
    if groups.ngroups >= _FEWEST_IDS and np.median(groups.size()) <= _MOST_IMAGES_EACH:
        return True
    one_sex_each = "sex" in rows and rows["sex"].nunique() > 1 and groups["sex"].nunique().max() == 1
    return bool(groups.ngroups > FEW_VALUES and (one_sex_each or re.fullmatch(r"folder(_\d+)?", name)))
