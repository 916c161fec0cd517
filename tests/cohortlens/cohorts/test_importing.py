"""Sources, limits, and that nothing is lost whenever an import stops."""

import errno
import json
import shutil
import stat
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

from cohortlens.cohorts.importer import import_cohort
from cohortlens.cohorts.importing import keeping, source, workers
from cohortlens.cohorts.importing.ledger import read_ledger
from cohortlens.cohorts.importing.source import LooseFiles
from cohortlens.cohorts.importing.unfinished import unfinished_imports
from cohortlens.cohorts.store import list_cohorts, open_cohort, remove_cohort, save_cohort
from cohortlens.errors import InputError
from cohortlens.imaging.decode import read_gray

MANY = [f"{index:02}.png" for index in range(40)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def zipped(folder):
    return shutil.make_archive(str(folder), "zip", folder)


@pytest.fixture
def measured(monkeypatch):
    """The files that have been opened for measuring."""
    paths, measure = [], workers.measure_file
    monkeypatch.setattr(
        workers,
        "measure_file",
        lambda path, *more, **options: (paths.append(path), measure(path, *more, **options))[1],
    )
    return paths


@pytest.mark.parametrize(
    ("name", "images", "patients", "attributes"),
    [
        ("nih", 828, 560, {"sex", "age", "view", "Effusion"}),
        ("guangzhou", 400, 389, {"label"}),
        ("nih-histograms", 1648, 1135, {"sex", "age", "view", "source_encoding"}),
        ("retcam", 97, 97, {"device", "stage"}),
        ("neo", 100, 100, {"device", "stage"}),
    ],
)
def test_real_cohorts_import_without_options(real_cohorts, name, images, patients, attributes):
    (cohort,) = real_cohorts(name)
    assert (cohort.manifest.n_images, cohort.manifest.n_patients, cohort.equalised) == (
        images,
        patients,
        False,
    )
    assert attributes <= set(cohort.attributes) and read_ledger(cohort).empty


@pytest.mark.parametrize("pack", [str, zipped])
def test_every_file_is_ok_excluded_or_passed_over(write_files, pack):
    images = ["A.PNG", "a/x.png", "b/x.png", "no_extension", "v1.2.final.jpg", "Röntgen 胸.png"]
    other = ["__MACOSX/._A.PNG", "._x.png", ".DS_Store", "DICOMDIR", "README", "notes.pdf", "~$table.xlsx"]
    folder = write_files(*images, tables=dict.fromkeys([*other, "broken.png"], "text"))
    before = contents(folder)
    cohort = import_cohort(pack(folder), name="c", kind="xray")
    assert dict(zip(cohort.rows["image"], cohort.rows["status"], strict=True)) == dict.fromkeys(
        images, "ok"
    ) | {"broken.png": "excluded"}
    assert read_ledger(cohort)["kind"].value_counts().to_dict() == {
        "Passed over": len(other),
        "Excluded file": 1,
    }
    for row in np.flatnonzero(cohort.usable):
        pixels = read_gray(folder / cohort.rows["image"][row])
        assert np.array_equal(read_gray(cohort.path(row)), pixels)
        assert np.array_equal(cohort.counts[row], np.bincount(pixels.ravel(), minlength=256))
    remove_cohort("c")
    assert contents(folder) == before and not cohort.folder.exists()


def test_zip_entries_cannot_leave_their_cohort(write_files, tmp_path, data_folder):
    image = (write_files("a.png") / "a.png").read_bytes()
    link = zipfile.ZipInfo("link.png")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(tmp_path / "z.zip", "w") as archive:
        for name in (
            "../../../../../out.png",
            str(tmp_path / "absolute.png"),
            "..\\up.png",
            "w\\ok.png",
            "w/ok.png",
        ):
            archive.writestr(name, image)
        archive.writestr(link, str(tmp_path / "source/a.png"))
    before = set(tmp_path.rglob("*"))
    cohort = import_cohort(tmp_path / "z.zip", name="../../c", kind="xray")
    assert cohort.rows["image"].tolist() == ["w/ok.png", "w/ok.png (2)"] and len(read_ledger(cohort)) == 4
    assert cohort.folder.parent == data_folder / "cohorts"
    assert all(path.is_relative_to(data_folder) for path in set(tmp_path.rglob("*")) - before)


def test_a_damaged_zip_entry_costs_only_its_image(write_files, tmp_path):
    folder = write_files("a.png", "b.png")
    with zipfile.ZipFile(tmp_path / "z.zip", "w") as archive:
        for name in ("a.png", "b.png"):
            archive.write(folder / name, name)
    (tmp_path / "z.zip").write_bytes((tmp_path / "z.zip").read_bytes().replace(b"IDAT", b"IDAX", 1))
    assert import_cohort(tmp_path / "z.zip", name="c", kind="xray").usable.tolist() == [False, True]


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"MAX_FILES": 1}, "more than 1 files"),
        ({"MAX_UNPACKED_BYTES": 10}, "would unpack"),
        ({"_BOMB_BYTES": 10, "_BOMB_RATIO": 2}, "would unpack"),
    ],
)
def test_a_zip_past_a_limit_is_refused_before_unpacking(write_files, monkeypatch, data_folder, limits, cause):
    archive = zipped(write_files("a.png", tables={"b.png": "0" * 100_000}))
    for name, value in limits.items():
        monkeypatch.setattr(source, name, value)
    with pytest.raises(InputError, match=cause):
        import_cohort(archive, name="c", kind="xray")
    assert not list(data_folder.rglob("*.png")) and not unfinished_imports()


