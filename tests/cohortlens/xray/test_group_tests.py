"""ANOVA, MANOVA, contrasts and the checks around them, from a selection to a result."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.errors import InputError, NotEstimable
from cohortlens.stats.anova import max_f_correction
from cohortlens.xray.anova import anova
from cohortlens.xray.comparison import compare
from cohortlens.xray.confounding import confounding
from cohortlens.xray.contrasts import contrasts
from cohortlens.xray.correlation import gray_correlation
from cohortlens.xray.manova import ALL_IMAGES, BALANCED, PLAIN, POOLED, manova, run_test
from cohortlens.xray.ppi import percent_per_image
from cohortlens.xray.split_half import split_half


def sample(*names, by="group", **options):
    return select(Selection(names, by, **options))


def histograms(bump, seed=0):
    """Counts with `bump` times more pixels at gray 100-119."""
    expected = np.full((len(bump), 256), 200.0)
    expected[:, 100:120] *= 1 + np.asarray(bump, float)[:, None]
    return np.random.default_rng(seed).poisson(expected)


def test_ppi_leaves_out_value_zero():
    counts = np.zeros((2, 256), np.uint32)
    counts[0, [0, 1, 255]] = 1000, 1, 3
    assert percent_per_image(counts)[0, [0, -1]] == pytest.approx([25, 75])
    assert not percent_per_image(counts)[1].any()


def test_anova_matches_r(real_cohorts, real_data):
    real_cohorts("nih-histograms")
    expected = pd.read_csv(real_data / "reference" / "nih-anova-sex.csv")
    table = anova(sample("nih-histograms", by="sex")).table
    pd.testing.assert_frame_equal(table[list(expected)], expected, rtol=1e-6, atol=0)


def test_manova_matches_every_row_of_r(real_cohorts, real_data):
    real_cohorts("nih-histograms")
    columns = ["n_patients", "pillai", "f", "df_num", "df_den", "p_f"]
    for _, row in pd.read_csv(real_data / "reference" / "nih-manova.csv").fillna("").iterrows():
        found = manova(sample("nih-histograms", by=row["by"].split()[0]), adjust=row["adjust"].split())
        assert list(found.table.loc[0, columns]) == pytest.approx(list(row[columns]), rel=1e-6, abs=0)


@pytest.mark.parametrize("adjust", [(), ("view",)])
def test_a_random_group_of_3_percent_is_rejected_as_often_as_promised(real_cohorts, adjust):
    """A quick version of benchmarks/calibration.py. Adjusted, the group is three-quarters AP."""
    real_cohorts("nih-histograms")
    everyone = sample("nih-histograms", by="sex")
    patients = everyone.subset(everyone.first_of_each_patient())
    is_ap = (patients.values("view") == "AP").to_numpy()
    weights = np.where(is_ap, 0.75 / is_ap.sum(), 0.25 / (~is_ap).sum()) if adjust else None
    rng, rejected = np.random.default_rng(0), []
    for run in range(100):
        codes = np.isin(np.arange(len(patients)), rng.choice(len(patients), 34, replace=False, p=weights))
        groups = pd.Series(pd.Categorical.from_codes(codes.astype(int), ["rest", "few"]))
        comparison = compare(patients, adjust=adjust, groups=groups)
        fit = comparison.fit()
        whole = run_test(comparison, fit=fit, permutations=99, seed=run).p
        rejected.append(
            [whole <= 0.05, max_f_correction(fit, permutations=99, seed=run).p_adjusted.min() <= 0.05]
        )
    # At a true 5%, more than 10 of 100 happens once in a hundred seeds.
    assert np.sum(rejected, axis=0).max() <= 10


def test_the_planted_range_is_found_with_its_size_and_direction(make_cohort):
    groups = np.resize(["a", "b", "c"], 120)
    counts = histograms(0.1 * (groups == "b"))
    make_cohort("x", counts=counts, group=groups)
    top = anova(sample("x")).ranges[0]
    share = percent_per_image(counts)[:, top.low - 1 : top.high].sum(axis=1)
    assert (top.low, top.high) == pytest.approx((100, 119), abs=1)
    assert top.significant and top.higher == "b"
    assert top.difference == pytest.approx(share[groups == "b"].mean() - share[groups == top.lower].mean())

    pairs = contrasts(sample("x")).table.set_index(["group", "versus"])
    assert (pairs["p_adjusted"] <= 0.05).to_dict() == {("b", "a"): True, ("c", "a"): False, ("c", "b"): True}
    row = pairs.loc["c", "b"]
    share = percent_per_image(counts)[:, row["gray_low"] - 1 : row["gray_high"]].sum(axis=1)
    t = stats.ttest_ind(share[groups == "c"], share[groups == "b"]).statistic
    assert row["cohens_d"] == pytest.approx(t * np.sqrt(2 / 40))


def test_only_the_first_image_of_a_patient_counts_unless_all_are_asked_for(make_cohort):
    groups, counts = np.repeat(["a", "b"], 40), histograms(np.r_[np.zeros(40), np.tile([0, 1], 20)])
    make_cohort("x", counts=counts, group=groups, patient=np.repeat(np.arange(40), 2))
    first = percent_per_image(counts[::2])
    assert anova(sample("x")).table["f"].to_numpy() == pytest.approx(
        stats.f_oneway(first[:20], first[20:]).statistic
    )
    table = manova(sample("x"), all_images=True).table.set_index("test")
    assert table["n_images"].to_dict() == {PLAIN: 40, BALANCED: 40, ALL_IMAGES: 80}
    assert (
        np.isnan(table.at[ALL_IMAGES, "p"]) and table.at[ALL_IMAGES, "p_f"] < 0.001 < table.at[PLAIN, "p_f"]
    )


def test_pooled_cohorts_are_tested_apart_too_and_corrected_together(make_cohort):
    groups = np.repeat(["a", "b"], [60, 20])
    make_cohort("x", counts=histograms(0.2 * (groups == "b")), group=groups)
    make_cohort("y", counts=histograms(np.zeros(50), 1), group=["a"] * 50)
    result = manova(sample("x", "y"))
    table = result.table.set_index(["cohort", "test"])
    assert result.table.loc[0, ["cohort", "test", "n_patients", "bins"]].tolist() == [POOLED, PLAIN, 130, 16]
    assert table.loc[("x", BALANCED), "n_patients"] == 40
    assert table.loc[("x", PLAIN), "p_adjusted"] == pytest.approx(4 * table.loc[("x", PLAIN), "p"])
    assert "nothing to compare" in table.loc[("y", PLAIN), "note"]
    assert any("also differ in cohort" in note for note in result.basis.notes)


def test_one_group_is_explained(make_cohort):
    make_cohort("x", group=["a"] * 20)
    for analysis in (anova, manova, contrasts, confounding):
        with pytest.raises(NotEstimable, match=r"Only group a .* nothing to compare"):
            analysis(sample("x"))


def test_a_group_of_three_is_tested_and_whoever_is_left_out_is_counted(make_cohort):
    groups = np.array(["a"] * 24 + ["b"] * 3 + ["c"] + [None] * 2)
    counts = histograms(np.zeros(30))
    make_cohort("x", counts=counts, group=groups)
    result, percent = anova(sample("x")), percent_per_image(counts)
    assert result.table["f"].to_numpy() == pytest.approx(
        stats.f_oneway(percent[:24], percent[24:27]).statistic
    )
    assert [(group.name, group.n_patients, bool(group.reason)) for group in result.basis.groups] == [
        ("a", 24, False),
        ("b", 3, False),
        ("c", 1, True),
    ]
    assert "Left out for lack of a value of group: 2 patients." in result.basis.notes
    main = manova(sample("x")).table.iloc[0]
    assert (main["bins"], main["note"]) == (3, "Too few patients to tell.")
    with pytest.raises(NotEstimable, match="use fewer bins"):
        manova(sample("x"), bins=255)


def test_constant_gray_values_are_blank_and_identical_histograms_are_explained(make_cohort):
    counts = histograms(np.zeros(40))
    counts[:, 200:] = 0
    make_cohort("x", counts=counts, group=np.resize(["a", "b"], 40))
    assert anova(sample("x")).table["p_adjusted"].isna().tolist() == [gray >= 200 for gray in range(1, 256)]
    matrix = gray_correlation(sample("x")).matrix
    assert matrix[:199, :199] == pytest.approx(np.corrcoef(percent_per_image(counts)[:, :199].T))
    assert np.isnan(matrix[199:]).all()
    make_cohort("same", counts=np.full((40, 256), 7), group=np.resize(["a", "b"], 40))
    for analysis in (anova, manova, gray_correlation):
        with pytest.raises(NotEstimable, match="same for every patient"):
            analysis(sample("same"))


def test_random_halves_do_not_differ_although_the_groups_do(make_cohort):
    groups = np.repeat(["a", "b", "c"], [50, 50, 3])
    make_cohort("x", counts=histograms(groups == "b"), group=groups)
    table = split_half(sample("x")).table
    ran = table[table["group"] != "c"]
    assert len(ran) == 10 and ran["pillai"].is_unique and (ran["p_adjusted"] > 0.05).all()
    assert table.loc[table["group"] == "c", "note"].str.contains("need 4 patients").all()


@pytest.fixture
def two_sites(make_cohort):
    """Site changes the pixels, `tied` follows site, `real` changes them too, and `ward` is the site again."""
    rng = np.random.default_rng(1)
    site, real = rng.random((2, 160)) < 0.5
    tied = site ^ (rng.random(160) < 0.2)
    names = {"site": site, "tied": tied, "real": real, "ward": site}
    columns = {name: np.where(values, "b", "a") for name, values in names.items()}
    make_cohort(
        "x",
        counts=histograms(0.1 * site + 0.05 * real),
        kvp=rng.random(160),
        bmi=rng.random(160),
        age=rng.random(160),
        **columns,
    )


@pytest.mark.parametrize(
    ("by", "adjust", "verdict"),
    [
        ("tied", (), "vanishes"),
        ("real", ("site",), "remains"),
        ("ward", (), "inseparable"),
        ("tied", ("site", "kvp", "bmi"), "thin"),
    ],
)
def test_patient_or_machine(two_sites, by, adjust, verdict):
    result = confounding(sample("x", by=by), adjust=adjust, permutations=199)
    raw, adjusted = result.table.iloc[0], result.table.iloc[1]
    assert result.verdict == verdict and raw["p"] <= 0.05
    assert [tie.attribute for tie in result.ties] == ([] if by == "real" else ["site"])
    if verdict == "inseparable":
        assert (
            adjusted[["p", "effect_size", "difference"]].isna().all()
            and "cannot be separated" in adjusted["note"]
        )
    if verdict == "vanishes":
        assert raw["difference_low"] > 0 > adjusted["difference_low"]
        assert result.covariate_auroc.low > 0.6
        assert list(result.table["label"][2:]) == ["site a", "site b"]


def test_a_p_value_that_slips_past_the_level_explains_nothing(real_cohorts):
    real_cohorts("nih")
    result = confounding(sample("nih", by="age"), adjust=["view"])
    raw, adjusted = result.table.iloc[0], result.table.iloc[1]
    assert raw["p"] <= 0.05 < adjusted["p"] and adjusted["difference_low"] > 0
    assert result.verdict == "unclear"


def test_adjusting_for_the_compared_attribute_is_refused(two_sites):
    with pytest.raises(InputError, match="cannot also be adjusted for"):
        manova(sample("x", by="site"), adjust=["Site"])
