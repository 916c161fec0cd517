"""Which patients a test of the histograms rests on, and who is left out and why."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.grouping import patients_per_group
from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError, NotEstimable
from cohortlens.stats.arrays import NUMPY, Arrays
from cohortlens.stats.batches import requested_device
from cohortlens.stats.design import Design, make_design, overlap
from cohortlens.stats.linear import Fit, fit_groups
from cohortlens.wording import counted
from cohortlens.xray.acquisition import acquisition_ties, describe_tie, named
from cohortlens.xray.ppi import sample_ppi

FEWEST_IN_GROUP = 2
THIN_GROUP = 30
"""Two groups smaller than this miss a difference of half a standard deviation more often than not."""
FEWEST_ARRANGEMENTS = 100
"""With fewer ways to deal the labels, no p-value can fall under 0.01."""
GPU_FROM_PATIENTS = 50_000
"""Below this, loading PyTorch takes longer than the whole test does in NumPy."""
ALL_IMAGES_NOTE = (
    "All images, as in the paper: a patient's images count as if they were separate patients, which makes "
    "p-values too small."
)


@dataclass(frozen=True)
class Group:
    """One value of the compared attribute."""

    name: str
    n_patients: int
    reason: str = ""
    """Why it takes no part; empty if it does."""


@dataclass(frozen=True)
class Basis:
    """What a result rests on."""

    by: str
    adjust: tuple[str, ...]
    groups: tuple[Group, ...]
    n_patients: int
    n_images: int
    thin: bool
    """There is so little room to permute that finding nothing means nothing."""
    notes: tuple[str, ...]

    @property
    def tested(self) -> tuple[str, ...]:
        """The names of the groups that take part, in the order of their codes."""
        return tuple(group.name for group in self.groups if not group.reason)

    @property
    def too_few(self) -> bool:
        """Whether finding nothing would only mean "too few patients to tell"."""
        sizes = sorted(group.n_patients for group in self.groups if not group.reason)
        return self.thin or sizes[-2] < THIN_GROUP


@dataclass(frozen=True)
class Comparison:
    """The images of a test with their groups and covariates."""

    sample: Sample
    positions: NDArray[np.intp]
    design: Design
    basis: Basis

    def fit(self, values: NDArray[np.float64] | None = None) -> Fit:
        """Fit the groups to the images' PPI, or to other values of the same images."""
        values = sample_ppi(self.sample, self.positions) if values is None else values
        return fit_groups(values, self.design, arrays=_arrays_for(len(values)))


def compare(
    sample: Sample,
    *,
    adjust: Sequence[str] = (),
    all_images: bool = False,
    fewest: int = FEWEST_IN_GROUP,
    groups: pd.Series | None = None,
) -> Comparison:
    """Take each patient's first image that has every value needed, or all such images.

    `groups` stands in for the sample's own. Raises NotEstimable when there is nothing to compare.
    """
    if not len(sample):
        raise NotEstimable("No image passes the filters.")
    adjust = covariate_names(sample, adjust)
    groups = sample.groups() if groups is None else groups
    covariates = pd.DataFrame({name: sample.values(name) for name in adjust}, index=groups.index)
    known = groups.notna().to_numpy() & covariates.notna().all(axis=1).to_numpy()
    positions = np.flatnonzero(known) if all_images else sample.first_of_each_patient(known)

    codes = groups.cat.codes.to_numpy()
    members = _members(sample, groups, positions, fewest)
    notes = [*_missing_notes(sample, {sample.by: groups, **dict(covariates.items())})]
    notes += [
        f"Left out: {named(sample.by, group.name)}, with {group.reason}." for group in members if group.reason
    ]
    positions = positions[np.array([not group.reason for group in members], bool)[codes[positions]]]
    if len(tested := [group.name for group in members if not group.reason]) < 2:
        found = f"Only {named(sample.by, tested[0])}" if tested else f"No group of {sample.by}"
        raise NotEstimable(
            " ".join([f"{found} has {fewest} or more patients here, so there is nothing to compare.", *notes])
            + " Widen the filters, or compare by another attribute."
        )

    if all_images:
        notes.append(ALL_IMAGES_NOTE)

    design = make_design(codes[positions], covariates.iloc[positions])
    caution = _check_overlap(design, sample.by, adjust)
    basis = Basis(
        by=sample.by,
        adjust=adjust,
        groups=members,
        n_patients=len(np.unique(sample.units[positions])),
        n_images=len(positions),
        thin=bool(caution),
        notes=(*notes, *caution),
    )
    return Comparison(sample, positions, design, basis)


