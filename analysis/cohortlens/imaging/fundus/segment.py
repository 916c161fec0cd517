"""Find the vessels and the optic disc with the shipped networks."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file

from cohortlens.imaging.fundus.field import resize
from cohortlens.imaging.fundus.network import DISC, VESSELS, Design, UNet

WEIGHTS = Path(__file__).with_name("weights")


@cache
def load_network(design: Design, path: Path | None = None) -> UNet:
    """The shipped network of this design, or one with the weights at `path`."""
    network = UNet(design)
    network.load_state_dict(load_file(path or WEIGHTS / f"{design.name}.safetensors"))
    return network.eval().to(memory_format=torch.channels_last)


def vessel_share(
    rgb: NDArray[np.uint8], inside: NDArray[np.bool_], *, weights: Path | None = None
) -> NDArray[np.float32]:
    """Estimate how much of each pixel is vessel, in the field's square at any size."""
    return _probability(VESSELS, rgb, inside, weights) * inside


def find_disc(
    rgb: NDArray[np.uint8], inside: NDArray[np.bool_], *, weights: Path | None = None
) -> NDArray[np.bool_]:
    """Mark the optic disc: the region that the network is surest of, or nothing."""
    probability = _probability(DISC, rgb, inside, weights)
    found = (probability > 0.5) & inside
    count, regions = cv2.connectedComponents(found.astype(np.uint8))
    if count <= 2:
        return found
    return np.asarray(regions == np.bincount(regions[found], weights=probability[found] - 0.5).argmax())


def _probability(
    design: Design, rgb: NDArray[np.uint8], inside: NDArray[np.bool_], weights: Path | None
) -> NDArray[np.float32]:
    field = resize(inside.astype(np.uint8) * 255, design.size, design.size) == 255
    layers = np.dstack([resize(rgb, design.size, design.size), field.astype(np.uint8) * 255])
    with torch.inference_mode():
        logits = load_network(design, weights)(torch.from_numpy(layers).permute(2, 0, 1)[None] / 255)
    return np.asarray(cv2.resize(logits.sigmoid()[0, 0].numpy(), rgb.shape[:2]), np.float32)
