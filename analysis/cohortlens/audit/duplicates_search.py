"""Find copies among (images, 32, 32) thumbnails without comparing every pair.

A 256-bit perceptual hash proposes pairs, and two correlations confirm them. The plain one is not enough:
the round field alone makes any two fundus photographs correlate at 0.99.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.progress import Progress, silent

Thumbnails = NDArray[np.uint8]

HASH_SIDE = 16
MOST_DIFFERING_BITS = 44
SORTINGS = 64
NEIGHBOURS = 3
"""The hashes are sorted by a random 64 of their bits, many times over, and compared with the next few."""

# Set on public x-ray, fundus and infant cohorts: docs/findings.md gives the margins on either side.
SAME_TONE = 0.997
DETAIL_WITH_SAME_TONE = 0.77
DETAIL_ALONE = 0.91

_BLOCK = 512


@dataclass(frozen=True)
class Pairs:
    """Positions of copies, `first` before `second`."""

    first: NDArray[np.intp]
    second: NDArray[np.intp]
    identical: NDArray[np.bool_]
    similarity: NDArray[np.float64]
    """The correlation of fine detail; 1 for identical images."""


def find_copies(
    thumbnails: Thumbnails, digests: pd.Series, *, seed: int = 0, progress: Progress = silent
) -> Pairs:
    """Pair images with equal digests, and those that are resized, recompressed or re-toned copies.

    Every copy is in at least one pair. Of many copies of one image, not every two are paired.
    """
    size, codes = len(thumbnails), pd.factorize(digests)[0]
    known = np.flatnonzero(codes >= 0)
    original = known[np.unique(codes[known], return_index=True)[1]][codes[known]]
    equal = (original * size + known)[original != known]

    visible = np.flatnonzero(np.ptp(thumbnails, axis=(1, 2)) > 0)
    proposed = _propose(_hash_bits(thumbnails, visible), np.random.default_rng(seed), progress)
    first, second = np.divmod(
        np.union1d(visible[proposed[0]] * size + visible[proposed[1]], equal), max(size, 1)
    )
    identical = (codes[first] == codes[second]) & (codes[first] >= 0)

    # Detail is worked out once per image, not per pair, and kept as int8 to fit in memory.
    involved, slots = np.unique([first, second], return_inverse=True)
    details = np.empty((len(involved), *(side - 2 for side in thumbnails.shape[1:])), np.int8)
    for start in range(0, len(involved), _BLOCK):
        progress("Confirming copies", start, len(involved))
        details[start : start + _BLOCK] = 127 * _detail(thumbnails[involved[start : start + _BLOCK]])
    detail = np.where(identical, 1.0, _correlations(details, *slots.reshape(2, -1)))
    likely, tone = detail >= DETAIL_WITH_SAME_TONE, np.zeros(len(first))
    tone[likely] = _correlations(thumbnails, first[likely], second[likely])
    copies = (detail >= DETAIL_ALONE) | (tone >= SAME_TONE)
    return Pairs(first[copies], second[copies], identical[copies], detail[copies])


def _hash_bits(thumbnails: Thumbnails, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
    """(256, images) signs of the lowest frequencies of each thumbnail's cosine transform."""
    side = thumbnails.shape[1]
    waves = np.cos(np.pi * np.outer(np.arange(HASH_SIDE), np.arange(side) + 0.5) / side).astype(np.float32)
    bits = np.empty((HASH_SIDE**2, len(rows)), bool)
    for start in range(0, len(rows), _BLOCK):
        block = thumbnails[rows[start : start + _BLOCK]].astype(np.float32)
        bits[:, start : start + _BLOCK] = (waves @ block @ waves.T > 0).reshape(len(block), -1).T
    return bits


def _words(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """Pack (64, images) bits into one number per image."""
    octets = np.zeros((8, bits.shape[1]), np.uint8)
    for place in range(8):
        octets = octets * 2 + bits[place::8]
    return np.ascontiguousarray(octets.T).view(np.uint64)[:, 0]


def _propose(bits: NDArray[np.bool_], rng: np.random.Generator, progress: Progress) -> NDArray[np.intp]:
    """(2, pairs) images whose hashes are close. The cost does not grow with how alike the images are."""
    size = bits.shape[1]
    hashes = np.column_stack([_words(part) for part in np.split(bits, len(bits) // 64)])
    found = []
    for done in range(SORTINGS):
        progress("Comparing images", done, SORTINGS)
        order = np.argsort(_words(bits[rng.choice(len(bits), 64, replace=False)]))
        in_order = hashes.take(order, axis=0)
        for gap in range(1, NEIGHBOURS + 1):
            differing = sum(np.bitwise_count(in_order[gap:] ^ in_order[:-gap]).T, np.zeros(1, np.uint16))
            close = np.flatnonzero(differing <= MOST_DIFFERING_BITS)
            one, other = order[close], order[close + gap]
            found.append(np.minimum(one, other) * size + np.maximum(one, other))
    return np.array(np.divmod(pd.unique(np.concatenate(found)), max(size, 1)))


def _detail(thumbnails: Thumbnails) -> NDArray[np.float32]:
    """The Laplacian, softly capped so that the rim of the field counts no more than vessels or ribs do."""
    images = thumbnails.astype(np.float32)
    around = images[:, :-2, 1:-1] + images[:, 2:, 1:-1] + images[:, 1:-1, :-2] + images[:, 1:-1, 2:]
    edges = 4 * images[:, 1:-1, 1:-1] - around
    sizes = np.abs(edges).reshape(len(edges), edges.shape[1] ** 2)
    typical = np.partition(sizes, sizes.shape[1] // 2, axis=1)[:, sizes.shape[1] // 2, None, None]
    return np.asarray(np.tanh(edges / (2 * typical + 1)), np.float32)


def _correlations(
    images: NDArray[np.integer], first: NDArray[np.intp], second: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Pearson's r between the images at `first` and those at `second`; 0 where one is flat."""
    found = np.empty(len(first))
    for start in range(0, len(first), _BLOCK):
        block = slice(start, start + _BLOCK)
        pair = images[np.stack([first[block], second[block]])].astype(np.float32)
        pair = pair.reshape(*pair.shape[:2], -1)
        pair -= pair.mean(axis=2, keepdims=True)
        found[block] = np.vecdot(*pair) / np.sqrt(np.vecdot(pair, pair).prod(axis=0).clip(1e-12))
    return found
