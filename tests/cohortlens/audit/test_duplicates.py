"""Copies are found, and a person's other eye or visit is not taken for one."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cohortlens.audit.duplicates import duplicates
from cohortlens.audit.duplicates_search import find_copies
from cohortlens.audit.findings.scan import findings
from cohortlens.cohorts.importer import import_cohort
from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection


def pairs_of(found):
    return set(zip(found.first.tolist(), found.second.tolist(), strict=True))


@pytest.mark.parametrize(
    ("name", "identical", "near"), [("idrid", 6, 1), ("odir", 0, 0), ("nih", 0, 0), ("neo", 0, 0)]
)
def test_real_cohorts_hold_just_the_known_copies(real_cohorts, name, identical, near):
    real_cohorts(name)
    matches = duplicates(select(Selection((name,)))).pairs["match"]
    assert ((matches == "identical").sum(), (matches == "near").sum()) == (identical, near)


def test_resized_and_recompressed_copies_are_found_in_another_cohort(real_data, tmp_path):
    files = sorted((real_data / "fundus" / "odir").rglob("*.jpg"))[:40]
    for name, changes in {"first": [(1, 95)], "second": [(0.5, 75), (1, 50), (0.7, 60), (1.2, 85)]}.items():
        (tmp_path / name).mkdir()
        for index, file in enumerate(files):
            (scale, quality), image = changes[index % len(changes)], Image.open(file)
            image.resize([round(side * scale) for side in image.size]).save(
                tmp_path / name / file.name, quality=quality
            )
        import_cohort(tmp_path / name, name=name, kind="rop")
    pairs = duplicates(select(Selection(("first", "second")))).pairs
    assert sorted(zip(pairs["position_a"], pairs["position_b"], strict=True)) == [
        (i, i + 40) for i in range(40)
    ]
    assert pairs["across_cohorts"].all()
    shared = [finding for finding in findings(select(Selection(("first",)))).findings if finding.cohort]
    assert [finding.cohort for finding in shared] == ["second"] and "40 images" in shared[0].text


@pytest.mark.parametrize("size", [0, 1, 2, 5])
def test_blank_thumbnails_are_never_copies(size):
    assert (
        pairs_of(find_copies(np.zeros((size, 32, 32), np.uint8), pd.Series([None] * size, dtype="str")))
        == set()
    )


def test_the_hash_misses_nothing_that_comparing_all_pairs_finds():
    rng = np.random.default_rng(0)
    thumbnails = rng.integers(20, 230, (5000, 32, 32), dtype=np.uint8)
    thumbnails[4900:] = thumbnails[:100] * 0.8 + rng.normal(10, 4, (100, 32, 32)).clip(0)
    found = find_copies(thumbnails, pd.Series([None] * 5000, dtype="str"))
    assert pairs_of(found) == {(index, 4900 + index) for index in range(100)}


def test_a_placeholder_filed_thousands_of_times_does_not_give_millions_of_pairs():
    thumbnails = np.tile(np.random.default_rng(0).integers(256, size=(32, 32), dtype=np.uint8), (3000, 1, 1))
    found = find_copies(thumbnails, pd.Series(["same"] * 3000))
    assert (
        len(np.union1d(found.first, found.second)) == 3000
        and len(found.first) < 30_000
        and found.identical.all()
    )


def test_conflicts_and_leaks_across_a_split_that_is_known_by_its_values(make_cohort):
    make_cohort(
        "x",
        patient=["p", "p", "q", "r", "s", "t", "t"],
        digest=["1", "2", "3", "3", "4", "4", "5"],
        part=["train", "test", "train", "train", "train", "test", "test"],
        disease=[0, 0, 1, np.nan, 0, 1, 1],
    )
    result = duplicates(select(Selection(("x",))))
    assert result.split == "part" and result.leaks.to_numpy().tolist() == [[0, 1]]
    columns = ["position_a", "position_b", "same_patient", "across_split", "conflicts"]
    assert result.pairs[columns].to_numpy().tolist() == [
        [4, 5, False, True, "disease"],
        [2, 3, False, False, ""],
    ]
