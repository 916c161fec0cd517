import numpy as np
from scipy import stats

from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.xray.curves import mean_curves


def test_curves_and_differences_match_scipy(make_cohort):
    counts = np.random.default_rng(1).poisson(100, (1300, 256))
    counts[700:, 100:125] += 30
    make_cohort("a", counts=counts, arm=["x"] * 700 + ["y"] * 600)
    result = mean_curves(select(Selection(("a",), by="arm")))
    percent = 100 * counts[:, 1:] / counts[:, 1:].sum(axis=1, keepdims=True)
    x, y = result.groups

    single = stats.ttest_1samp(percent[:700], 0).confidence_interval()
    np.testing.assert_allclose([x.curve().low, x.curve().high], single, rtol=1e-9)
    welch = stats.ttest_ind(percent[700:], percent[:700], equal_var=False).confidence_interval()
    np.testing.assert_allclose([y.minus(x).low, y.minus(x).high], welch, atol=1e-10)
    assert result.widest_gap() == (100, 124)


def test_further_images_of_a_patient_do_not_narrow_the_band(make_cohort):
    make_cohort("a", patient=["1", "1", "1", "2", "3"], arm=["x", "x", "x", "y", None])
    result = mean_curves(select(Selection(("a",), by="arm")))
    assert [group.n_patients for group in result.groups] == [1, 1]
    assert np.isnan(result.groups[0].curve().low).all()
    assert result.n_missing == 1
