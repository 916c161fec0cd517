import io
import json
import zipfile

import diskcache
import numpy as np
import pandas as pd
import pytest

from cohortlens.cohorts.describe import Description
from cohortlens.paths import cache_folder
from cohortlens_app.catalogue import cache, codec
from cohortlens_app.catalogue.index import find_analysis
from cohortlens_app.catalogue.study import Study


def test_a_result_reads_back_whole():
    table = pd.DataFrame(
        {"group": pd.Categorical(["b", "a"], ["b", "a"]), "p": [1e-300, np.nan]}, index=[3, 5]
    )
    result, (array, numbers) = codec.loads(
        codec.dumps(
            [Description(table, table, table), (np.eye(2, dtype=np.float32), {"x": (np.inf, None, True)})]
        )
    )
    pd.testing.assert_frame_equal(result.levels, table)
    assert array.dtype == np.float32 and np.array_equal(array, np.eye(2))
    assert numbers == {"x": (np.inf, None, True)}


def test_only_result_types_are_built():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("tree", json.dumps(["dataclass", "pathlib", "Path", ["dict", ["list", []]]]))
    with pytest.raises(TypeError, match="not a result type"):
        codec.loads(buffer.getvalue())


def test_a_pickled_entry_is_a_miss():
    with diskcache.Cache(cache_folder() / "results") as store:
        store.set("key", {"pickled": True})
    assert cache.cached("key") is None
    assert cache.remember("key", lambda: (1, 2)) == cache.remember("key", lambda: (3, 4)) == (1, 2)


def test_the_key_follows_the_selection_and_the_cohort_but_not_the_display(make_cohort):
    def key(**query):
        return Study.from_query(find_analysis("curves"), {"cohort": ["a"], **query}).key

    make_cohort("a", arm=list("xyxy"))
    first = key()
    assert key(by=["arm"], gray=["3..9"]) == first
    assert len({first, key(where=["arm=x"]), key(seed=["1"])}) == 3


def test_a_removed_cohort_takes_its_results_along(make_cohort):
    for name in "ab":
        make_cohort(name, arm=list("xyxy"))
    studies = [
        Study.from_query(find_analysis("curves"), {"cohort": list(names)}) for names in ("a", "ba", "b")
    ]
    for study in studies:
        study.result()
    cache.remove_with_results("a")
    assert [cache.cached(study.key) is None for study in studies] == [True, True, False]
