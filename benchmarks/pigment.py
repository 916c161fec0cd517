"""Photographs scored a second, from file to score, beside the reference tool's published rate.

python benchmarks/pigment.py [DATA]

DATA holds `segmentation/`, whose photographs are about 1,000 px wide; without it, scikit-image's retina
is turned and tinted. The reference tool is not run: its authors publish 3.2 photographs a second on a GPU.
"""

import argparse
import os
import shutil
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageEnhance
from skimage.data import retina

from cohortlens.cohorts.importer import import_cohort
from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection

REFERENCE_GPU_RATE = 3.2
GENERATED = 150
SETS = ("chase", "fives", "hrf", "idrid")


def gather_photographs(data: Path | None, folder: Path) -> None:
    if data:
        for name in SETS:
            shutil.copytree(data / "segmentation" / name / "images", folder / name)
        return
    folder.mkdir()
    picture = Image.fromarray(retina()).resize((1024, 1024))
    for index in range(GENERATED):
        tinted = ImageEnhance.Color(picture.rotate(index)).enhance(1 - 0.5 * index / GENERATED)
        tinted.save(folder / f"{index}.jpg", quality=92)


def score(folder: Path, name: str) -> tuple[int, float]:
    """Import a folder and score it. Returns the photographs measured and the seconds taken."""
    start = time.perf_counter()
    import_cohort(folder, name=name, kind="fundus")
    rows = select(Selection((name,))).rows
    return int(rows["lab_a"].notna().sum()), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["COHORTLENS_DATA"] = str(Path(scratch, "data"))
        gather_photographs(data, Path(scratch, "photographs"))
        for run in ("with start-up", "once loaded"):
            count, seconds = score(Path(scratch, "photographs"), run)
            rate = count / seconds
            print(
                f"{run}: {count} photographs in {seconds:.1f} s on {os.cpu_count()} cores, {rate:.1f} a "
                f"second; {rate / REFERENCE_GPU_RATE:.1f}x the reference's published GPU rate"
            )


if __name__ == "__main__":
    main()
