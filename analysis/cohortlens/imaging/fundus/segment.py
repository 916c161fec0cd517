"""Find the vessels and the optic disc with the shipped networks."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file

from cohortlens.imaging.fundus.batching import gathering
from cohortlens.imaging.fundus.field import resize
from cohortlens.imaging.fundus.network import DISC, VESSELS, Design, UNet
from cohortlens.models.device import choose_device
from cohortlens.stats.batches import in_batches

WEIGHTS = Path(__file__).with_name("weights")
GPU_BATCH = 32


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
    count, labels = cv2.connectedComponents(found.astype(np.uint8))
    if count <= 2:
        return found
    regions = np.asarray(labels, np.intp)
    return np.asarray(regions == np.bincount(regions[found], weights=probability[found] - 0.5).argmax())


def _probability(
    design: Design, rgb: NDArray[np.uint8], inside: NDArray[np.bool_], weights: Path | None
) -> NDArray[np.float32]:
    field = resize(inside.astype(np.uint8) * 255, design.size, design.size) == 255
    layers = np.dstack([resize(rgb, design.size, design.size), field.astype(np.uint8) * 255])
    predict = _predictor(design, weights or WEIGHTS / f"{design.name}.safetensors", choose_device())
    return np.asarray(cv2.resize(predict(layers), rgb.shape[:2]), np.float32)


@cache
def _predictor(
    design: Design, weights: Path, device: torch.device
) -> Callable[[NDArray[np.uint8]], NDArray[np.float32]]:
    """A function from (size, size, 4) layers to probabilities, which many threads may call."""
    network = UNet(design)
    network.load_state_dict(load_file(weights))
    network.eval().to(device).to(memory_format=torch.channels_last)

    def forward(batch: Sequence[NDArray[np.uint8]]) -> list[NDArray[np.float32]]:
        with torch.inference_mode():
            images = torch.from_numpy(np.stack(batch)).to(device).permute(0, 3, 1, 2) / 255
            return list(network(images).sigmoid()[:, 0].cpu().numpy())

    def predict(batch: Sequence[NDArray[np.uint8]]) -> list[NDArray[np.float32]]:
        parts = in_batches(lambda part: forward(batch[part]), len(batch), size=len(batch))
        return [probability for part in parts for probability in part]

    # On the CPU each thread has a core of its own, and a batch would leave the others idle.
    return (
        (lambda layers: predict([layers])[0]) if device.type == "cpu" else gathering(predict, most=GPU_BATCH)
    )
