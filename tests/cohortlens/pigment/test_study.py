import numpy as np
import pytest
from scipy import stats

from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.errors import InputError, NotEstimable
from cohortlens.pigment.coverage import pigment_coverage
from cohortlens.pigment.density import bandwidth
from cohortlens.pigment.distribution import median_interval, pigment_distribution
from cohortlens.pigment.masking import mask_effects
from cohortlens.pigment.patients import thinned
from cohortlens.pigment.plane import colour_plane
from cohortlens.pigment.rejections import rejection_rates
from cohortlens.pigment.reliability import pigment_reliability
from cohortlens.stats.icc import agreement


def sample(*cohorts, **options):
    return select(Selection(cohorts, **options))


def test_photographs_are_averaged_within_an_eye_first_and_copies_count_once(eyes):
    eyes(
        "a",
        [0, 2, 2, 9, -13],
        patient=list("ppppq"),
        eye=["left", "left", "left", "right", "left"],
        digest=list("12234"),
        site=list("xxxxy"),
    )
    first, second = pigment_distribution(sample("a", by="site")).groups
    assert (first.n_patients, first.n_images, first.median.value) == (1, 3, pytest.approx(5))
    assert second.density is None
    assert "fewer than 5" in second.reason


def test_density_and_median_match_scipy(eyes):
    scores = stats.zscore(np.random.default_rng(0).gamma(3, size=300)) * 8
    eyes("a", scores)
    result = pigment_distribution(sample("a"))
    (group,) = result.groups
    wanted = stats.gaussian_kde(scores, bandwidth(scores) / scores.std(ddof=1))(result.grid)
    np.testing.assert_allclose(group.density, wanted, atol=0.01 * wanted.max())
    assert [group.q1, group.median.value, group.q3] == pytest.approx(np.quantile(scores, [0.25, 0.5, 0.75]))
    for size in (6, 17, 300):
        found = median_interval(scores[:size])
        assert (found.low, found.high) == tuple(stats.quantile_test(scores[:size]).confidence_interval())
    assert np.isnan(median_interval(scores[:5]).low)


@pytest.mark.parametrize(
    ("cameras", "warned"), [(["x", "y"], True), (["x", "x"], False), ([None, None], True)]
)
def test_says_when_cohort_and_camera_cannot_be_told_apart(eyes, cameras, warned):
    for name, camera in zip("ab", cameras, strict=True):
        eyes(name, range(8), device=[camera] * 8)
    notes = pigment_distribution(sample("a", "b")).notes
    assert any("cannot be told apart" in note for note in notes) == warned


def test_infant_cohorts_get_no_score(make_cohort):
    make_cohort("infants", "rop", stage=[0, 1])
    with pytest.raises(InputError, match="adult fundus"):
        pigment_distribution(sample("infants"))


def test_coverage_names_the_missing_range_and_overlap_matches_theory(eyes):
    normal = stats.norm.ppf(np.linspace(0.0005, 0.9995, 1000)) * 10
    eyes("patients", normal)
    eyes("training", normal[:700])
    eyes("shifted", normal + 10)
    result = pigment_coverage(sample("patients", "training", "shifted"), reference="patients")
    training = result.groups[0]
    assert training.lacking == (7, 8, 9)
    assert training.reference_outside.value == pytest.approx(0.3, abs=0.002)
    wilson = stats.binomtest(training.counts[0], 700).proportion_ci(method="wilson")
    assert (training.shares[0].low, training.shares[0].high) == pytest.approx(tuple(wilson))
    area = next(pair.area for pair in result.overlaps if (pair.first, pair.second) == ("patients", "shifted"))
    assert area.low < 2 * stats.norm.cdf(-0.5) < area.high < area.low + 0.1
    with pytest.raises(NotEstimable, match="two groups"):
        pigment_coverage(sample("patients"))


