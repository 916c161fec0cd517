"""Frozen backbone features, extracted once for each image content and kept in the cache."""

import sqlite3
from contextlib import closing
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from cohortlens.cohorts.pixels import require_images
from cohortlens.cohorts.sample import Sample
from cohortlens.models.recipe import BACKBONE_TITLES, Backbone
from cohortlens.models.weights import weights_id
from cohortlens.paths import cache_folder
from cohortlens.progress import Progress, silent
from cohortlens.transfer.preprocessing import network_inputs

if TYPE_CHECKING:
    from cohortlens.models.classifier import Classifier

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
    def extractor() -> "Classifier":
        from cohortlens.models.classifier import pretrained

        progress(f"Loading {BACKBONE_TITLES[backbone]}", 0, 1)
        return pretrained(backbone, weights)

    found: dict[str, bytes] = {}
    for start in range(0, len(keys), _CHUNK):
        chunk = dict(
            zip(keys[start : start + _CHUNK], positions[start : start + _CHUNK].tolist(), strict=True)
        )
        # Jobs that want the same images take turns, and each finds what the other has just stored.
        with FileLock(path.with_suffix(".lock")), closing(sqlite3.connect(path)) as store, store:
            store.execute("CREATE TABLE IF NOT EXISTS features (key TEXT PRIMARY KEY, vector BLOB)")
            marks = ",".join("?" * len(chunk))
            found.update(
                store.execute(f"SELECT key, vector FROM features WHERE key IN ({marks})", list(chunk))
            )
            if missing := [key for key in chunk if key not in found]:
                from cohortlens.models.classifier import extract_features

                vectors = extract_features(
                    extractor(), network_inputs(sample, [chunk[key] for key in missing])
                )
                found.update(zip(missing, (vector.tobytes() for vector in vectors), strict=True))
                store.executemany(
                    "INSERT INTO features VALUES (?, ?)", ((key, found[key]) for key in missing)
                )
        progress("Extracting image features", min(start + _CHUNK, len(keys)), len(keys))
    return np.stack([np.frombuffer(found[key], np.float32) for key in keys])
