"""The manual's `sh` and `python` examples run on the demo, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from cohortlens_app.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)
        )
        # The architecture page sketches code that a developer would add.
        if page.stem != "architecture"
    ]


@pytest.mark.parametrize("script", examples("sh"))
def test_commands_run(script, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in script.replace("\\\n", " ").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert (program, main(arguments)) == ("cohortlens", 0), line


@pytest.mark.parametrize("code", examples("python"))
def test_python_examples_run(code, demo, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert bool(capsys.readouterr().out) == ("print(" in code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
