"""Importing images and a table of histograms, each beside its baselines.

    python benchmarks/importing.py [DATA] [--images 150] [--rows 298827] [--only JOB]

The images are made from a real chest radiograph (pydicom-data's RG1) with seeded noise, so no data folder is
needed; one that is given is not used. An import is timed whole: listing, journal, joins and saving.
Each time is the median of three runs, taken in turn with its baseline's.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from timeit import timeit

import cv2
import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pydicom
from PIL import Image
from pydicom.data import get_testdata_file

from cohortlens.cohorts.importer import import_cohort

BASELINE_FILES = 12
# Width, height, extension, and how many times as many files as --images.
IMAGE_JOBS = {"dicom": (2544, 3056, "dcm", 1), "jpeg": (2544, 3056, "jpg", 1), "png": (1024, 1024, "png", 2)}


def seconds(*works: Callable[[], object], runs: int = 3) -> np.ndarray:
    return np.median([[timeit(work, number=1) for work in works] for _ in range(runs)], axis=0)


def write_images(folder: Path, job: str, count: int) -> list[Path]:
    width, height, suffix, _ = IMAGE_JOBS[job]
    dataset = pydicom.dcmread(get_testdata_file("RG1_UNCR.dcm"))
    chest = cv2.resize(dataset.pixel_array, (width, height), interpolation=cv2.INTER_AREA)
    chest = (1 - chest / chest.max()) * 3900
    rng = np.random.default_rng(0)
    folder.mkdir()
    paths = [folder / f"{index:04}.{suffix}" for index in range(count)]
    for path in paths[:4]:
        pixels = (chest + rng.normal(0, 12, chest.shape)).clip(0, 4095).astype(np.uint16)
        if job == "dicom":
            dataset.set_pixel_data(pixels, "MONOCHROME2", 12)
            dataset.save_as(path)
        else:
            Image.fromarray((pixels >> 4).astype(np.uint8)).save(path, quality=95)
    for index, path in enumerate(paths[4:]):
        path.hardlink_to(paths[index % 4])
    return paths


def decode(path: Path) -> np.ndarray:
    return pydicom.dcmread(path).pixel_array if path.suffix == ".dcm" else np.asarray(Image.open(path))


def as_in_the_paper(paths: list[Path]) -> pd.DataFrame:
    """One file at a time: to floats, to 8 bits, `np.unique`, then cell by cell into a data frame."""
    table = pd.DataFrame(0, index=range(len(paths)), columns=range(256))
    for row, path in enumerate(paths):
        pixels = decode(path).astype(float)
        if path.suffix == ".dcm":
            pixels = np.maximum(pixels, 0) / pixels.max() * 255
        for gray, count in zip(*np.unique(pixels.astype(np.uint8), return_counts=True), strict=True):
            table.loc[row, gray] = count
    return table


def time_images(scratch: Path, job: str, count: int) -> None:
    paths = write_images(scratch / job, job, count * IMAGE_JOBS[job][3])
    import_cohort(paths[0], name=f"warm {job}", kind="xray")
    expected, imported = [], []
    with ThreadPoolExecutor(joblib.cpu_count()) as pool:
        paper, decoding, ours = seconds(
            lambda: expected.append(as_in_the_paper(paths[:BASELINE_FILES])),
            lambda: list(pool.map(lambda path: decode(path).shape, paths)),
            lambda: imported.append(import_cohort(scratch / job, name=f"{job} {len(imported)}", kind="xray")),
        )
    assert np.array_equal(imported[0].counts[:BASELINE_FILES], expected[0])
    each, baseline = ours / len(paths), paper / len(expected[0])
    print(
        f"Import {job}: {1000 * each:.1f} ms a file; the paper's way {1000 * baseline:.0f} ms: "
        f"{baseline / each:.1f}x. It takes {ours / decoding:.2f}x as long as only decoding on all cores."
    )


def write_histograms(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    patients = np.arange(rows) // 4
    columns = {
        "File": [f"files/p{patient:08}/{row:012x}.jpg" for row, patient in enumerate(patients.tolist())],
        "subject_id": patients,
        "race": rng.choice(["WHITE", "BLACK/AFRICAN AMERICAN", "ASIAN", "HISPANIC/LATINO"], rows)[patients],
        "sex": rng.choice(["F", "M"], rows)[patients],
        "age": rng.integers(18, 90, rows),
    }
    columns |= {str(gray): rng.integers(0, 20_000, rows, dtype=np.uint32) for gray in range(256)}
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def time_histograms(scratch: Path, rows: int) -> None:
    write_histograms(path := scratch / "histograms.csv", rows)
    names = iter("ABC")
    ours, baseline = seconds(
        lambda: import_cohort(path, name=next(names), kind="xray"), lambda: pd.read_csv(path)
    )
    print(
        f"Import {rows:,} histograms: {ours:.1f} s; pandas.read_csv alone {baseline:.1f} s: "
        f"{baseline / ours:.2f}x."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?")
    parser.add_argument("--images", type=int, default=150)
    parser.add_argument("--rows", type=int, default=298_827)
    parser.add_argument("--only", choices=[*IMAGE_JOBS, "histograms"], action="append")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COHORTLENS_DATA"] = str(Path(scratch) / "data")
        for job in arguments.only or [*IMAGE_JOBS, "histograms"]:
            if job == "histograms":
                time_histograms(Path(scratch), arguments.rows)
            else:
                time_images(Path(scratch), job, arguments.images)


if __name__ == "__main__":
    main()
