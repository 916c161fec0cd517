from pathlib import Path

import pytest

from cohortlens.files import write_atomically


@pytest.mark.parametrize(("refusals", "content"), [(2, b"new"), (99, b"old")])
def test_a_file_that_windows_holds_open_is_replaced_later_or_left_whole(
    tmp_path, monkeypatch, refusals, content
):
    (path := tmp_path / "state.json").write_bytes(b"old")
    replace, tries = Path.replace, iter(range(100))

    def held_open(new, old):
        if next(tries) < refusals:
            raise PermissionError
        return replace(new, old)

    monkeypatch.setattr(Path, "replace", held_open)
    if content == b"new":
        write_atomically(path, [b"new"])
    else:
        with pytest.raises(PermissionError):
            write_atomically(path, [b"new"])
    assert path.read_bytes() == content and not list(tmp_path.glob("*.tmp"))
