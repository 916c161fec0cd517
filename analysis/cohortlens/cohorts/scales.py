"""Pigment scales: the line in the a-b plane that turns a colour into a score. Fit, save and share them."""

import contextlib
import json
import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import ArrayLike, NDArray

from cohortlens.cohorts.storage.places import MAX_NAME_LENGTH
from cohortlens.errors import InputError, NotEstimable
from cohortlens.files import write_atomically
from cohortlens.paths import data_folder

QUINTILES = ("Q1", "Q2", "Q3", "Q4", "Q5")
FORMAT = "cohortlens-pigment-scale-1"
LARGEST_FILE = 64_000


@dataclass(frozen=True)
class Scale:
    """The score of (a, b) is its distance from `centre` along the unit vector `axis`.

    `cuts` divide the photographs that the scale was fitted on into fifths, and `variance_share` is how
    much of their variance in a and b lies along the axis. A scale holds nothing about any one patient.
    """

    name: str
    centre: tuple[float, ...]
    axis: tuple[float, ...]
    cuts: tuple[float, ...]
    variance_share: float
    fitted_on: str
    n_images: int

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise InputError("Give the scale a name.")
        if not (self.name.isprintable() and self.fitted_on.isprintable()):
            raise InputError("A scale's name and description must be one line of text.")
        numbers = (*self.centre, *self.axis, *self.cuts, self.variance_share, self.n_images)
        if (len(self.centre), len(self.axis), len(self.cuts)) != (2, 2, 4) or not np.isfinite(numbers).all():
            raise InputError("A scale needs a centre and an axis of two numbers each, and four cuts.")
        if not math.isclose(math.hypot(*self.axis), 1, abs_tol=1e-6) or sum(self.axis) > 0:
            raise InputError("A scale's axis must have length 1 and point to where a + b falls.")
        if list(self.cuts) != sorted(self.cuts):
            raise InputError("A scale's cuts must be in rising order.")

    @property
    def fingerprint(self) -> str:
        return xxhash.xxh3_64_hexdigest(self.to_json())

    def score(self, a: ArrayLike, b: ArrayLike) -> NDArray[np.float64]:
        """Higher is more pigmented."""
        return np.asarray((np.stack([a, b], axis=-1) - np.array(self.centre)) @ self.axis, np.float64)

    def colour(self, scores: ArrayLike) -> NDArray[np.float64]:
        """The (a, b) on the axis that has each score."""
        return np.asarray(self.centre + np.multiply.outer(scores, self.axis), np.float64)

    def quintile(self, scores: ArrayLike) -> NDArray[np.intp]:
        """0 to 4, or -1 for NaN. A score on a cut goes to the quintile below."""
        return np.where(np.isnan(scores), -1, np.searchsorted(self.cuts, scores))

    def to_json(self) -> bytes:
        return json.dumps({"format": FORMAT, **asdict(self)}, indent=2).encode() + b"\n"


def first_axis(points: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    """The first principal axis of (n, d) colours that end in a and b, and its share of the variance.

    It is signed so that it rises as a + b falls, which is towards more pigment (Rajesh et al. 2025).
    """
    if len(points) < 2 or not np.ptp(points, axis=0).any():
        raise NotEstimable("A pigment scale needs at least two gradable photographs that differ in colour.")
    variances, axes = np.linalg.eigh(np.cov(points.T))
    axis = axes[:, -1]
    return (-axis if axis[-2:].sum() > 0 else axis), float(variances[-1] / variances.sum())


def fit_scale(a: ArrayLike, b: ArrayLike, *, name: str, fitted_on: str) -> Scale:
    """Fit a scale to the background colours of some photographs."""
    points = np.stack([a, b], axis=-1).astype(np.float64)
    axis, share = first_axis(points)
    centre = points.mean(axis=0)
    cuts = np.quantile((points - centre) @ axis, [0.2, 0.4, 0.6, 0.8])
    return Scale(
        name,
        tuple(centre.tolist()),
        tuple(axis.tolist()),
        tuple(cuts.tolist()),
        share,
        fitted_on,
        len(points),
    )


def parse_scale(content: bytes) -> Scale:
    """Read what `Scale.to_json` wrote."""
    if len(content) > LARGEST_FILE:
        raise InputError("This file is too large to be a pigment scale.")
    try:
        fields = json.loads(content)
        if fields["format"] != FORMAT:
            raise InputError(
                f"This scale has the format {fields['format']!r}; this version reads {FORMAT!r}."
            )
        return Scale(
            name=str(fields["name"]),
            centre=tuple(map(float, fields["centre"])),
            axis=tuple(map(float, fields["axis"])),
            cuts=tuple(map(float, fields["cuts"])),
            variance_share=float(fields["variance_share"]),
            fitted_on=str(fields["fitted_on"]),
            n_images=int(fields["n_images"]),
        )
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        raise InputError(
            "This is not a pigment scale. Choose a JSON file that CohortLens exported."
        ) from None


def list_scales() -> list[Scale]:
    """The saved scales, by name."""
    scales = []
    for path in (data_folder() / "scales").glob("*.json"):
        # A damaged file must not hide the others; opening it by name reports it.
        with contextlib.suppress(InputError, FileNotFoundError):
            scales.append(parse_scale(path.read_bytes()))
    return sorted(scales, key=lambda scale: scale.name.casefold())


def open_scale(name: str) -> Scale:
    try:
        return parse_scale(_path(name).read_bytes())
    except FileNotFoundError:
        names = ", ".join(scale.name for scale in list_scales()) or "none yet"
        raise InputError(f"There is no pigment scale named {name!r}. Saved scales: {names}.") from None


def save_scale(scale: Scale, *, overwrite: bool = False) -> Scale:
    """Keep a scale under its name. Published scores depend on it, so another is never replaced unasked."""
    scale = replace(scale, name=" ".join(scale.name.split()))
    if len(scale.name) > MAX_NAME_LENGTH:
        raise InputError(f"A scale's name has at most {MAX_NAME_LENGTH} characters.")
    if not overwrite and _path(scale.name).exists() and open_scale(scale.name) != scale:
        raise InputError(f"A different scale is already named {scale.name!r}. Choose another name.")
    write_atomically(_path(scale.name), [scale.to_json()])
    return scale


def import_scale(content: bytes, *, name: str | None = None, overwrite: bool = False) -> Scale:
    """Save an exported scale, under its own name unless given another."""
    scale = parse_scale(content)
    return save_scale(replace(scale, name=name or scale.name), overwrite=overwrite)


def remove_scale(name: str) -> None:
    if not _path(name).exists():
        open_scale(name)
    _path(name).unlink()


def _path(name: str) -> Path:
    """The name is the user's text, so only its hash reaches the file system."""
    key = " ".join(name.split()).casefold().encode(errors="replace")
    return data_folder() / "scales" / f"{xxhash.xxh3_64_hexdigest(key)}.json"
