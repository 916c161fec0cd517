"""The demo holds what docs/demo.md says is planted in it."""

import pytest

from cohortlens.audit.findings.scan import findings
from cohortlens.cohorts.demo import chest
from cohortlens.cohorts.demo.build import build_demo
from cohortlens.cohorts.demo.places import FUNDUS, ROP, XRAY, demo_predictions
from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.xray.anova import anova
from cohortlens.xray.confounding import confounding


def test_every_planted_x_ray_effect_is_found_and_no_other(demo):
    assert all(cohort.simulated for cohort in demo)

    top = anova(select(Selection((XRAY,), "group"))).ranges[0]
    assert (top.low, top.high) == pytest.approx(chest.SHIFTED_RANGE, abs=6)
    assert top.significant and top.higher == chest.SHIFTED_GROUP
    site = confounding(select(Selection((XRAY,), "setting")))
    assert (site.verdict, site.covariates) == ("vanishes", ("site",))

    found = findings(select(Selection((XRAY,))), predictions=demo_predictions(demo[0])).findings
    texts = {(finding.topic, finding.attribute): finding.text for finding in found}
    expected = {
        ("leak", None): "4 patients and 6 pairs of copies",
        ("shortcut", "site"): "Site 2",
        ("shortcut", "setting"): "inpatient",
        ("model", "group"): "model_a",
        ("visible", "group"): chest.SHIFTED_GROUP,
        ("duplicates", None): "6 pairs of copies, 3 of them identical. The labels of 2 pairs conflict",
        ("exclusions", "group"): chest.FAILED_GROUP,
        ("acquisition", "site"): "how the images were made",
        ("explained", "setting"): "with site held fixed",
        ("thin", "site"): "Site 3",
        ("disease", "opacity"): "remains",
        ("not detected", "sex"): "sex, age and split",
    }
    assert len(found) == len(expected)
    assert {key: words for key, words in expected.items() if words not in texts.get(key, "")} == {}


def test_the_pigment_gradient_is_found(demo):
    sample = select(Selection((FUNDUS,)))
    assert 0.9 < sample.rows["gradable"].mean() < 1
    texts = {(finding.topic, finding.attribute): finding.text for finding in findings(sample).findings}
    assert "lowest for patients in Group A and highest for those in Group C" in texts["visible", "group"]
    assert {("pigment range", "group"), ("acquisition", "device")} <= set(texts)
    assert ("duplicates", None) not in texts


def test_the_camera_shift_and_the_ridge_are_found(demo):
    found = {(finding.topic, finding.attribute) for finding in findings(select(Selection(ROP))).findings}
    assert {("acquisition", "device"), ("disease", "stage")} <= found and ("duplicates", None) not in found


def test_nothing_is_built_twice(demo):
    stages = []
    assert build_demo(lambda *step: stages.append(step)) == demo and not stages
