"""Every analysis of stored measurements, at several sizes, as Python, the page and the command line meet it.

    python benchmarks/catalogue.py [DATA] [--scale 0.01 --scale 1] [--only ANALYSIS]

Scale 1 is 298,827 x-rays and 75,000 eyes. The cohorts are generated, so a data folder is not used. Each
analysis runs in a new process with an empty cache: `compute` is the Python call, `draw` and `MB` are the
slowest and the largest of its cards, and `command` is the whole process, start-up included.
"""

import argparse
import contextlib
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import psutil

SIZES = {"xray": 298_827, "fundus": 75_000}
# These open the image files. `training.py`, `embedding.py` and `duplicates.py` time their parts.
NEED_IMAGES = ("transfer", "embedding", "preprocessing", "duplicates")
OPTIONS = {
    "audit": {"predictions": ["scores.csv"], "label": ["disease"]},
    "phewas": {"diagnoses": ["diagnoses.csv"], "min_cases": ["10"]},
    "probe": {"model": ["boosted"]},
}


def prepare(kind, size):
    import numpy as np
    from generated import save_eyes, save_xrays

    rows, rng = (save_xrays if kind == "xray" else save_eyes)(kind, size).rows, np.random.default_rng(0)
    scores = (0.2 * rows["disease"] + 0.8 * rng.random(size)).round(4)
    rows[["image"]].assign(score=scores).to_csv("scores.csv", index=False)
    if kind == "fundus":
        patients = rows[["patient"]].drop_duplicates()
        diagnoses = {f"D{code}": (rng.random(len(patients)) < 0.1).astype(int) for code in range(50)}
        patients.assign(**diagnoses).to_csv("diagnoses.csv", index=False)


def names(kind):
    from cohortlens_app.catalogue.index import analyses

    return [each.name for each in analyses() if kind in each.kinds and not each.name.startswith(NEED_IMAGES)]


def run(name, kind):
    from plotly.io.json import to_json_plotly

    from cohortlens.errors import NotEstimable
    from cohortlens_app.catalogue.index import find_analysis
    from cohortlens_app.catalogue.study import Study

    study = Study.from_query(find_analysis(name), {"cohort": [kind], **OPTIONS.get(name, {})})
    start = time.perf_counter()
    result = study.result()
    compute, cards = time.perf_counter() - start, []
    for view in study.analysis.views:
        start = time.perf_counter()
        try:
            figure = study.draw(view, result).figure
        except NotEstimable:
            continue
        size = len(to_json_plotly(figure))
        cards.append((time.perf_counter() - start, size / 1e6))
    draw, size = map(max, zip(*cards, strict=True))
    return f"{study.pace:<9}{compute:8.2f}{draw:7.2f}{size:6.2f}"


def apart(function, *arguments):
    """Call a function in a new process. Also returns that process's seconds and peak gigabytes."""
    start, peak = time.perf_counter(), 0
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        worker = psutil.Process(pool.submit(os.getpid).result())
        future = pool.submit(function, *arguments)
        while not future.done():
            peak = max(peak, worker.memory_info().rss)
            time.sleep(0.02)
    return future.result(), time.perf_counter() - start, peak / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?")
    parser.add_argument("--scale", type=float, action="append")
    parser.add_argument("--only", action="append")
    arguments = parser.parse_args()
    for scale in arguments.scale or (0.01, 1):
        for kind, size in SIZES.items():
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                os.environ["COHORTLENS_DATA"] = scratch
                chosen = [name for name in apart(names, kind)[0] if name in (arguments.only or [name])]
                if chosen:
                    apart(prepare, kind, round(scale * size))
                    print(
                        f"{f'{round(scale * size):,} {kind}':<18}pace      compute   draw    MB command    GB"
                    )
                for name in chosen:
                    line, seconds, peak = apart(run, name, kind)
                    print(f"  {name:<16}{line}{seconds:8.1f}{peak:6.2f}", flush=True)


if __name__ == "__main__":
    main()
