"""How closely two ways of grouping the same patients go together."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cohortlens.stats.permutation import PERMUTATIONS, p_values


@dataclass(frozen=True)
class Association:
    """The strength of a tie between two groupings, and whether chance explains it."""

    cramers_v: float
    """From 0 (unrelated) to 1 (one fixes the other), without its small-sample bias (Bergsma 2013)."""
    p: float
    """From tables drawn with the same margins, so it holds for small cells too."""


def cross_table(first: NDArray[np.integer], second: NDArray[np.integer]) -> NDArray[np.intp]:
    """Count the pairs of two arrays of codes from 0."""
    rows, columns = int(first.max()) + 1, int(second.max()) + 1
    cells = first.astype(np.intp) * columns + second
    return np.bincount(cells, minlength=rows * columns).reshape(rows, columns)


def associate(table: NDArray[np.intp], *, permutations: int = PERMUTATIONS, seed: int = 0) -> Association:
    """Test a table of counts for independence. Empty rows and columns are ignored."""
    from scipy.stats import random_table

    table = table[table.any(axis=1)][:, table.any(axis=0)]
    total, (rows, columns) = int(table.sum()), table.shape
    if min(rows, columns) < 2 or total <= max(rows, columns):
        return Association(0.0, 1.0)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / total
    drawn = random_table(table.sum(axis=1), table.sum(axis=0), seed=seed).rvs(permutations)
    chi_squared = ((np.concatenate([table[None], drawn]) - expected) ** 2 / expected).sum(axis=(1, 2))

    beyond_chance = max(chi_squared[0] / total - (rows - 1) * (columns - 1) / (total - 1), 0.0)
    most = min(size - 1 - (size - 1) ** 2 / (total - 1) for size in table.shape)
    return Association(
        min(float(np.sqrt(beyond_chance / most)), 1.0), float(p_values(chi_squared[:1], chi_squared[1:])[0])
    )
