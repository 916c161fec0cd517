"""The search for copies: its time on 300,000 images, and with DATA its hits and false pairs on real cohorts.

python benchmarks/duplicates.py [DATA]

The 300,000 thumbnails are made up to be alike, as fundus photographs are. The baseline correlates every
pair; it is timed on a few rows and scaled up.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from cohortlens.audit.duplicates import duplicates
from cohortlens.audit.duplicates_search import find_copies
from cohortlens.cohorts.importer import import_cohort
from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection

IMAGES, PLANTED, BASELINE_ROWS = 300_000, 3000, 500
# Photographs of adult eyes are imported as "rop", which skips the pigment networks: thumbnails are the same.
COHORTS = {
    "xray/nih": "xray",
    "xray/guangzhou": "xray",
    "fundus/odir": "rop",
    "fundus/idrid": "rop",
    "rop/retcam": "rop",
    "rop/neo": "rop",
}
COPIES_EACH = 90
CHANGES = ((1.0, 50), (0.75, 90), (0.5, 75), (0.35, 60), (1.3, 85))
"""Scale and JPEG quality."""


def at_scale(rng: np.random.Generator) -> None:
    x, y = np.meshgrid(*[np.linspace(-1, 1, 32, dtype=np.float32)] * 2)
    field, spread = (8 * (1 - np.hypot(x, y))).clip(0, 1), np.exp(-((x - y) ** 2) * 4)
    thumbnails = np.empty((IMAGES, 32, 32), np.uint8)
    for block in np.array_split(thumbnails, 100):
        fine = rng.standard_normal(block.shape, dtype=np.float32)
        block[:] = (field * (120 + 2 * fine + 0.8 * spread @ fine @ spread)).clip(0, 255)
    noise = rng.normal(0, 0.4, (PLANTED, 32, 32)) * field
    thumbnails[-PLANTED:] = np.rint(thumbnails[:PLANTED] + noise).clip(0, 255)

    start = time.perf_counter()
    found = find_copies(thumbnails, pd.Series(index=range(IMAGES), dtype="str"))
    seconds = time.perf_counter() - start
    flat = thumbnails.reshape(IMAGES, -1).astype(np.float32)
    start = time.perf_counter()
    (flat[:BASELINE_ROWS] @ flat.T).max(axis=1)
    baseline = (time.perf_counter() - start) * IMAGES / BASELINE_ROWS / 2
    hits = int((found.second - found.first == IMAGES - PLANTED).sum())
    print(
        f"{IMAGES:,} images: {seconds:.1f} s; every pair about {baseline:.0f} s; {baseline / seconds:.0f}x; "
        f"{hits:,} of {PLANTED:,} copies found, {len(found.first) - hits} other pairs"
    )


def on_real(source: Path, kind: str, scratch: Path, rng: np.random.Generator) -> None:
    cohort = import_cohort(source, name=source.name, kind=kind)
    copies = scratch / source.name
    copies.mkdir()
    originals = {}
    for index, row in enumerate(
        rng.choice(np.flatnonzero(cohort.rows["status"] == "ok"), COPIES_EACH, replace=False)
    ):
        scale, quality = CHANGES[index % len(CHANGES)]
        with Image.open(cohort.path(row)) as image:
            image.convert("RGB").resize([round(side * scale) for side in image.size]).save(
                copies / f"{index}.jpg", quality=quality
            )
        originals[f"{index}.jpg"] = cohort.rows["image"].iat[row]
    import_cohort(copies, name="copies", kind=kind, replace=True)
    sample = select(Selection((source.name, "copies")))
    pairs = duplicates(sample).pairs
    first, second = (sample.rows["image"].iloc[pairs[f"position_{side}"]].to_numpy() for side in "ab")
    hits = sum(originals.get(copy) == original for original, copy in zip(first, second, strict=True))
    own = pairs.loc[pairs["position_b"] < cohort.manifest.n_images, "match"].value_counts()
    print(
        f"{source.name}: {hits} of {COPIES_EACH} copies found; among its own {cohort.manifest.n_images} "
        f"images, {own.get('identical', 0)} identical and {own.get('near', 0)} near pairs"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    data, rng = parser.parse_args().data, np.random.default_rng(0)
    at_scale(rng)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["COHORTLENS_DATA"] = str(Path(scratch, "data"))
        for folder, kind in COHORTS.items() if data else ():
            on_real(data / folder, kind, Path(scratch), rng)


if __name__ == "__main__":
    main()