def with_groups_of(comparison: Comparison, size: int, *, seed: int) -> Comparison:
    """Cut every larger group down to `size` patients, drawn at random."""
    rng, design = np.random.default_rng(seed), comparison.design
    drawn = [
        rng.choice(comparison.positions[design.groups == code], min(size, available), replace=False)
        for code, available in enumerate(design.sizes)
    ]
    return compare(comparison.sample.subset(np.sort(np.concatenate(drawn))), adjust=comparison.basis.adjust)


def covariate_names(sample: Sample, adjust: Sequence[str]) -> tuple[str, ...]:
    """Check the names of covariates and spell them as the sample does."""
    names = tuple(dict.fromkeys(map(sample.pool.attribute, [adjust] if isinstance(adjust, str) else adjust)))
    if sample.by in names:
        raise InputError(f"The groups are formed by {sample.by}, so it cannot also be adjusted for.")
    return names


def with_tie_notes(basis: Basis, sample: Sample, *, seed: int) -> Basis:
    """Add a note for each acquisition attribute that is tied to the groups and not adjusted for."""
    ties = [tie for tie in acquisition_ties(sample, seed=seed) if tie.attribute not in basis.adjust]
    return replace(basis, notes=(*basis.notes, *(describe_tie(basis.by, tie) for tie in ties)))


def check_permutations(permutations: int) -> None:
    """Refuse a number of permutations that could not give a p-value under 0.05, or would never end."""
    if not 99 <= permutations <= 1_000_000:
        raise InputError(f"Use between 99 and 1,000,000 permutations, not {permutations:,}.")


def _members(
    sample: Sample, groups: pd.Series, positions: NDArray[np.intp], fewest: int
) -> tuple[Group, ...]:
    sizes = patients_per_group(sample.units[positions], groups.iloc[positions])
    return tuple(
        Group(
            name,
            size,
            "" if size >= fewest else f"{counted(size, 'patient')} to use where {fewest} are needed",
        )
        for name, size in zip(groups.cat.categories, sizes.tolist(), strict=True)
    )


def _missing_notes(sample: Sample, columns: dict[str, pd.Series]) -> list[str]:
    notes, left = [], np.ones(len(sample), bool)
    for name, values in columns.items():
        if not (known := left & values.notna().to_numpy())[left].all():
            lost = len(pd.unique(sample.units[left])) - len(pd.unique(sample.units[known]))
            notes += [f"Left out for lack of a value of {name}: {counted(lost, 'patient')}."] if lost else []
        left = known
    return notes


def _check_overlap(design: Design, by: str, adjust: tuple[str, ...]) -> list[str]:
    """Refuse groups that never meet within a stratum, and caution about those that hardly do."""
    room, covariates = overlap(design), ", ".join(adjust)
    if not room.comparable.any():
        raise NotEstimable(
            f"No two patients who differ in {by} are alike in {covariates}, so the two cannot be "
            "separated. Adjust for fewer attributes, or add patients who break the tie."
        )
    few_ways = room.log_arrangements < math.log(FEWEST_ARRANGEMENTS)
    if adjust and (few_ways or (room.comparable / design.sizes).max() < 0.5):
        return [
            f"The strata are too thin: only {room.comparable.sum():,} of {len(design.groups):,} patients are "
            f"alike in {covariates} to someone of another group, so a real difference could be missed."
        ]
    return ["There are too few patients for any p-value to be small."] if few_ways else []


def _arrays_for(patients: int) -> Arrays:
    requested = requested_device()
    if requested == "cpu" or (not requested and patients < GPU_FROM_PATIENTS):
        return NUMPY
    import torch

    from cohortlens.models.device import choose_device

    device = choose_device()
    return Arrays(torch, str(device)) if device.type == "cuda" else NUMPY
