import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_negative_rate, true_negative_rate, true_positive_rate
from scipy.special import expit
from sklearn.metrics import average_precision_score, precision_score, roc_auc_score

from cohortlens.audit.model import audit
from cohortlens.audit.precision import patients_needed
from cohortlens.audit.scores import USED, Scores, read_scores
from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.errors import InputError, NotEstimable
from cohortlens.stats.bootstrap import wilson_interval

SIZE = 900
INDEX = np.arange(SIZE)
ILL = INDEX // 2 % 3 == 0
SITE = np.where(INDEX < 300, "north", "south")
NOISE = np.random.default_rng(0).normal(size=SIZE)
EVEN = expit(2.5 * ILL - 1.2 + NOISE)
FAILING = expit(2.5 * ILL * (SITE == "south") - 1.2 + NOISE)


@pytest.fixture
def run(make_cohort):
    def audited(scores=FAILING, *, columns=None, **options):
        attributes = {"ill": ILL, "site": SITE, "sex": np.where(INDEX // 2 % 2, "male", "female")} | (
            columns or {}
        )
        make_cohort("a", patient=(INDEX // 2).astype(str), **attributes)
        given = Scores("table", {"first": scores, "second": EVEN}, pd.DataFrame({"row": INDEX, "fate": USED}))
        result = audit(select(Selection(("a",), by="site")), given, resamples=300, **options)
        return result, result.table.set_index(["attribute", "group"])

    return audited


def test_point_values_match_fairlearn_on_the_real_predictions(real_cohorts, real_data):
    real_cohorts("odir")
    sample, path = select(Selection(("odir",))), real_data / "tables" / "odir-predictions.csv"
    table = audit(sample, read_scores(sample, path), threshold=0.3).table
    scores = pd.read_csv(path, index_col="image")["score"][
        sample.rows["image"].str.removeprefix("images/")
    ].to_numpy()
    ranking = {"auroc": roc_auc_score, "auprc": average_precision_score}
    calling = {
        "sensitivity": true_positive_rate,
        "specificity": true_negative_rate,
        "ppv": precision_score,
        "underdiagnosis": false_negative_rate,
    }
    for attribute in ("sex", "age", "rps_quintile"):
        groups = sample.groups(attribute).astype("str").fillna("(missing)")
        found = table[table["attribute"] == attribute].set_index("group")
        assert found["n"].sum() == 600
        for metrics, predicted in ((ranking, scores), (calling, (scores >= 0.3).astype(int))):
            frame = MetricFrame(
                metrics=metrics,
                y_true=sample.rows["retinopathy"].astype(int),
                y_pred=predicted,
                sensitive_features=groups,
            )
            np.testing.assert_allclose(found.loc[frame.by_group.index, list(metrics)], frame.by_group)


def test_a_planted_failure_is_found_and_nothing_else(run):
    _, table = run()
    assert table.index[table["auroc_p_adjusted"] < 0.05].tolist() == [("site", "north")]
    north, south = table.loc["site", "north"], table.loc["site", "south"]
    assert north["reference"] == "south"
    assert north["auroc_gap"] == pytest.approx(north["auroc"] - south["auroc"])
    assert run(reference="north")[1].loc["site", "south"]["auroc_gap"] == pytest.approx(-north["auroc_gap"])


def test_attributes_that_do_not_matter_rarely_show_a_gap(make_cohort):
    rng = np.random.default_rng(0)
    columns = {
        f"shuffled {number}": rng.choice(list("abc"), SIZE // 2, p=[0.8, 0.15, 0.05]).repeat(2)
        for number in range(4)
    }
    make_cohort("a", patient=(INDEX // 2).astype(str), ill=ILL, **columns)
    sample, alarms = select(Selection(("a",))), []
    for seed in range(40):
        values = expit(1.5 * ILL - 0.7 + rng.normal(size=SIZE // 2).repeat(2))
        table = audit(
            sample, Scores("table", {"m": values}, pd.DataFrame({"fate": []})), resamples=100, seed=seed
        ).table
        alarms.append(
            (table[["auroc_p_adjusted", "sensitivity_p_adjusted", "specificity_p_adjusted"]] < 0.05).any()
        )
    assert np.mean(alarms) <= 0.08


def test_one_threshold_reaches_the_target_sensitivity_overall(run):
    result, table = run(target_sensitivity=0.9)
    assert table["threshold"].unique().tolist() == [result.threshold]
    assert table.loc["all", "all"]["sensitivity"] == pytest.approx(0.9)
    with pytest.raises(InputError, match="not both"):
        run(target_sensitivity=0.9, threshold=0.5)


def test_logits_get_no_calibration_and_no_threshold_of_one_half(run):
    result, table = run(np.log(EVEN / (1 - EVEN)))
    assert result.target_sensitivity == 0.8
    assert table["calibration"].isna().all()
    assert "do not lie between 0 and 1" in result.notes[0]


def test_two_models_are_compared_in_pairs(run):
    _, table = run(compare="second")
    assert table.loc["site", "north"]["auroc_versus_high"] < -0.2
    assert table.loc["site", "south"][["auroc_versus_low", "auroc_versus_high"]].tolist() == [0, 0]


def test_thin_empty_and_missing_groups_stay_with_their_reason(run):
    ward = np.select([INDEX < 12, INDEX < 40], ["tiny", None], "large")
    _, table = run(columns={"ward": ward}, pair="ward")
    assert table.loc["ward", "tiny"]["reason"] == "too few patients to tell (2 positive, 4 negative)"
    assert np.isnan(table.loc["ward", "tiny"]["auroc_p_adjusted"])
    assert table.loc["ward", "(missing)"]["n"] == 28
    assert table.loc["site × ward", "south, tiny"][["n", "reason"]].tolist() == [0, "no images"]


def test_the_share_of_pixels_in_a_gray_range_is_audited(run):
    counts = np.full((SIZE, 256), 100)
    counts[:, 70:101] += INDEX[:, None]
    _, table = run(columns={"counts": counts}, gray=(70, 100))
    thirds = table.loc["% of pixels at gray 70–100"]
    assert thirds["n"].between(250, 350).all()
    assert thirds["auroc"].iloc[0] < 0.65 < 0.9 < thirds["auroc"].iloc[-1]


def test_uncertain_labels_and_unscored_images_are_counted(run):
    result, _ = run(np.where(INDEX < 5, np.nan, EVEN), columns={"ill": np.where(INDEX >= 893, -1, ILL)})
    assert result.notes == ("Images left out: 5 (no score); 7 (uncertain label).",)
    assert len(result.positions) == SIZE - 12


def test_one_of_several_labels_is_not_guessed(run):
    with pytest.raises(NotEstimable, match=r"Choose the label.*ill, old"):
        run(columns={"old": INDEX % 2})


def test_patients_needed_follows_the_textbook_formula():
    # 1.96² × 0.25 / 0.05² = 385 positives, and here one patient in four is positive.
    assert patients_needed("sensitivity", wilson_interval(0.5, 20), 80, margin=0.05) == pytest.approx(
        4 * 384.15, abs=1
    )
    assert patients_needed("sensitivity", wilson_interval(0.5, 2000), 8000, margin=0.05) == 8000
    assert patients_needed("sensitivity", wilson_interval(1.0, 3), 12, margin=0.05) > 1000
