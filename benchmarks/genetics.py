"""Summarise a gzipped file of ten million variants, beside reading it whole with pandas.

python benchmarks/genetics.py [--variants N]
"""

import argparse
import gzip
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from pyarrow import csv
from scipy.special import ndtr

from cohortlens.genetics.gwas import summarise_gwas


def write_variants(path: Path, count: int) -> None:
    """Write FinnGen's columns, with one peak on each chromosome."""
    rng, size = np.random.default_rng(0), count // 22
    with gzip.open(path, "wb", compresslevel=1) as file:
        for chromosome in range(1, 23):
            z = rng.normal(size=size)
            z[size // 2 : size // 2 + 50] += 8
            numbers = pd.Series(np.arange(size) + chromosome * size).astype("str")
            columns = {
                "#chrom": chromosome,
                "pos": np.arange(size) * 300,
                "ref": "A",
                "alt": "G",
                "rsids": "rs" + numbers,
            }
            columns |= {
                "pval": (2 * ndtr(-np.abs(z))).astype(np.float32),
                "beta": (z / 100).round(5),
                "sebeta": 0.01,
            }
            options = csv.WriteOptions(include_header=chromosome == 1, delimiter="\t", quoting_style="none")
            csv.write_csv(pa.Table.from_pandas(pd.DataFrame(columns)), file, options)


def read_whole(path: Path) -> None:
    pd.read_csv(path, sep="\t")


def cost(job: Callable[[Path], object], path: Path) -> tuple[float, float]:
    """Seconds and peak gigabytes of a job in a process of its own, start-up included."""
    worker = multiprocessing.get_context("spawn").Process(target=job, args=(path,))
    start, peak = time.perf_counter(), 0
    worker.start()
    watched = psutil.Process(worker.pid)
    while worker.is_alive():
        peak = max(peak, watched.memory_info().rss)
        worker.join(0.02)
    if worker.exitcode:
        raise SystemExit(f"{job.__name__} failed")
    return time.perf_counter() - start, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not used: the variants are generated")
    parser.add_argument("--variants", type=int, default=10_000_000)
    count = parser.parse_args().variants
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "variants.tsv.gz")
        write_variants(path, count)
        (seconds, memory), (baseline, whole) = cost(summarise_gwas, path), cost(read_whole, path)
    print(f"{count:,} variants, from file to plots and leads: {seconds:.1f} s, {memory:.2f} GB")
    print(f"pandas.read_csv alone: {baseline:.1f} s, {whole:.2f} GB; {baseline / seconds:.1f}x the time")


if __name__ == "__main__":
    main()
