"""ANOVA and MANOVA kernels against SciPy, statsmodels and published numbers."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.multivariate.manova import MANOVA
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests

from cohortlens.errors import NotEstimable
from cohortlens.stats.anova import column_tests, max_f_correction
from cohortlens.stats.arrays import Arrays
from cohortlens.stats.association import associate
from cohortlens.stats.correction import holm
from cohortlens.stats.design import make_design, stratify
from cohortlens.stats.difference import group_difference
from cohortlens.stats.linear import contrasts_of, fit_groups
from cohortlens.stats.manova import approximate, pillai_p_value, pillai_test, whitener
from cohortlens.stats.permutation import shuffle_within_strata

seeds = st.integers(0, 2**32 - 1)


def cohort(seed, size=90, groups=3, width=5):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "group": rng.permutation(np.arange(size) % groups),
            "view": pd.Categorical(rng.choice(["AP", "PA"], size)),
            "age": rng.uniform(20, 80, size),
        }
    )
    values = rng.normal(size=(size, width)) @ rng.normal(size=(width, width)) + 1000
    return frame, values + 0.3 * frame[["group"]].to_numpy() + 0.02 * frame[["age"]].to_numpy()


@given(seeds, st.integers(2, 5))
def test_f_agrees_with_scipy(seed, groups):
    frame, values = cohort(seed, groups=groups)
    tests = column_tests(fit_groups(values, make_design(frame["group"])))
    expected = stats.f_oneway(*(values[frame["group"] == code] for code in range(groups)))
    np.testing.assert_allclose(tests.f, expected.statistic, rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(tests.p_f, expected.pvalue, rtol=1e-6)


def test_adjusted_f_effects_and_their_errors_agree_with_statsmodels():
    frame, values = cohort(1)
    fit = fit_groups(values, make_design(frame["group"], frame[["view", "age"]]))
    model = smf.ols("y ~ view + age + C(group)", frame.assign(y=values[:, 2])).fit()
    terms = ["C(group)[T.1]", "C(group)[T.2]"]
    assert column_tests(fit).f[2] == pytest.approx(anova_lm(model, typ=2).loc["C(group)", "F"])
    assert fit.effects[1:, 2] == pytest.approx(model.params[terms].to_numpy())

    robust = model.get_robustcov_results("HC2").t_test("C(group)[T.2] - C(group)[T.1]")
    found = group_difference(values[:, 2], fit.residuals.design, 2, 1)
    assert found.value == pytest.approx(robust.effect.item())
    assert found.high - found.value == pytest.approx(stats.t.ppf(0.975, 29) * robust.sd.item())


@given(seeds, st.integers(2, 5), st.integers(2, 7), st.booleans())
def test_pillai_agrees_with_statsmodels(seed, groups, width, adjusted):
    frame, values = cohort(seed, groups=groups, width=width)
    # The last column adds no rank, as the last PPI value does not.
    closed = np.column_stack([values, -values.sum(axis=1)])
    fit = fit_groups(closed, make_design(frame["group"], frame[["view", "age"]] if adjusted else None))
    found = pillai_test(fit, whitener(fit))

    names = [f"y{index}" for index in range(width)]
    formula = f"{'+'.join(names)} ~ C(group)" + " + view + age" * adjusted
    test = MANOVA.from_formula(formula, frame.assign(**dict(zip(names, values.T, strict=True)))).mv_test()
    expected = test.results["C(group)"]["stat"].loc["Pillai's trace"].astype(float)
    assert [found.pillai, found.df_num, found.df_den, found.f, found.p_f] == pytest.approx(
        list(expected), rel=1e-6
    )


def test_f_approximation_reproduces_table_8_of_burns():
    found = approximate(0.022262, rank=254, df_groups=1, df_error=14_640)
    assert (found.df_num, found.df_den) == (254, 14_387)
    assert (found.f, found.p_f) == pytest.approx((1.289666, 0.001391), rel=1e-3)


def test_bins_equal_summing_the_columns_first():
    frame, values = cohort(2, width=12)
    design = make_design(frame["group"])
    fit, summed = fit_groups(values, design), fit_groups(values.reshape(-1, 4, 3).sum(axis=2), design)
    assert pillai_test(fit, whitener(fit, bins=4)).f == pytest.approx(pillai_test(summed, whitener(summed)).f)


def test_permutation_p_values_approach_the_exact_ones():
    values = np.random.default_rng(3).normal(size=(10, 3)) + 1.5 * (np.arange(10) < 4)[:, None]
    fits = [
        fit_groups(values, make_design(np.isin(np.arange(10), chosen)))
        for chosen in combinations(range(10), 4)
    ]
    largest = np.array([column_tests(fit).f.max() for fit in fits])
    traces = np.array([pillai_test(fit, whitener(fit)).pillai for fit in fits])
    exact = [(largest >= f - 1e-9).mean() for f in column_tests(fits[0]).f]
    assert max_f_correction(fits[0], permutations=19_999).p_adjusted == pytest.approx(exact, abs=0.01)
    found = pillai_p_value(fits[0], whitener(fits[0]), permutations=19_999)
    assert found == pytest.approx((traces >= traces[0] - 1e-9).mean(), rel=0.4)


@given(seeds)
def test_threshold_and_adjusted_p_values_tell_the_same(seed):
    frame, values = cohort(seed, width=20)
    fit = fit_groups(values, make_design(frame["group"]))
    corrected = max_f_correction(fit, permutations=199, seed=seed)
    np.testing.assert_array_equal(corrected.p_adjusted <= 0.05, column_tests(fit).f > corrected.f_threshold)


@given(seeds)
def test_a_permuted_labelling_keeps_its_strata_and_is_fitted_like_a_real_one(seed):
    frame, values = cohort(seed)
    covariates = frame[["view", "age"]]
    design = make_design(frame["group"], covariates)
    dealt = shuffle_within_strata(design, 2, np.random.default_rng(seed))
    assert (dealt[0] != design.groups).any()
    assert pd.crosstab(design.strata, dealt[0]).equals(pd.crosstab(design.strata, design.groups))
    shortcut = contrasts_of(fit_groups(values, design).residuals, dealt)[1]
    refitted = fit_groups(values, make_design(dealt[1], covariates)).contrasts
    np.testing.assert_allclose((shortcut**2).sum(axis=0), (refitted**2).sum(axis=0), rtol=1e-6)


def test_a_setting_that_fills_whole_deciles_is_a_stratum_of_its_own():
    kvp = pd.Series(np.r_[np.linspace(70, 119, 30), np.full(60, 120.0), np.linspace(121, 140, 10)])
    strata = stratify(kvp)
    assert set(strata[kvp == 120]).isdisjoint(strata[kvp != 120])


def test_constant_columns_have_no_statistic_and_change_nothing_else():
    frame, values = cohort(4)
    design = make_design(frame["group"])
    padded = fit_groups(np.column_stack([values, np.zeros(90), np.full(90, 0.1)]), design)
    plain = fit_groups(values, design)
    assert np.isnan(column_tests(padded).f[-2:]).all()
    assert max_f_correction(padded).f_threshold == pytest.approx(max_f_correction(plain).f_threshold)
    assert pillai_test(padded, whitener(padded)).f == pytest.approx(pillai_test(plain, whitener(plain)).f)
    with pytest.raises(NotEstimable, match="same for every patient"):
        fit_groups(np.full((90, 3), 0.1), design)


def test_groups_that_coincide_with_a_covariate_are_refused():
    frame, values = cohort(5)
    with pytest.raises(NotEstimable, match="cannot be separated"):
        fit_groups(values, make_design(frame["group"], frame[["group"]].astype("category")))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_gives_what_numpy_gives(device):
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("There is no CUDA device.")
    frame, values = cohort(6, size=3000)
    design = make_design(frame["group"], frame[["view"]])
    fits = fit_groups(values, design), fit_groups(values, design, arrays=Arrays(torch, device))
    assert column_tests(fits[1]).f == pytest.approx(column_tests(fits[0]).f, rel=1e-7)
    assert max_f_correction(fits[1]).f_threshold == pytest.approx(max_f_correction(fits[0]).f_threshold)


@pytest.mark.parametrize("p", [[0.03], [0.04, 0.01, 0.011, 0.5, 0.04], [1.0, 0.0, 0.7]])
def test_holm_agrees_with_statsmodels_and_skips_tests_that_were_not_run(p):
    found = holm([np.nan, *p])
    assert np.isnan(found[0])
    assert found[1:] == pytest.approx(multipletests(p, method="holm")[1])


def test_association_agrees_with_scipy_on_a_large_table():
    table = np.array([[5200, 4800, 0], [5050, 4950, 0]])
    found = associate(table, permutations=9999)
    assert found.p == pytest.approx(stats.chi2_contingency(table[:, :2], correction=False).pvalue, abs=0.01)
    assert associate(np.array([[900, 100], [100, 900]])).cramers_v == pytest.approx(0.8, abs=0.01)