def test_a_zip_larger_than_the_free_space_is_refused(write_files, monkeypatch):
    archive = zipped(write_files("a.png"))
    usage = shutil.disk_usage(".")._replace(free=10)
    monkeypatch.setattr(keeping.shutil, "disk_usage", lambda path: usage)
    with pytest.raises(InputError, match="free"):
        import_cohort(archive, name="c", kind="xray")


def test_links_are_followed_once_and_only_within_the_roots(write_files):
    folder, elsewhere = write_files("a.png"), write_files("b.png", "c.png", folder="elsewhere")
    (folder / "loop").symlink_to(folder)
    (folder / "more").symlink_to(elsewhere)
    (folder / "one.png").symlink_to(elsewhere / "b.png")
    assert import_cohort(folder, name="c", kind="xray").rows["image"].tolist() == [
        "a.png",
        "more/b.png",
        "more/c.png",
        "one.png",
    ]
    assert import_cohort(LooseFiles("", (), folder, [folder]), name="d", kind="xray").rows[
        "image"
    ].tolist() == ["a.png"]


def test_sources_without_anything_usable(write_files, tmp_path):
    (tmp_path / "half.zip").write_bytes(b"PK\x03\x04")
    causes = {
        tmp_path / "nowhere": "no file or folder",
        tmp_path / "half.zip": "not a whole zip",
        write_files(folder="empty", table="image,x\na,1\n"): "holds no DICOM",
        write_files("a.png", colour=True): "None of the 1 images .* a colour image",
    }
    for path, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            import_cohort(path, name="c", kind="xray")
    assert list_cohorts() == [] and unfinished_imports() == []


def test_replacing_needs_an_explicit_yes(write_files):
    first = import_cohort(zipped(write_files("a.png")), name="c", kind="xray")
    other = write_files("b.png", folder="other")
    with pytest.raises(InputError, match="already"):
        import_cohort(other, name=" c ", kind="xray")
    assert open_cohort("c") is first
    second = import_cohort(other, name="c", kind="xray", replace=True)
    assert second.key == first.key and second.fingerprint != first.fingerprint
    assert not list(second.folder.rglob("*.png"))


KILLED_AT = """
import os, sys
from cohortlens.cohorts.importer import import_cohort
from cohortlens.cohorts.importing import journal

journal._COMMIT_SECONDS = 0
def die(stage, done, total):
    if stage == sys.argv[2] and done == 25:
        os.kill(os.getpid(), 9)
import_cohort(sys.argv[1], name="c", kind="xray", progress=die)
"""


