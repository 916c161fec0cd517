import io
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cohortlens.errors import InputError
from cohortlens_app.catalogue.index import find_analysis
from cohortlens_app.cli import main
from cohortlens_app.web import access
from cohortlens_app.web.app import create_app
from cohortlens_app.web.tables import store_table, tables_folder, with_table_paths


@pytest.fixture(scope="module")
def server():
    return create_app().server


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "[::1]:8050"}, 200),
        ({"Origin": "http://localhost"}, 200),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
    ],
)
def test_other_sites_are_refused(server, headers, status):
    assert server.test_client().get("/_dash-layout", headers=headers).status_code == status


def test_without_a_password_another_machine_is_refused_whatever_host_it_names(server):
    assert server.test_client().get("/", environ_base={"REMOTE_ADDR": "192.0.2.1"}).status_code == 403


def test_the_password_guards_every_route(server, monkeypatch):
    monkeypatch.setenv("COHORTLENS_PASSWORD", "pässword")
    client = server.test_client()
    for rule in server.url_map.iter_rules():
        for method in rule.methods:
            path = re.sub(r"<[^>]+>", "1", rule.rule)
            assert client.open(path, method=method, auth=("me", "wrong")).status_code == 401, rule
    assert client.get("/").status_code == 401
    assert client.get("/", auth=("me", "pässword"), headers={"Host": "lens.example"}).status_code == 200


def test_serving_to_other_machines_needs_a_password(capsys):
    assert main(["serve", "--host", "0.0.0.0"]) == 1
    assert "COHORTLENS_PASSWORD" in capsys.readouterr().err


def test_a_shared_server_imports_only_within_its_roots(tmp_path, monkeypatch):
    root = tmp_path / "share"
    root.mkdir()
    (root / "link").symlink_to(tmp_path)
    monkeypatch.setenv("COHORTLENS_PASSWORD", "x")
    assert not access.current().allows(root)
    monkeypatch.setenv("COHORTLENS_IMPORT_ROOTS", str(root))
    assert access.importable(root / "study") == root / "study"
    for outside in (root / "..", root / "link", tmp_path / "share-2"):
        with pytest.raises(InputError, match="only within"):
            access.importable(outside)


def test_a_url_can_name_uploaded_tables_only(tmp_path):
    (tmp_path / "secret.csv").touch()
    assert [store_table("../a b.csv", io.BytesIO(content)) for content in (b"1", b"2", b"1")] == [
        "a_b.csv",
        "a_b-2.csv",
        "a_b.csv",
    ]
    query = with_table_paths(
        find_analysis("audit"), {"predictions": [str(tmp_path / "secret.csv"), "../../secret.csv"]}
    )
    assert {Path(path).parent for path in query["predictions"]} == {tables_folder()}


def test_the_web_process_stays_light_and_starts_nothing(data_folder):
    script = (
        "import sys, app; from cohortlens_app.catalogue.index import analyses; analyses();"
        "print([name for name in ('torch', 'umap', 'sklearn', 'statsmodels') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
    assert not data_folder.exists()
