"""Draw the demo cohorts and import them as any other folder is imported."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial

from filelock import FileLock

from cohortlens.cohorts.demo.chest import write_chests
from cohortlens.cohorts.demo.fundus import write_fundi
from cohortlens.cohorts.demo.infant import CAMERAS, write_infants
from cohortlens.cohorts.demo.places import DEMO_NAMES, FUNDUS, IMAGES, ROP, XRAY, demo_folder
from cohortlens.cohorts.importer import import_cohort
from cohortlens.cohorts.store import Cohort, Kind, find_cohort
from cohortlens.progress import Progress, silent

_RECIPES: dict[str, tuple[Kind, Callable[..., None]]] = {
    XRAY: ("xray", partial(write_chests, seed=1)),
    FUNDUS: ("fundus", partial(write_fundi, seed=2)),
    ROP[0]: ("rop", partial(write_infants, camera=CAMERAS[0], seed=3)),
    ROP[1]: ("rop", partial(write_infants, camera=CAMERAS[1], seed=4)),
}


def build_demo(progress: Progress = silent, *, names: Sequence[str] = DEMO_NAMES) -> list[Cohort]:
    """Build the demo cohorts that do not exist yet, x-rays first, and return them all.

    Each can be used as soon as it is imported. A cohort that already has a demo's name is left alone.
    """
    return [_build(name, progress) for name in names]


def _build(name: str, progress: Progress) -> Cohort:
    def report(stage: str, done: int, total: int) -> None:
        progress(f"{name}: {stage[:1].lower()}{stage[1:]}", done, total)

    kind, write = _RECIPES[name]
    folder = demo_folder(name)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if cohort := find_cohort(name):
            return cohort
        shutil.rmtree(folder, ignore_errors=True)
        (folder / IMAGES).mkdir(parents=True)
        write(folder, progress=report)
        return import_cohort(folder / IMAGES, name=name, kind=kind, simulated=True, progress=report)
