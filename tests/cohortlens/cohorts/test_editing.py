"""Changing a cohort after its import."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image

from cohortlens.cohorts import editing
from cohortlens.cohorts.importer import add_images, import_cohort
from cohortlens.cohorts.importing import uploads
from cohortlens.cohorts.importing.preview import preview, survey
from cohortlens.cohorts.overview import attribute_counts, cohort_table, search_rows
from cohortlens.cohorts.relocation import missing_roots, relocate
from cohortlens.cohorts.store import list_cohorts, open_cohort
from cohortlens.cohorts.tables.roles import RoleChoice
from cohortlens.errors import InputError

TABLE = "image,patient,age,site,label\nb.png,1,30,North,1\nc.png,1,40,South,-1\nd.png,2,70,East,0\n"


@pytest.fixture
def folder(write_files):
    return write_files("b.png", "c.png", "d.png", table=TABLE)


@pytest.fixture
def cohort(folder):
    return import_cohort(folder, name="c", kind="xray")


def column(cohort, name):
    return cohort.rows[name].astype(object).where(cohort.rows[name].notna(), None).tolist()


def test_a_table_is_replaced_without_the_images(cohort, folder, tmp_path):
    shutil.rmtree(folder)
    (tmp_path / "table.csv").write_text("image,sex\na.png,F\nd.png,M\n")
    changed = editing.attach_tables("c", [tmp_path / "table.csv"])
    assert changed.attributes == ("sex",) and column(changed, "sex") == ["female", None, None, "male"]
    assert np.array_equal(changed.counts[1:], cohort.counts) and not changed.counts[0].any()
    bare = editing.detach_table("c", "table.csv")
    assert bare.attributes == () and bare.image_fingerprint == cohort.image_fingerprint


def test_a_table_replaces_its_namesake_in_a_subfolder(write_files, tmp_path):
    import_cohort(
        write_files("x/a.png", tables={"x/t.csv": "image,k\na.png,old\nb.png,old\n"}), name="c", kind="xray"
    )
    assert open_cohort("c").attributes == ("k",)
    (tmp_path / "t.csv").write_text("image,k\na.png,new\n")
    assert column(editing.attach_tables("c", [tmp_path / "t.csv"]), "k") == ["new"]


def test_fundus_colours_and_masks_stay_with_their_images(real_data, tmp_path):
    for folder in ("eyes", "eyes/vessels", "more"):
        (tmp_path / folder).mkdir()
    shutil.copy(real_data / "fundus/odir/images/1_left.jpg", tmp_path / "eyes")
    shutil.copy(real_data / "fundus/odir/images/8_left.jpg", tmp_path / "more/0_left.jpg")
    Image.new("L", (512, 512)).save(tmp_path / "eyes/vessels/1_left.png")
    first = import_cohort(tmp_path / "eyes", name="c", kind="fundus", masks=tmp_path / "eyes")
    own_masks = first.masks(0)
    assert first.measurements["vessel_area"].tolist() == [0]
    (tmp_path / "t.csv").write_text("image,k\n1_left.jpg,1\n00.jpg,2\n")
    add_images("c", tmp_path / "more")
    editing.attach_tables("c", [tmp_path / "t.csv"])
    last = relocate("c", (tmp_path / "eyes").rename(tmp_path / "moved"))
    assert last.rows["image"].tolist() == ["00.jpg", "0_left.jpg", "1_left.jpg"] and not missing_roots(last)
    assert last.masks(0) == b"" and last.masks(1) != last.masks(2) == own_masks
    with pytest.raises(InputError, match="Open it again"):
        first.masks(0)
    table = cohort_table(last, strictness=0)
    assert table["rps"].notna().tolist() == [False, True, True]
    assert table["lab_a"][2] == first.measurements["lab_a"][0]


def test_a_second_table_joins_by_patient_and_a_misfit_changes_nothing(cohort, tmp_path):
    (tmp_path / "people.csv").write_text("Nr;sex\n01;F\n02;M\n")
    with pytest.raises(InputError, match="No column"):
        editing.attach_tables("c", [tmp_path / "people.csv"])
    assert open_cohort("c") is cohort
    changed = editing.attach_tables("c", [tmp_path / "people.csv"], roles={"patient": "Nr"})
    assert column(changed, "sex") == ["female", "female", "male"] and column(changed, "patient") == [
        "1",
        "1",
        "2",
    ]


def test_edits_survive_a_new_table_and_can_be_undone(cohort, folder):
    editing.relabel("c", "SITE", {"North": "Coast", "South": "Coast", "East": ""})
    editing.relabel("c", "label", {"-1": None}, into="certain")
    editing.band_attribute("c", "age", [60, 40])
    (folder / "table.csv").write_text(TABLE.replace("30", "65"))
    changed = editing.attach_tables("c", [folder / "table.csv"])
    assert column(changed, "site") == ["Coast", "Coast", None]
    assert column(changed, "certain") == [1, None, 0] and column(changed, "label") == [1, -1, 0]
    assert column(changed, "age_band") == ["60+", "40–59", "60+"]
    assert list(changed.rows["age_band"].cat.categories) == ["<40", "40–59", "60+"]
    for _ in range(3):
        changed = editing.undo_edit("c")
    assert column(changed, "site") == ["North", "South", "East"] and changed.attributes == cohort.attributes


def test_regrouping_race_judges_conflicts_again(write_files):
    table = "patient,race\n1,WHITE\n1,PORTUGUESE\n2,UNKNOWN\n"
    cohort = import_cohort(write_files("1/a.png", "2/a.png", table=table), name="c", kind="xray")
    assert editing.race_grouping(cohort) == {"PORTUGUESE": "PORTUGUESE", "UNKNOWN": None, "WHITE": "White"}
    assert column(cohort, "race") == [None, None]
    assert column(editing.regroup_race("c", {"PORTUGUESE": "White"}), "race") == ["White", None]


def test_a_cohort_saved_from_rows_can_be_edited(make_cohort):
    made = make_cohort("c", patient=["a", "b"], age=[20, 80], group=["x", "y"])
    changed = editing.band_attribute("c", "age", [50])
    assert column(changed, "age_band") == ["<50", "50+"] and column(changed, "group") == ["x", "y"]
    assert column(changed, "age") == [20, 80] and np.array_equal(changed.counts, made.counts)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda: editing.relabel("c", "site", {"West": "x"}), "no value 'West'"),
        (lambda: editing.relabel("c", "site", {"East": "x"}, into="patient"), "taken"),
        (lambda: editing.band_attribute("c", "site", [1]), "not numeric"),
        (lambda: editing.band_attribute("c", "height", [1]), "no attribute"),
        (lambda: editing.undo_edit("c"), "no relabelling"),
        (lambda: editing.rename_cohort("c", " "), "name"),
    ],
)
def test_impossible_edits_say_why(cohort, edit, cause):
    with pytest.raises(InputError, match=cause):
        edit()


def test_a_rename_keeps_the_key_and_frees_the_name(cohort, folder):
    renamed = editing.rename_cohort("c", "<b>d</b>")
    again = import_cohort(folder, name="c", kind="xray")
    assert renamed.key == cohort.key != again.key and len(list_cohorts()) == 2
    with pytest.raises(InputError, match="already"):
        editing.rename_cohort("c", "<b>d</b>")


def test_adding_from_the_same_folder_takes_only_what_is_new(cohort, write_files):
    folder = write_files("a.png", table=TABLE + "a.png,3,20,West,1\n")
    steps = []
    grown = add_images("c", folder, progress=lambda stage, done, total: steps.append(total))
    assert max(steps) == 1 and column(grown, "site") == ["West", "North", "South", "East"]
    assert np.array_equal(grown.counts[1:], cohort.counts)
    assert add_images("c", folder).fingerprint == grown.fingerprint


def test_added_images_with_taken_names_keep_their_own_rows(cohort, folder, write_files):
    later = write_files("b.png", "e.png", table="image,site\nb.png,West\ne.png,West\n", folder="later")
    shutil.copy(folder / "c.png", later)
    grown = add_images("c", later)
    sites = dict(zip(grown.rows["image"], grown.rows["site"], strict=True))
    assert sites == {
        "b.png": "North",
        "c.png": "South",
        "d.png": "East",
        "later/b.png": "West",
        "later/e.png": "West",
    }
    assert grown.path(3) == later / "b.png"
    assert add_images("c", later).rows["image"].tolist() == list(sites)


def test_a_moved_folder_keeps_its_statistics_and_can_be_found_again(cohort, folder, write_files, tmp_path):
    moved = folder.rename(tmp_path / "moved")
    assert missing_roots(cohort) == [folder] and cohort.counts.sum() == 3 * 192
    with pytest.raises(InputError, match="does not hold"):
        relocate("c", write_files("b.png", "c.png", "d.png", folder="namesakes"))
    found = relocate("c", moved)
    assert found.path(0) == moved / "b.png" and found.fingerprint == cohort.fingerprint


def test_the_overview_of_a_cohort(cohort):
    changed = editing.relabel("c", "site", {"South": "North", "East": None})
    site = next(each for each in attribute_counts(changed) if each.name == "site")
    assert site.groups.to_dict("index") == {"North": {"images": 2, "patients": 1}} and site.missing == 1
    assert search_rows(changed.rows, "NORTH c.p")["image"].tolist() == ["c.png"]
    assert np.array_equal(cohort_table(changed).filter(like="count_"), cohort.counts)


def test_a_preview_foretells_the_import_and_writes_nothing(write_files, data_folder):
    folder = write_files(
        "1_left.jpg", "1_right.jpg", table="Datei,Alter\n1_left,50\n9_left,60\n", colour=True
    )
    seen = survey(folder)
    expected = preview(seen, seen.kind, [RoleChoice("age", "Alter")])
    ((attachment, report),) = expected.tables
    assert (seen.kind, len(seen.samples), seen.samples[0][1].shape) == ("fundus", 2, (12, 16, 3))
    assert attachment.roles == {"Datei": "image", "Alter": "age"} and (report.matched_rows, report.rows) == (
        1,
        2,
    )
    assert (expected.images, expected.patients, expected.not_found) == (2, 1, 1)
    assert not data_folder.exists()


def test_an_upload_continues_and_its_names_are_only_labels(folder, data_folder):
    names = {
        "top/../../b.png": "b.png",
        "top/empty.txt": None,
        "top/c.png": "c.png",
        "top/table.csv": "table.csv",
    }
    contents = [(folder / name).read_bytes() if name else b"" for name in names.values()]
    listing, stream = (
        [(name, len(content), 0) for name, content in zip(names, contents, strict=True)],
        b"".join(contents),
    )
    upload = uploads.begin_upload(listing)
    assert uploads.receive(upload, 0, io.BytesIO(stream[:300])) == 300
    with pytest.raises(InputError, match="not complete"):
        uploads.uploaded_files([upload.id])
    again = uploads.begin_upload(listing)
    assert uploads.receive(again, 0, io.BytesIO(b"sent twice")) == again.received() == 300
    assert uploads.receive(again, 300, io.BytesIO(stream[300:] + b"too much")) == len(stream)

    cohort = import_cohort(uploads.uploaded_files([upload.id]), name="c", kind="xray")
    uploads.discard_upload(upload.id)
    assert column(cohort, "site") == ["North", "South", "East"] and not uploads.waiting_uploads()
    assert cohort.path(0).read_bytes() == contents[0] and cohort.path(0).is_relative_to(cohort.folder)
