import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import calibration
from sklearn import metrics as reference

from cohortlens.stats import metrics


@st.composite
def scored(draw):
    """Labels of both classes with scores that may be heavily tied."""
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    labels = np.r_[True, False, rng.random(draw(st.integers(0, 60))) < draw(st.floats(0.05, 0.95))]
    return labels, (0.7 * rng.random(len(labels)) + 0.3 * labels).round(draw(st.integers(0, 4)))


@given(scored(), st.sampled_from([0.0, 0.3, 0.5, 1.0]))
def test_weighted_metrics_match_scikit_learn(data, threshold):
    labels, scores = data
    weights = np.r_[1, 2, np.random.default_rng(0).integers(0, 4, len(labels) - 2)].astype(np.uint8)
    called, weighted = scores >= threshold, {"sample_weight": weights.astype(float)}
    expected = {
        "auroc": reference.roc_auc_score(labels, scores, **weighted),
        "auprc": reference.average_precision_score(labels, scores, **weighted),
        "sensitivity": reference.recall_score(labels, called, **weighted),
        "specificity": reference.recall_score(~labels, ~called, **weighted),
        "ppv": reference.precision_score(labels, called, zero_division=np.nan, **weighted),
        "underdiagnosis": 1 - reference.recall_score(labels, called, **weighted),
        "calibration": np.average(scores - labels, weights=weights),
        "brier": reference.brier_score_loss(labels, scores, **weighted),
        "prevalence": np.average(labels, weights=weights),
    }
    found = metrics.weighted_metrics(labels, scores, weights[None], threshold=threshold)
    assert {name: row[0] for name, row in found.items()} == pytest.approx(expected, nan_ok=True)


@given(scored())
def test_curves_and_counts_match_scikit_learn(data):
    labels, scores = data
    roc, recall = metrics.roc_curve(labels, scores), metrics.precision_recall_curve(labels, scores)
    np.testing.assert_allclose(
        [roc.x, roc.y], reference.roc_curve(labels, scores, drop_intermediate=False)[:2]
    )
    np.testing.assert_allclose(
        [recall.y[::-1], recall.x[::-1]], reference.precision_recall_curve(labels, scores)[:2]
    )
    counts = metrics.confusion(labels, scores)
    assert [counts.tn, counts.fp, counts.fn, counts.tp] == list(
        reference.confusion_matrix(labels, scores >= 0.5).flat
    )


def test_calibration_curve_matches_scikit_learn():
    rng = np.random.default_rng(0)
    scores = rng.random(503)
    labels = rng.random(503) < scores
    curve = metrics.calibration_curve(labels, scores)
    expected = calibration.calibration_curve(labels, scores, n_bins=10, strategy="quantile")
    np.testing.assert_allclose([curve.y, curve.x], expected)


@given(scored(), st.floats(0.01, 1))
def test_threshold_is_the_highest_that_reaches_the_target(data, target):
    labels, scores = data
    threshold = metrics.threshold_for_sensitivity(labels, scores, target)
    assert (scores[labels] >= threshold).mean() >= target > (scores[labels] > threshold).mean()


def test_one_class_leaves_only_its_own_metrics_defined():
    found = metrics.point_metrics([1, 1], [0.2, 0.9])
    assert found["sensitivity"] == 0.5
    assert np.isnan([found["auroc"], found["auprc"], found["specificity"]]).all()
    assert np.isnan(list(metrics.point_metrics([], []).values())).all()
