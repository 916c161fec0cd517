"""Frozen backbone features, extracted once for each image content and kept in the cache."""

import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache, partial

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from cohortlens.cohorts.pixels import require_images
from cohortlens.cohorts.sample import Sample
from cohortlens.models.recipe import Backbone
from cohortlens.models.weights import weights_id
from cohortlens.paths import cache_folder
from cohortlens.progress import Progress, silent
from cohortlens.transfer.preprocessing import network_inputs

FORMAT = 1
"""Raise this when preprocessing changes, so that features from before are not used."""
_CHUNK = 64


def content_keys(sample: Sample, positions: NDArray[np.intp]) -> list[str]:
    """For each image, a key that is equal exactly when the network's input is."""
    rows = sample.rows.take(positions)
    kinds = {cohort.name: "gray" if cohort.kind == "xray" else "colour" for cohort in sample.cohorts}
    revisions = {cohort.name: f"{cohort.key}/{cohort.image_fingerprint}" for cohort in sample.cohorts}
    return [
        f"{kinds[cohort]}/{digest}" if isinstance(digest, str) else f"{revisions[cohort]}/{row}"
        for cohort, digest, row in zip(rows["cohort"], rows["digest"], rows["row"], strict=True)
    ]


def frozen_features(
    sample: Sample,
    positions: NDArray[np.intp] | None = None,
    *,
    backbone: Backbone = "resnet18",
    weights: str | None = None,
    progress: Progress = silent,
) -> NDArray[np.float32]:
    """(images, features) for all images or those at `positions`. If all are cached, torch is not loaded."""
    require_images(sample)
    positions = np.arange(len(sample)) if positions is None else positions
    keys = content_keys(sample, positions)
    path = cache_folder() / "features" / f"{weights_id(backbone, weights)}.{FORMAT}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)

    @cache
    def extractor() -> Callable[[NDArray[np.uint8]], NDArray[np.float32]]:
        from cohortlens.models.classifier import extract_features, pretrained

        return partial(extract_features, pretrained(backbone, weights))

    position_of = dict(zip(keys, positions.tolist(), strict=True))
    with closing(sqlite3.connect(path, timeout=60)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS features (key TEXT PRIMARY KEY, vector BLOB)")
        found = _look_up(store, list(position_of))
        missing = [key for key in position_of if key not in found]
        for done, chunk in _chunks(missing):
            progress("Extracting image features", done, len(missing))
            # Jobs that want the same images take turns, and each finds what the other has just stored.
            with FileLock(cache_folder() / "locks" / f"features-{zlib.crc32(chunk[0].encode()) % 256}"):
                found |= _look_up(store, chunk)
                if wanted := [key for key in chunk if key not in found]:
                    vectors = extractor()(network_inputs(sample, [position_of[key] for key in wanted]))
                    new = {key: vector.tobytes() for key, vector in zip(wanted, vectors, strict=True)}
                    with store:
                        store.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", new.items())
                    found |= new
    return np.stack([np.frombuffer(found[key], np.float32) for key in keys])


def _chunks(keys: list[str]) -> Iterator[tuple[int, list[str]]]:
    return ((start, keys[start : start + _CHUNK]) for start in range(0, len(keys), _CHUNK))


def _look_up(store: sqlite3.Connection, keys: list[str]) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    for _, chunk in _chunks(keys):
        marks = ",".join("?" * len(chunk))
        found.update(store.execute(f"SELECT key, vector FROM features WHERE key IN ({marks})", chunk))
    return found
