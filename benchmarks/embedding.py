"""The map of images with 100,000 points: the time to draw it, and the size of what the browser is sent.

The targets are 300 ms and 2 MB. With --layout, UMAP itself is timed too, which takes minutes.
"""

import argparse
import os
import tempfile
import time

import numpy as np
import pandas as pd
from plotly.io.json import to_json_plotly

from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.cohorts.store import save_cohort
from cohortlens.models.embedding import embed
from cohortlens.transfer.embedding import Embedding
from cohortlens.transfer.labels import read_label
from cohortlens_app.catalogue import codec
from cohortlens_app.figures.transfer.embedding import FeatureMap, feature_map


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not used")
    parser.add_argument("--points", type=int, default=100_000)
    parser.add_argument("--layout", action="store_true")
    arguments = parser.parse_args()
    rng, count = np.random.default_rng(0), arguments.points
    site = rng.integers(4, size=count)

    points = (rng.normal(size=(count, 2)) + 3 * site[:, None]).astype(np.float32)
    if arguments.layout:
        features = rng.standard_normal((count, 512), np.float32) + 6 * np.eye(4, 512, dtype=np.float32)[site]
        start = time.perf_counter()
        points, _ = embed(features)
        print(f"Layout of {count:,} x 512 features: {time.perf_counter() - start:.0f} s")

    with tempfile.TemporaryDirectory() as folder:
        os.environ["COHORTLENS_DATA"] = folder
        rows = {
            "image": [f"{index:07}" for index in range(count)],
            "site": pd.Categorical.from_codes(site, list("ABCD")),
            "label": rng.integers(2, size=count).astype(float),
        }
        save_cohort("large", "rop", pd.DataFrame(rows))
        sample = select(Selection(("large",)))
        origin = pd.DataFrame(columns=["group", "auroc"])
        stored = codec.dumps(
            FeatureMap(Embedding(points, "UMAP", "simulated", origin), read_label(sample), None)
        )
        seconds = []
        for colour in (None, "site", "label", None):
            start = time.perf_counter()
            response = to_json_plotly(feature_map(codec.loads(stored), sample, colour, None).figure)
            seconds.append(time.perf_counter() - start)
    print(f"Recolouring {count:,} points: {1000 * np.median(seconds):.0f} ms, {len(response) / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
