"""The linear model under ANOVA and MANOVA, reduced to group sums and one cross-product matrix.

The cross-product of the values, with the covariates taken out, does not depend on who is in
which group. It is formed once; any labelling, real or permuted, then costs one matrix product.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cohortlens.errors import NotEstimable
from cohortlens.stats.arrays import NUMPY, Arrays
from cohortlens.stats.design import Design

BLOCK_ROWS = 2048
"""Rows handled at a time: small enough for the cache, and no second copy of the data is made."""
RELATIVE_ZERO = 1e-11
"""A sum of squares or an eigenvalue this far below its scale is rounding error."""


@dataclass(frozen=True)
class Residuals:
    """What is left of (patients, p) values once the covariates have been taken out."""

    values: NDArray[np.float64]
    design: Design
    arrays: Arrays
    loadings: NDArray[np.float64]
    """(q, p) coordinates of the values on the design's basis."""
    cross_product: NDArray[np.float64]
    """(p, p) sums of squares and products of the residuals."""
    varies: NDArray[np.bool_]
    """(p,) false for a column that is constant, or wholly explained by the covariates."""


@dataclass(frozen=True)
class Fit:
    """The groups fitted to the residuals."""

    residuals: Residuals
    contrasts: NDArray[np.float64]
    """(groups - 1, p) orthonormal contrasts: their squares sum to the between-group squares."""
    effects: NDArray[np.float64]
    """(groups, p) adjusted mean of each group minus that of the first."""
    df_groups: int
    df_error: int


def fit_groups(values: NDArray[np.float64], design: Design, *, arrays: Arrays = NUMPY) -> Fit:
    """Fit every column of (patients, p) values on the covariates and then the groups."""
    residuals = _take_out_covariates(values, design, arrays)
    sums, whitener = _group_sums(residuals, design.groups[None])
    df_groups = int(np.any(whitener[0], axis=1).sum())
    df_error = len(values) - design.basis.shape[1] - df_groups
    if df_groups == 0:
        raise NotEstimable("The groups coincide with the covariates, so their effects cannot be separated.")
    if df_error < 1:
        raise NotEstimable(f"{len(values)} patients are too few for these groups and covariates.")
    if not residuals.varies.any():
        raise NotEstimable("The values are the same for every patient, so nothing can differ.")
    contrasts = whitener[0] @ sums[0]
    effects = np.pad(whitener[0].T @ contrasts, ((1, 0), (0, 0)))
    return Fit(residuals, contrasts, effects, df_groups, df_error)


def contrasts_of(residuals: Residuals, labellings: NDArray[np.int16]) -> NDArray[np.float64]:
    """Turn (m, patients) labellings into their (m, groups - 1, p) orthonormal contrasts."""
    sums, whitener = _group_sums(residuals, labellings)
    return whitener @ sums


def _take_out_covariates(values: NDArray[np.float64], design: Design, arrays: Arrays) -> Residuals:
    # Shifting by a rough mean keeps the subtraction below from cancelling significant digits.
    shift = values[:BLOCK_ROWS].mean(axis=0)
    width, offset = values.shape[1], arrays.put(shift)
    total = arrays.put(np.zeros((width, width)))
    shifted_loadings = arrays.put(np.zeros((design.basis.shape[1], width)))
    for start in range(0, len(values), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        block = arrays.put(values[rows]) - offset
        total += block.T @ block
        shifted_loadings += arrays.put(design.basis[rows]).T @ block
    squares, explained = arrays.get(total), arrays.get(shifted_loadings)
    cross_product = squares - explained.T @ explained
    floor = RELATIVE_ZERO * (np.diag(squares) + RELATIVE_ZERO * len(values) * shift**2)
    loadings = explained + np.outer(design.basis.sum(axis=0), shift)
    return Residuals(values, design, arrays, loadings, cross_product, np.diag(cross_product) > floor)


def _group_sums(
    residuals: Residuals, labellings: NDArray[np.int16]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Sum the residuals over every group but the first, for each labelling.

    Also gives the matrices that make those sums orthonormal. A direction that the covariates
    already account for is a row of zeros there.
    """
    values, design, arrays = residuals.values, residuals.design, residuals.arrays
    sizes = design.sizes[1:]
    codes = np.arange(1, len(sizes) + 1, dtype=np.int16)[:, None]
    shape = (len(labellings), len(sizes), -1)
    of_values = arrays.put(np.zeros((shape[0] * shape[1], values.shape[1])))
    of_basis = arrays.put(np.zeros((shape[0] * shape[1], design.basis.shape[1])))
    for start in range(0, len(values), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        members = arrays.put((labellings[:, None, rows] == codes).reshape(len(of_values), -1))
        of_values += members @ arrays.put(values[rows])
        of_basis += members @ arrays.put(design.basis[rows])
    on_basis = arrays.get(of_basis).reshape(shape)
    sums = arrays.get(of_values).reshape(shape) - on_basis @ residuals.loadings

    eigenvalues, vectors = np.linalg.eigh(np.diag(sizes) - on_basis @ on_basis.mT)
    free = eigenvalues > RELATIVE_ZERO * len(values)
    scales = free / np.sqrt(np.where(free, eigenvalues, 1))
    return sums, scales[..., None] * vectors.mT
