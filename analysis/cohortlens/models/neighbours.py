"""Exact nearest neighbours, on whichever device is chosen."""

import numpy as np
import torch
from numpy.typing import NDArray

from cohortlens.models.device import choose_device
from cohortlens.stats.batches import in_batches

_DISTANCES_AT_ONCE = {"cpu": 2**22, "cuda": 2**28, "mps": 2**26}


def nearest_neighbours(
    points: NDArray[np.float32], count: int
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Each point's `count` nearest points, itself first: (points, count) indices and Euclidean distances."""
    device = choose_device()
    everyone = torch.from_numpy(points - points.mean(axis=0)).to(device)
    lengths = everyone.square().sum(dim=1)

    def search(part: slice) -> tuple[torch.Tensor, torch.Tensor]:
        # A point's own length is the same for all its candidates, so one product ranks them.
        ranking = torch.addmm(lengths, everyone[part], everyone.T, alpha=-2)
        ranking.diagonal(part.start).fill_(-torch.inf)
        nearest = ranking.topk(count, largest=False).indices
        return nearest.cpu(), (everyone[nearest] - everyone[part, None]).norm(dim=2).cpu()

    size = max(64, _DISTANCES_AT_ONCE.get(device.type, 2**26) // len(points))
    indices, distances = zip(*in_batches(search, len(points), size=size), strict=True)
    return torch.cat(indices).numpy(), torch.cat(distances).numpy()
