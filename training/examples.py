"""Labelled fundus photographs, cropped to their field and split by person."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cohortlens.imaging.fundus.field import Field, crop_to_field, field_mask, find_field

HELD_OUT_EVERY = 4


@dataclass(frozen=True)
class Layers:
    """The field's square in 0-255: (size, size, 3) colours, and (size, size, 2) field and mask."""

    rgb: NDArray[np.uint8]
    marks: NDArray[np.uint8]


@dataclass(frozen=True)
class Example:
    """One photograph and its mask. `folder` is where it lies; `source` is the public set."""

    folder: str
    source: str
    held_out: bool
    image: Path
    mask: Path

    def read(self) -> tuple[NDArray[np.uint8], NDArray[np.uint8], Field]:
        """Return the photograph, its mask in 0-255, and its field."""
        rgb = np.asarray(Image.open(self.image).convert("RGB"))
        mask = (np.asarray(Image.open(self.mask).convert("L")) > 127).astype(np.uint8) * 255
        return rgb, mask, find_field(rgb)

    def layers(self, size: int) -> Layers:
        rgb, mask, field = self.read()
        inside = field_mask(field, size).astype(np.uint8) * 255
        return Layers(crop_to_field(rgb, field, size), np.dstack([inside, crop_to_field(mask, field, size)]))


def list_examples(root: Path, structure: str) -> list[Example]:
    """List every `FOLDER/STRUCTURE/NAME.png` mask with its `FOLDER/images/NAME.jpg`.

    The number in a name decides what is held out. Both eyes of a CHASE child share it, and so
    would a FIVES photograph present at two sizes (`fives` and `fives-224`).
    """
    examples = []
    for mask in sorted(root.glob(f"*/{structure}/*.png")):
        folder = mask.parents[1]
        number = int(re.findall(r"\d+", mask.stem)[0])
        examples.append(
            Example(
                folder=folder.name,
                source=folder.name.split("-")[0],
                held_out=number % HELD_OUT_EVERY == 0,
                image=folder / "images" / f"{mask.stem}.jpg",
                mask=mask,
            )
        )
    return examples
