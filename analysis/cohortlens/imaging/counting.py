"""Count how often each stored value occurs in an image, on the processor or on a GPU."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# OpenCV returns counts as float32, which is exact up to here.
_EXACT_COUNT = 2**24
_PAIRS_PAY_FROM = 2**20


def count_codes(codes: NDArray[Any], device: str | None = None) -> NDArray[np.int64]:
    """Return the 256 or 65,536 counts of (h, w) uint8 or uint16 codes. `device` is one of torch's."""
    size = 256**codes.itemsize
    if device is not None:
        return _count_with_torch(codes, size, device)
    if size == 256 and codes.size >= _PAIRS_PAY_FROM and codes.shape[1] % 2 == 0 and codes.flags.c_contiguous:
        # Counting neighbours as one 16-bit value halves the steps.
        pairs = count_codes(codes.view(np.uint16)).reshape(256, 256)
        return np.asarray(pairs.sum(axis=0) + pairs.sum(axis=1))
    counts = np.zeros(size, np.int64)
    rows = max(1, _EXACT_COUNT // codes.shape[1])
    for start in range(0, len(codes), rows):
        block = cv2.calcHist([codes[start : start + rows]], [0], None, [size], [0, size])
        counts += block.ravel().astype(np.int64)
    return counts


def _count_with_torch(codes: NDArray[Any], size: int, device: str) -> NDArray[np.int64]:
    import torch

    # Torch has few operations on uint16, so the bits travel as signed and are read back on arrival.
    signed = torch.tensor(np.ascontiguousarray(codes).view(f"i{codes.itemsize}"), device=device)
    return np.asarray(torch.bincount(signed.flatten().int() & (size - 1), minlength=size).cpu().numpy())
