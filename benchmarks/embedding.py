"""Laying out the map of images: `python benchmarks/embedding.py [DATA] [--points 100000]`.

The features are generated, so a data folder is not used. `dashboard.py` times the map in a browser.
"""

import argparse
import time

import numpy as np

from cohortlens.models.embedding import embed

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?")
    parser.add_argument("--points", type=int, default=100_000)
    rng, largest = np.random.default_rng(0), parser.parse_args().points
    centres = 6 * np.eye(4, 512, dtype=np.float32)
    for count in (200, largest // 10, largest):
        features = rng.standard_normal((count, 512), np.float32) + centres[rng.integers(4, size=count)]
        start = time.perf_counter()
        embed(features)
        print(f"Layout of {count:,} x 512 features: {time.perf_counter() - start:.1f} s", flush=True)
