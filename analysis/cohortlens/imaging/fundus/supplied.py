"""Vessel and disc masks that the user brings: their own, or AutoMorph's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cohortlens.errors import InputError, UnusableImage
from cohortlens.imaging.fundus.field import Field, crop_to_field, resize

VESSEL_FOLDERS = ("vessels", "binary_vessel/raw_binary", "binary_vessel/binary_process")
DISC_FOLDERS = ("disc", "optic_disc_cup/raw", "optic_disc_cup/resized")
"""Where masks are looked for, first choice first. All but the first of each are AutoMorph's."""

_PARENTS = ("", "M2", "Results/M2")
_SUFFIXES = {".png", ".gif", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg"}

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class MaskFiles:
    """One photograph's masks. The networks fill in whichever is missing."""

    vessels: Path | None = None
    disc: Path | None = None


def mask_folders(folder: Path) -> tuple[Path | None, Path | None]:
    """The folders of vessel masks and of disc masks within `folder`."""
    vessels, disc = (
        next((path for name in names for up in _PARENTS if (path := folder / up / name).is_dir()), None)
        for names in (VESSEL_FOLDERS, DISC_FOLDERS)
    )
    return vessels, disc


def match_masks(folder: Path, images: Sequence[str]) -> list[MaskFiles]:
    """Pair each image (its path within the source) with the masks of the same name in `folder`."""
    folders = mask_folders(folder)
    if not any(folders):
        raise InputError(
            f"{folder} holds no masks. Put them in folders called 'vessels' and 'disc', named like their "
            "photographs, or choose AutoMorph's Results folder."
        )
    vessels, discs = (_match(each, images) if each else [None] * len(images) for each in folders)
    if not any(vessels) and not any(discs):
        raise InputError(f"No mask in {folder} has the name of a photograph, such as {images[0]!r}.")
    return [MaskFiles(*pair) for pair in zip(vessels, discs, strict=True)]


def _match(folder: Path, images: Sequence[str]) -> list[Path | None]:
    """A mask belongs to the one image whose path ends as its own does, extensions aside."""
    by_name = defaultdict(list)
    for index, image in enumerate(images):
        by_name[PurePosixPath(image).stem].append(index)
    matched: list[Path | None] = [None] * len(images)
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() not in _SUFFIXES:
            continue
        pattern = path.relative_to(folder).parts[:-1]
        owners = by_name.get(path.stem, [])
        if len(owners) > 1 and pattern:
            owners = [i for i in owners if PurePosixPath(images[i]).parts[-len(pattern) - 1 : -1] == pattern]
        if len(owners) > 1:
            raise InputError(
                f"The mask {path.name} fits both {images[owners[0]]} and {images[owners[1]]}. "
                "Keep the masks in the same subfolders as their photographs."
            )
        if owners and (other := matched[owners[0]]):
            raise InputError(f"{images[owners[0]]} has two masks, {other} and {path}. Remove one.")
        if owners:
            matched[owners[0]] = path
    return matched


def read_masks(
    files: MaskFiles, rgb: NDArray[np.uint8], field: Field, found: Mask
) -> tuple[Mask | None, Mask | None]:
    """Bring the vessel and disc masks onto the field's square, at the size of the network's `found`.

    A mask covers either the whole photograph or, as AutoMorph's do, the field's square. For a square
    photograph both are possible, and the one that agrees better with the network's vessels is taken.
    """
    vessels, disc = (_placements(path, rgb, field, len(found)) for path in (files.vessels, files.disc))
    choice = int(np.argmax([(mask & found).sum() for mask in vessels])) if vessels else 0
    return (vessels[choice] if vessels else None), (disc[min(choice, len(disc) - 1)] if disc else None)


def _placements(path: Path | None, rgb: NDArray[np.uint8], field: Field, size: int) -> list[Mask]:
    if path is None:
        return []
    mask = _read(path)
    (height, width), shape = mask.shape, rgb.shape[1] / rgb.shape[0]
    placed = []
    if abs(width / height / shape - 1) < 0.01:
        placed.append(crop_to_field(mask, field, size))
    if abs(width / height - 1) < 0.01:
        placed.append(resize(mask, size, size))
    if not placed:
        raise UnusableImage(
            f"Unusable mask: {path.name} is {width}x{height} px, neither the photograph's shape nor square."
        )
    return [each > 127 for each in placed]


def _read(path: Path) -> NDArray[np.uint8]:
    """Read 0/1, 0/255 or coloured marks on black as 0 and 255."""
    try:
        with Image.open(path) as image:
            values = np.asarray(image.convert("RGB")).max(axis=2)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise UnusableImage(f"Unusable mask: {path.name} cannot be read ({error})") from error
    # Low values are labels (1 disc, 2 cup) in a label image, but compression noise in a 0/255 one.
    marked = values > (63 if values.max() > 127 else 0)
    if marked.mean() > 0.5:
        raise UnusableImage(
            f"Unusable mask: {path.name} marks most of the picture. Masks must be light on black."
        )
    return np.asarray(marked, np.uint8) * 255