@pytest.mark.parametrize(
    ("pack", "stage", "left"), [(str, "Measuring images", 15), (zipped, "Unpacking", 40)]
)
def test_a_killed_import_lists_nothing_and_resumes(write_files, tmp_path, measured, pack, stage, left):
    origin = pack(write_files(*MANY))
    whole = import_cohort(origin, name="whole", kind="xray")
    (tmp_path / "script.py").write_text(KILLED_AT)  # Like a user's script, it has no __main__ guard.
    assert subprocess.run([sys.executable, tmp_path / "script.py", origin, stage]).returncode in (9, -9)
    assert list_cohorts() == [whole] and unfinished_imports() == ["c"]
    measured.clear()
    resumed = import_cohort(origin, name="c", kind="xray")
    assert len(measured) == left and not unfinished_imports()
    assert resumed.manifest.parts == whole.manifest.parts


def test_a_file_that_changed_since_a_cancel_is_measured_again(write_files, measured):
    def cancel(stage, done, total):
        if stage == "Saving":
            raise KeyboardInterrupt

    folder = write_files("a.png", "b.png")
    with pytest.raises(KeyboardInterrupt):
        import_cohort(folder, name="c", kind="xray", progress=cancel)
    shutil.copy(write_files("x.jpg", folder="other") / "x.jpg", folder / "b.png")
    measured.clear()
    import_cohort(folder, name="c", kind="xray")
    assert measured == [folder / "b.png"]


def test_a_disk_that_fills_at_any_write_leaves_the_old_cohort_whole(write_files, monkeypatch, measured):
    old = import_cohort(write_files("a.png"), name="c", kind="xray")
    new, allowed = write_files("x.png", "y.png", table="image,k\nx.png,1\n", folder="new"), []

    def sync(descriptor):
        try:
            allowed.pop()
        except IndexError:
            raise OSError(errno.ENOSPC, "No space left on device") from None

    monkeypatch.setattr("cohortlens.files.fsync", sync)
    failures = 0
    while open_cohort("c").fingerprint == old.fingerprint:
        assert all(old.part(role).exists() for role in old.manifest.parts) and failures < 20
        allowed[:] = [True]
        try:
            import_cohort(new, name="c", kind="xray", replace=True)
        except InputError as error:
            assert "No space left" in str(error)
            failures += 1
    assert failures >= 6 and len(measured) == 3 and not list(old.folder.rglob("*.tmp"))


def test_one_writer_at_a_time(write_files, monkeypatch):
    cohort = import_cohort(write_files("a.png"), name="c", kind="xray")
    monkeypatch.setattr("cohortlens.cohorts.storage.places.LOCK_PATIENCE_SECONDS", 0)
    with FileLock(cohort.folder.parent / ".locks" / cohort.key), pytest.raises(InputError, match="elsewhere"):
        remove_cohort("c")
    assert open_cohort("c") is cohort


def test_saving_sorts_everything_by_image():
    rows = pd.DataFrame({"image": ["b", "a"], "stage": ["Stage 10", "Stage 2"], "none": [None, None]})
    cohort = save_cohort(
        "c", "fundus", rows, measurements=pd.DataFrame({"lab_a": [2.0, 1.0]}), masks=[b"bb", b"a"]
    )
    assert cohort.measurements["lab_a"].tolist() == [1, 2] and [cohort.masks(0), cohort.masks(1)] == [
        b"a",
        b"bb",
    ]
    assert list(cohort.rows["stage"].cat.categories) == ["Stage 2", "Stage 10"]
    assert cohort.rows["none"].dtype == "category"


def test_a_data_folder_can_move_with_its_uploads(write_files, data_folder, tmp_path, monkeypatch):
    import_cohort(zipped(write_files("a.png")), name="c", kind="xray")
    monkeypatch.setenv("COHORTLENS_DATA", str(data_folder.rename(tmp_path / "moved")))
    assert open_cohort("c").path(0).exists()


def test_a_cohort_from_a_later_release_says_so_and_hides_no_other(make_cohort):
    later, other = make_cohort("later", sex=["f"]), make_cohort("other", sex=["f"])
    path = later.folder / "cohort.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    assert list_cohorts() == [other]
    with pytest.raises(InputError, match="newer CohortLens"):
        open_cohort("later")
    assert make_cohort("later", sex=["m"]).folder != later.folder
