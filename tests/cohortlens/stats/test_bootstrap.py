import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binomtest, norm
from sklearn.metrics import roc_auc_score

from cohortlens.stats import bootstrap
from cohortlens.stats.metrics import point_metrics


def repeated_images(rng, patients, shift=1.2):
    """One to five images a patient. A patient effect makes up 64% of the variance of the scores."""
    patient = np.repeat(np.arange(patients), rng.integers(1, 6, patients))
    labels = (rng.random(patients) < 0.35)[patient]
    scores = shift * labels + 0.8 * rng.normal(size=patients)[patient] + 0.6 * rng.normal(size=len(patient))
    return labels, scores, patient


def test_a_draw_is_the_metric_of_the_resampled_patients():
    labels, scores, patient = repeated_images(np.random.default_rng(0), 40)
    resamples = bootstrap.resample_patients(patient, resamples=20)
    rows = np.flatnonzero(patient % 3 > 0)
    draws = bootstrap.bootstrap_metrics(labels, scores, resamples, rows=rows)["auroc"].draws
    assert (resamples.counts.sum(axis=1) == 40).all()
    for counts, draw in zip(resamples.counts, draws, strict=True):
        drawn = np.repeat(rows, counts[patient[rows]])
        assert draw == pytest.approx(roc_auc_score(labels[drawn], scores[drawn]))


def test_intervals_cover_the_truth_with_repeated_images():
    """Two groups of 80 patients, 1,000 times. `pytest -s` shows the coverage."""
    rng = np.random.default_rng(0)
    labels, scores, _ = repeated_images(rng, 300_000)
    truth, covered = point_metrics(labels, expit(scores - 0.5)), []
    assert truth["auroc"] == pytest.approx(norm.cdf(1.2 / np.sqrt(2)), abs=0.002)
    for seed in range(1000):
        labels, scores, patient = repeated_images(rng, 160)
        resamples = bootstrap.resample_patients(patient, seed=seed)
        one, other = (
            bootstrap.bootstrap_metrics(
                labels, expit(scores - 0.5), resamples, rows=np.flatnonzero(patient % 2 == side)
            )
            for side in (0, 1)
        )
        for name, value in truth.items():
            gap = bootstrap.group_gap(one[name], other[name])
            covered += [
                (name, "value", found.low <= value <= found.high)
                for found in (one[name].interval, other[name].interval)
            ]
            covered.append((name, "gap", gap.low <= 0 <= gap.high))
    coverage = pd.DataFrame(covered).pivot_table(2, index=0, columns=1)
    print(coverage)
    assert coverage.stack().between(0.93, 0.97).all(), coverage


def test_a_perfect_small_group_keeps_its_uncertainty():
    labels, patient = np.repeat([True, False], 12), np.arange(24) // 3
    found = bootstrap.bootstrap_metrics(labels, labels, bootstrap.resample_patients(patient))[
        "sensitivity"
    ].interval
    assert (found.low, found.high) == pytest.approx(binomtest(4, 4).proportion_ci(method="wilson"))


def test_a_model_does_not_differ_from_itself():
    labels, scores, patient = repeated_images(np.random.default_rng(1), 50)
    estimate = bootstrap.bootstrap_metrics(labels, scores, bootstrap.resample_patients(patient))["auroc"]
    assert bootstrap.paired_difference(estimate, estimate) == bootstrap.Interval(0, 0, 0)


def test_cross_fitting_widens_the_interval():
    data = repeated_images(np.random.default_rng(2), 400)
    plain, wide = bootstrap.auroc_interval(*data), bootstrap.auroc_interval(*data, cross_fitted=True)
    assert (wide.high - wide.low) / (plain.high - plain.low) == pytest.approx(np.sqrt(2), rel=0.02)