def test_reliability_pairs_eyes_and_repeats_but_not_copies(eyes):
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 8, (20, 1)) + rng.normal(0, 3, (20, 3))
    scores[0, 1] = scores[0, 0]
    eyes(
        "a",
        scores.ravel(),
        patient=np.repeat(np.arange(20), 3).astype(str),
        eye=["left", "left", "right"] * 20,
        digest=["0", *map(str, range(59))],
    )
    between, repeats, with_lightness, *_ = pigment_reliability(sample("a")).comparisons
    wanted = agreement(scores[:, 2], scores[:, :2].mean(axis=1))
    assert (between.n_pairs, repeats.n_pairs) == (20, 19)
    assert between.agreement.icc.value == pytest.approx(wanted.icc.value)
    assert between.agreement.mean_difference.value == pytest.approx(wanted.mean_difference.value)
    assert repeats.agreement.icc.value == pytest.approx(agreement(*scores[1:, :2].T).icc.value)
    # L is a straight function of the score here, so the variant only stretches it.
    assert with_lightness.agreement.sd_difference == pytest.approx(wanted.sd_difference * 1.25**0.5)


def test_reliability_says_what_it_needs(eyes):
    eyes("a", range(10))
    with pytest.raises(NotEstimable, match="patient and eye"):
        pigment_reliability(sample("a"))


def test_rejections_are_placed_by_colour_and_clustered_by_patient(eyes):
    scores = np.repeat(np.arange(50), 2)
    eyes(
        "a",
        scores,
        measures={"vessel_visibility": np.where(scores >= 45, 0.01, 1)},
        patient=scores.astype(str),
    )
    result = rejection_rates(sample("a"))
    assert [len(each.positions) for each in result.quintiles] == [0, 0, 0, 0, 10]
    # Both photographs of a patient share their fate, so there are 50 trials and not 100.
    wilson = stats.binomtest(5, 50).proportion_ci(method="wilson")
    assert (result.overall.share.low, result.overall.share.high) == pytest.approx(tuple(wilson))
    assert result.curves[0, [0, 10]].tolist() == [0, 0.1]


def test_mask_effects_are_changes_in_the_score(eyes):
    scores = np.arange(20.0)
    measures = {"vessel_area": 0.1, "disc_area": 0.02}
    for name, change in [("eroded", -0.5), ("dilated", 0.25)]:
        measures |= {f"{name}_a": 25 - 0.6 * (scores + change), f"{name}_b": 35 - 0.8 * (scores + change)}
    eyes("a", scores, measures=measures)
    overall = mask_effects(sample("a")).overall
    assert [median.value for median in overall.medians] == pytest.approx([10, 2, -0.5, 0.25])
    assert overall.large_change == pytest.approx(0.5)


def test_the_plane_reports_lightness_and_cameras(eyes):
    rng = np.random.default_rng(0)
    scores, lightness = stats.zscore(np.arange(40)), rng.normal(45, 5, 40)
    eyes("a", scores, measures={"lab_l": lightness}, device=["x"] * 20 + ["y"] * 20)
    plane = colour_plane(sample("a"))
    r, wanted = plane.lightness_correlation, stats.pearsonr(scores, lightness)
    assert (r.value, r.low, r.high) == pytest.approx((wanted.statistic, *wanted.confidence_interval()))
    assert [camera.median.value for camera in plane.cameras] == pytest.approx(
        np.median(scores.reshape(2, 20), axis=1)
    )


def test_thinning_keeps_small_groups_whole():
    groups = np.repeat([0, 1], [5000, 30])
    assert np.bincount(groups[thinned(groups, most=200, seed=0)]).tolist() == [170, 30]


def test_the_score_holds_on_odir(real_cohorts):
    real_cohorts("odir")
    everyone = sample("odir")
    assert pigment_reliability(everyone).comparisons[0].agreement.icc.value >= 0.83
    normal = rejection_rates(sample("odir", where=("eye_keywords=normal fundus",)))
    assert normal.overall.share.value <= 0.1
    for result in (normal, rejection_rates(everyone)):
        assert max(each.share.value for each in result.quintiles) <= 0.2
