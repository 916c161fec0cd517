"""The demo holds what docs/demo.md says is planted in it."""

import shutil

import pytest

from cohortlens.audit.findings.scan import findings
from cohortlens.cohorts.demo import chest, fundus, infant
from cohortlens.cohorts.demo.build import build_demo
from cohortlens.cohorts.demo.places import FUNDUS, IMAGES, ROP, XRAY, demo_folder, demo_predictions
from cohortlens.cohorts.importer import import_cohort
from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.xray.anova import anova
from cohortlens.xray.confounding import confounding


def test_every_planted_x_ray_effect_is_found_and_no_other():
    (cohort,) = build_demo(names=[XRAY])
    assert cohort.simulated

    top = anova(select(Selection((XRAY,), "group"))).ranges[0]
    assert (top.low, top.high) == pytest.approx(chest.SHIFTED_RANGE, abs=6)
    assert top.significant and top.higher == chest.SHIFTED_GROUP
    site = confounding(select(Selection((XRAY,), "setting")))
    assert (site.verdict, site.covariates) == ("vanishes", ("site",))

    found = findings(select(Selection((XRAY,))), predictions=demo_predictions(cohort)).findings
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


def test_the_pigment_gradient_is_measured(monkeypatch):
    monkeypatch.setattr(fundus, "PATIENTS_PER_GROUP", 4)
    monkeypatch.setattr(fundus, "REPEATED_EYES", 2)
    build_demo(names=[FUNDUS])
    rows = select(Selection((FUNDUS,))).rows
    assert rows["gradable"].mean() > 0.8
    assert rows.groupby("group")["rps"].median().is_monotonic_increasing


def test_the_camera_shift_and_shared_images_are_found_and_nothing_is_built_twice(monkeypatch, tmp_path):
    monkeypatch.setattr(infant, "INFANTS", 10)
    built = build_demo(names=ROP)
    found = findings(select(Selection(ROP))).findings
    assert "device" in {finding.attribute for finding in found if finding.topic == "acquisition"}
    assert "duplicates" not in {finding.topic for finding in found}

    stages = []
    assert build_demo(lambda *step: stages.append(step), names=ROP) == built and not stages
    copy = shutil.copytree(demo_folder(ROP[0]) / IMAGES, tmp_path / "copy")
    import_cohort(copy, name="copy", kind="rop", simulated=True)
    shared = [finding for finding in findings(select(Selection(ROP[:1]))).findings if finding.cohort]
    assert [finding.cohort for finding in shared] == ["copy"] and "20 images" in shared[0].text
