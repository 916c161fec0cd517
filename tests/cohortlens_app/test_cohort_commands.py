"""Importing, listing, editing and removing on the command line; and the upload routes."""

import io

import pandas as pd
import pytest
from PIL import Image

from cohortlens.cohorts.importing import uploads
from cohortlens.cohorts.store import list_cohorts, open_cohort
from cohortlens.errors import InputError
from cohortlens_app.cli import main
from cohortlens_app.web.app import create_app
from cohortlens_app.web.pages.cohort_parts import server_path


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "scans"
    folder.mkdir()
    Image.linear_gradient("L").save(folder / "a.png")
    (folder / "=b.png").write_text("broken")
    (folder / "t.csv").write_text("file,Nr,age,=note\na.png,007,50,=1+1\nc.png,008,60,x\n")
    return folder


@pytest.fixture
def run(capsys):
    def command(*words, status=0):
        assert main([str(word) for word in words]) == status
        printed = capsys.readouterr()
        return printed.out + printed.err

    return command


@pytest.fixture(scope="module")
def server():
    return create_app().server


def test_from_import_to_table(run, folder, tmp_path):
    said = run("import", folder, "--name", "c", "--kind", "xray", "--map", "patient=Nr")
    assert (
        "2 images found: 1 ok (1 patient), 1 excluded. 1 more listed" in said
        and "=b.png: Not an image" in said
    )
    run("table", "c", "--out", tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv", dtype={"patient": str})
    assert table["image"].tolist() == ["'=b.png", "a.png", "c.png"]
    assert table["status"].tolist() == ["excluded", "ok", "excluded"]
    assert table.loc[1, ["patient", "age", "'=note", "count_0", "count_255"]].tolist() == [
        "007",
        50,
        "'=1+1",
        256,
        256,
    ]
    assert table.loc[0].filter(like="count_").isna().all()
    assert "Listed but not found" in run("ledger", "c")


def test_a_table_of_one_cohort_imports_as_another(run, folder, tmp_path):
    run("import", folder, "--name", "c", "--kind", "xray", "--map", "patient=Nr")
    run("table", "c", "--out", tmp_path / "out.csv")
    run("import", tmp_path / "out.csv", "--name", "d", "--kind", "xray")
    first, second = open_cohort("c"), open_cohort("d")
    assert (second.counts == first.counts).all() and second.rows["patient"].equals(first.rows["patient"])


def test_editing_and_removing(run, folder, tmp_path):
    run("import", folder, "--name", "c", "--kind", "xray", "--no-table")
    assert "--replace" in run("import", folder, "--name", "c", "--kind", "xray", status=1)
    run("edit", "attach", "c", folder / "t.csv")
    run("edit", "band", "c", "age", "55", "--into", "older")
    run("edit", "relabel", "c", "older", "<55=no", "55+=yes")
    run("edit", "rename", "c", "d")
    run("edit", "relocate", "d", folder.rename(tmp_path / "moved"))
    assert open_cohort("d").rows["older"].tolist()[1:] == ["no", "yes"] and "xray" in run("list")
    run("remove", "d")
    assert list_cohorts() == [] and "no cohort named 'd'" in run("remove", "d", status=1)


def test_an_upload_in_chunks(server):
    client = server.test_client()
    begun = client.post("/uploads", json=[["../../a.png", 4, 1], ["b.png", 2, 1]]).json
    assert client.put(f"/uploads/{begun['id']}/0", data=b"123").json == {"received": 3}
    assert client.put(f"/uploads/{begun['id']}/5", data=b"x").json == {"received": 3}
    assert client.put(f"/uploads/{begun['id']}/3", data=b"456").json == {"received": 6}
    files = uploads.uploaded_files([begun["id"]]).files
    assert [(file.name, file.path.read_bytes()) for file in files] == [("a.png", b"1234"), ("b.png", b"56")]


@pytest.mark.parametrize("listing", [[], {"a": 1}, [["a", -1, 0]], [["a", "1", 0]], [["a", 2**50, 0]]])
def test_an_impossible_upload_is_refused_at_once(server, listing):
    assert server.test_client().post("/uploads", json=listing).status_code == 400
    assert not uploads.waiting_uploads()


def test_unknown_uploads_and_other_sites_are_refused(server):
    client = server.test_client()
    assert client.put("/uploads/../0", data=b"x").status_code == 400
    assert (
        client.post("/uploads", json=[["a", 1, 0]], headers={"Origin": "http://127.0.0.1:1"}).status_code
        == 403
    )


def test_the_ledger_downloads_with_text_kept_as_text(run, folder, server):
    run("import", folder, "--name", 'a"b/../c', "--kind", "xray")
    response = server.test_client().get(f"/cohort/{list_cohorts()[0].key}/ledger.csv")
    assert pd.read_csv(io.BytesIO(response.data))["item"].tolist() == ["'=b.png", "c.png"]
    assert response.headers["Content-Disposition"] == "attachment; filename=ab_.._c-ledger.csv"


def test_a_shared_server_reads_only_within_its_roots(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("COHORTLENS_IMPORT_ROOTS", str(folder))
    assert server_path(f' "{folder}" ') == str(folder)
    with pytest.raises(InputError, match="only within"):
        server_path(str(folder / ".."))


def test_an_export_never_replaces_the_table_that_was_imported(tmp_path, capsys):
    (source := tmp_path / "eyes.csv").write_text(content := "Name,L,a,b\n1.png,40,20,30\n2.png,41,22,35\n")
    assert main(["import", str(source), "--name", "eyes", "--kind", "fundus"]) == 0
    for command in ("table", "ledger"):
        assert main([command, "eyes", "--out", str(source)]) != 0
    assert source.read_text() == content and "not replaced" in capsys.readouterr().err
