import json

import numpy as np
import pandas as pd
import pytest

from cohortlens.errors import NotEstimable
from cohortlens_app.catalogue import codec
from cohortlens_app.catalogue.index import find_analysis
from cohortlens_app.catalogue.study import Study
from cohortlens_app.cli import main

NAMES = ("pigment", "scale", "coverage", "quality", "icc", "masks", "associations")
MARKUP = "<a href='//x'>%{y}</a>"


@pytest.fixture
def clinic(make_cohort):
    def make(name, size, *, measured=True):
        rng = np.random.default_rng(size)
        people = np.arange(size) // 3
        pigment = rng.normal(0, 8, size)[people] + rng.normal(0, 2, size)
        a, b = 25 - 0.6 * pigment + rng.normal(0, 1, size), 35 - 0.8 * pigment
        measures = {"lab_l": 45 - pigment / 2, "lab_a": a, "lab_b": b}
        if measured:
            measures |= {"vessel_area": rng.normal(0.1, 0.01, size), "disc_area": 0.02}
            measures |= {"eroded_a": a + 0.1, "eroded_b": b, "dilated_a": a, "dilated_b": b - 0.1}
            measures["vessel_visibility"] = rng.uniform(0.1, 2, size)
        return make_cohort(
            name,
            "fundus",
            measurements=pd.DataFrame(measures),
            patient=people.astype(str),
            eye=np.resize(["left", "left", "right"], size),
            group=np.where(people == 0, "one person", rng.choice([MARKUP, "All", "2", None], size)[people]),
            age=np.where(rng.random(size) < 0.1, np.nan, rng.normal(55, 12, size))[people],
            device=rng.choice(["x", "y"], size)[people],
        )

    return make


def drawings(query):
    """Every view that can be drawn, after a round trip through the cache's format."""
    for name in NAMES:
        study = Study.from_query(find_analysis(name), query)
        try:
            result = codec.loads(codec.dumps(study.result()))
        except NotEstimable:
            continue
        assert "Rajesh" in study.analysis.methods(result, study.sample, study.options)
        assert "scale" in study.table(result)
        for view in study.analysis.views:
            try:
                yield view.name, study.sample, study.draw(view, result)
            except NotEstimable:
                continue


@pytest.mark.parametrize(
    ("query", "at_least"),
    [
        ({"cohort": ["a"], "by": ["group"]}, 19),
        ({"cohort": ["a", "table"], "by": ["cohort"], "adjust": ["device"], "quintiles": ["age"]}, 19),
        ({"cohort": ["a"], "by": ["age"]}, 17),
        ({"cohort": ["a"], "by": ["rps_quintile"], "strictness": ["0"]}, 17),
        ({"cohort": ["table"], "by": ["eye"]}, 12),
        ({"cohort": ["a"], "by": ["group"], "where": ["group=one person"]}, 8),
    ],
)
def test_every_view_draws_and_every_mark_opens_its_images(clinic, query, at_least):
    clinic("a", 450)
    clinic("table", 90, measured=False)
    drawn = list(drawings(query))
    assert len(drawn) >= at_least
    for name, sample, drawing in drawn:
        assert "nan" not in drawing.sentence.split(), name
        assert not {"image", "patient"} & set(drawing.data), name
        if drawing.figure is None:
            continue
        assert "<a " not in json.dumps(json.loads(drawing.figure.to_json())), name
        for trace, marks in enumerate(drawing.figure.data if drawing.opens else ()):
            for point in {0, len(marks.x) - 1} if len(marks.x) else ():
                if (images := drawing.opens(trace, point)) and len(images.positions):
                    assert max(images.positions) < len(sample), name
                    assert images.caption(int(images.positions[0]))


def test_figures_stay_small_at_75000_eyes(clinic):
    clinic("biobank", 75_000)
    sizes = {
        name: len(drawing.figure.to_json())
        for name, _, drawing in drawings({"cohort": ["biobank"], "by": ["group"]})
        if drawing.figure
    }
    assert len(sizes) == 17
    assert max(sizes.values()) < 300_000


def test_analyze_writes_the_documented_columns(clinic, tmp_path):
    clinic("a", 90)
    for name in ("pigment", "icc"):
        assert (
            main(["analyze", name, "a", "--by", "device", "--strictness", "0", "--out", str(tmp_path)]) == 0
        )
    pigment, icc = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("pigment", "icc"))
    assert pigment["n_patients"].sum() == icc["n_pairs"][0] == 30
    assert (pigment["q1"] < pigment["median"]).all() and (pigment["median"] < pigment["q3"]).all()
    assert icc["comparison"][0] == "left against right eye"
    assert icc["icc_low"][0] < icc["icc"][0] < icc["icc_high"][0]
