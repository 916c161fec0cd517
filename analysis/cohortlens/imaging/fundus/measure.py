"""Measure the colour of one photograph's retinal background."""

from dataclasses import asdict, dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cohortlens.errors import UnusableImage
from cohortlens.imaging.fundus.colour import rgb_to_lab
from cohortlens.imaging.fundus.field import crop_to_field, field_mask, find_field
from cohortlens.imaging.fundus.masks import Masks, encode_masks
from cohortlens.imaging.fundus.network import VESSELS
from cohortlens.imaging.fundus.quality import Quality, measure_quality
from cohortlens.imaging.fundus.segment import find_disc, vessel_share
from cohortlens.imaging.fundus.supplied import MaskFiles, read_masks
from cohortlens.models.device import choose_device

AT_LEAST = 480
"""A photograph may be decoded smaller, down to this many pixels on its shorter side."""

_FEWEST_PIXELS = 100
# The reference segments at twice this resolution, where a quarter of one of our pixels is a whole one.
_TOUCHED = 0.25


@dataclass(frozen=True)
class Colour:
    """Median L, a and b of the background, and what the masks did to them.

    `vessel_area` and `disc_area` are shares of the field. `eroded_*` and `dilated_*` are the medians
    with the vessel and disc masks one pixel smaller and one pixel larger.
    """

    lab_l: float
    lab_a: float
    lab_b: float
    vessel_area: float
    disc_area: float
    eroded_a: float
    eroded_b: float
    dilated_a: float
    dilated_b: float


@dataclass(frozen=True)
class FundusValues(Quality, Colour):
    """The columns of a fundus cohort's measurements."""


@dataclass(frozen=True)
class FundusMeasurement:
    """`masks` is for `decode_masks` and `draw_masks`."""

    values: FundusValues
    masks: bytes


def measure_fundus(rgb: NDArray[np.uint8], supplied: MaskFiles | None = None) -> FundusMeasurement:
    """Measure an (h, w, 3) sRGB photograph, or raise `UnusableImage`.

    `supplied` masks replace the networks' for the colour. Quality always rests on the network's
    vessels, so that the gate is the same for every cohort.
    """
    field = find_field(rgb)
    square, inside = crop_to_field(rgb, field, VESSELS.size), field_mask(field, VESSELS.size)
    share = vessel_share(square, inside)
    found = share > 0.5
    vessels, disc = read_masks(supplied or MaskFiles(), rgb, field, found)
    disc = find_disc(square, inside) if disc is None else disc & inside
    vessels = (share > _TOUCHED if vessels is None else vessels) & inside & ~disc
    masks = Masks(inside, vessels, disc, field.left, field.top, field.side)
    colour = measure_colour(square, masks)
    quality = measure_quality(square, inside, found, circular=field.circular)
    return FundusMeasurement(FundusValues(**asdict(colour), **asdict(quality)), encode_masks(masks))


def measure_colour(square: NDArray[np.uint8], masks: Masks) -> Colour:
    """Convert each background pixel to CIELAB, then take the medians."""
    widest, background, narrowest = (masks.background(grow=grow) for grow in (-1, 0, 1))
    if narrowest.sum() < _FEWEST_PIXELS:
        raise UnusableImage("No retinal background is left once the vessels and the disc are masked.")
    device = choose_device()
    lab = rgb_to_lab(torch.from_numpy(square.reshape(-1, 3).compress(widest.ravel(), axis=0)).to(device))

    def medians(channels: Tensor, mask: NDArray[np.bool_]) -> list[float]:
        kept = torch.from_numpy(np.flatnonzero(mask[widest])).to(device)
        return torch.stack([channel.index_select(0, kept).median() for channel in channels]).tolist()

    lightness, a, b = medians(lab, background)
    eroded, dilated = medians(lab[1:], widest), medians(lab[1:], narrowest)
    area = int(masks.inside.sum())
    return Colour(
        lab_l=lightness,
        lab_a=a,
        lab_b=b,
        vessel_area=int(masks.vessels.sum()) / area,
        disc_area=int(masks.disc.sum()) / area,
        eroded_a=eroded[0],
        eroded_b=eroded[1],
        dilated_a=dilated[0],
        dilated_b=dilated[1],
    )
