"""The findings say what is there, and keep quiet about what is not."""

import numpy as np
import pandas as pd
import pytest

from cohortlens.audit.findings import pixels
from cohortlens.audit.findings.scan import findings
from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection

PIXEL_TOPICS = {"visible", "acquisition", "explained", "disease", "shortcut"}


def scan(*names, **options):
    return findings(select(Selection(names)), **options).findings


def topics(found):
    return {(finding.topic, finding.attribute) for finding in found}


def histograms(bump):
    expected = np.full((len(bump), 256), 200.0)
    expected[:, 100:120] *= 1 + np.asarray(bump, float)[:, None]
    return np.random.default_rng(0).poisson(expected)


def test_real_attributes_are_found_and_shuffled_ones_are_not(
    real_cohorts, make_cohort, data_folder, monkeypatch
):
    real_cohorts("nih-histograms")
    real = select(Selection(("nih-histograms",)))
    first = real.first_of_each_patient()
    columns, counts = real.rows.loc[first, ["sex", "age", "view", "Effusion"]], real.counts(first)
    monkeypatch.setenv("COHORTLENS_DATA", str(data_folder))
    make_cohort("real", counts=counts, **columns)
    assert {("visible", "sex"), ("acquisition", "view")} <= topics(scan("real"))
    for seed in range(5):
        make_cohort("shuffled", counts=counts, **columns.sample(frac=1, random_state=seed))
        assert not {finding.topic for finding in scan("shuffled")} & PIXEL_TOPICS


def test_too_few_patients_is_not_reported_as_no_difference(make_cohort):
    make_cohort("x", race=np.repeat(["a", "b"], [95, 5]), sex=np.resize(["female", "male"], 100))
    assert topics(scan("x")) == {("thin", "race"), ("too few", "race"), ("not detected", "sex")}


def test_a_site_that_settles_the_label_is_a_shortcut_and_a_grade_is_not(make_cohort):
    grade = np.resize([0, 0, 1, 2], 120)
    site = np.where(grade > 0, "clinic", "screening")
    make_cohort("x", counts=histograms(0.2 * (grade > 0)), grade=grade, site=site, disease=1 * (grade > 0))
    found = scan("x")
    assert [finding.attribute for finding in found if finding.topic == "shortcut"] == ["site"]
    assert "cannot be separated from site" in next(f.text for f in found if f.attribute == "disease")


def test_a_small_group_survives_the_sampling_of_large_ones(make_cohort, monkeypatch):
    monkeypatch.setattr(pixels, "MOST_PER_GROUP", 60)
    groups = np.repeat(["many", "few"], [600, 35])
    make_cohort("x", counts=histograms(0.1 * (groups == "few")), race=groups)
    result = findings(select(Selection(("x",))))
    assert result.attributes.loc[0, ["n_patients", "visible"]].tolist() == [95, True]


def test_absent_groups_are_named_unless_a_filter_removed_them(make_cohort):
    make_cohort("x", race=np.resize(["a", "b"], 80), sex=["female"] * 80)
    make_cohort("y", race=["a"] * 40, sex=["female"] * 40)
    texts = " ".join(finding.text for finding in scan("x", "y"))
    assert "y has no usable image of race b" in texts and "x has no usable image of sex male" in texts
    filtered = findings(select(Selection(("x",), where=("race=a",)))).findings
    assert not any("race b" in finding.text for finding in filtered)


def test_pigment_gradient_thin_quintiles_and_an_uneven_quality_gate(make_cohort):
    rng, level = np.random.default_rng(0), np.repeat([0, 1, 2], 60)
    pigment = 6 * level + rng.normal(0, 2, 180)
    hazy = (level == 2) & (rng.random(180) < 0.35)
    colours = {"lab_l": 55 - pigment, "lab_a": 35 - pigment, "lab_b": 45 - pigment + rng.normal(size=180)}
    measurements = pd.DataFrame(colours | {"vessel_visibility": np.where(hazy, 0.01, 2.0)})
    make_cohort(
        "x", "fundus", measurements=measurements, group=np.array(["Group A", "Group B", "Group C"])[level]
    )
    found = {finding.topic: finding.text for finding in scan("x")}
    assert "lowest for patients in Group A and highest for those in Group C" in found["visible"]
    assert "0 of 60 patients in Group B have an eye in Q1 or Q5" in found["pigment range"]
    assert f"{hazy.sum() / 60:.0%} of patients in Group C and 0% of the rest" in found["quality gate"]


@pytest.mark.parametrize(
    "columns", [{"patient": ["a"]}, {"patient": ["a", "b", "c"]}, {"sex": ["female", "male"]}]
)
def test_a_cohort_with_next_to_nothing_gives_no_pixel_findings(make_cohort, columns):
    make_cohort("x", **columns)
    assert not {finding.topic for finding in scan("x")} & (PIXEL_TOPICS | {"not detected"})


def test_the_bands_of_the_compared_attribute_do_not_cut_the_others(make_cohort, monkeypatch):
    monkeypatch.setattr(pixels, "MOST_PER_GROUP", 30)
    dose = np.linspace(0, 1, 120)
    make_cohort("x", counts=histograms(dose), dose=dose, age=np.resize(np.arange(20, 80), 120))
    table = findings(select(Selection(("x",), by="age", bands=(50.0,)))).attributes
    assert table.set_index("attribute").loc["dose", "visible"]
