"""Every view of the x-ray tests, probes and findings can be drawn, whatever the cohort."""

import numpy as np
import pandas as pd
import pytest

from cohortlens.errors import NotEstimable
from cohortlens_app.catalogue import codec
from cohortlens_app.catalogue.index import find_analysis
from cohortlens_app.catalogue.study import Study
from cohortlens_app.cli import main

NAMES = ("manova", "contrasts", "split-half", "correlation", "confounding", "probe", "findings", "duplicates")
MARKUP = '<a href="http://example.org">x</a>'
QUICK = {"model": ["cart"], "permutations": ["99"], "repeats": ["1"], "all_images": ["yes"]}


@pytest.fixture
def cohort(make_cohort):
    def make(name, sizes):
        rng, size = np.random.default_rng(len(name)), sum(sizes)
        groups = np.repeat([MARKUP, "b", "c"][: len(sizes)], sizes)
        counts = rng.poisson(200 + 30 * np.outer(groups == "b", np.arange(256) < 60))
        counts[:, 240:] = 0
        make_cohort(
            name,
            counts=counts,
            patient=[f"secret-{index}" for index in range(size)],
            digest=[f"{name}{max(index, 1)}" for index in range(size)],
            group=groups,
            view=rng.choice(["AP", "PA", None], size),
            disease=rng.integers(2, size=size),
            split=rng.choice(["train", "test"], size),
        )

    return make


@pytest.mark.parametrize(
    ("cohorts", "at_least"),
    [
        ({"one": [12]}, 5),
        ({"tiny": [3, 2, 1]}, 8),
        ({"thirty": [15, 15]}, 12),
        ({"x": [30, 30, 3], "yy": [20]}, 12),
    ],
)
def test_views_are_drawn_or_explained_and_keep_text_as_text(cohort, cohorts, at_least):
    for name, sizes in cohorts.items():
        cohort(name, sizes)
    drawn = 0
    for name in NAMES:
        study = Study.from_query(find_analysis(name), {"cohort": list(cohorts), "by": ["group"], **QUICK})
        try:
            result = codec.loads(codec.dumps(study.result()))
        except NotEstimable:
            continue
        assert study.analysis.methods(result, study.sample, study.options).endswith(".")
        for view in study.analysis.views:
            try:
                drawing = study.draw(view, result)
            except NotEstimable:
                continue
            drawn += 1
            assert "nan" not in drawing.sentence and "secret" not in drawing.data.to_csv()
            assert drawing.figure is None or "<a " not in str(drawing.figure.to_plotly_json())
            if drawing.opens:
                assert len(drawing.opens(0, 0).positions)
    assert drawn >= at_least


@pytest.mark.parametrize(
    ("words", "columns"),
    [
        ("manova --adjust view", ["n_patients", "bins", "pillai", "f", "df_num", "df_den", "p_f", "p"]),
        ("probe --model cart --target b --gray-range 1..59", ["model", "auroc", "auroc_low", "auroc_high"]),
        ("duplicates", ["image_a", "image_b"]),
        ("findings --label disease", ["rank", "topic", "finding"]),
    ],
)
def test_analyze_writes_the_promised_columns(cohort, tmp_path, words, columns):
    cohort("x", [20, 20])
    name, *options = words.split()
    assert main(["analyze", name, "x", "--by", "group", "--out", str(tmp_path), *options]) == 0
    assert pd.read_csv(tmp_path / f"{name}.csv").loc[0, columns].notna().all()
