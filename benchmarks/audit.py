"""Bootstrap intervals by group on 20,000 rows: CohortLens against Fairlearn's MetricFrame.

Both compute AUROC, AUPRC, sensitivity, specificity and PPV, overall and in four groups, from the same
number of resamples. The rows are simulated, so no data folder is needed.
"""

import argparse
import time

import numpy as np
from fairlearn.metrics import MetricFrame, true_negative_rate, true_positive_rate
from sklearn.metrics import average_precision_score, precision_score, roc_auc_score

from cohortlens.stats.bootstrap import bootstrap_metrics, resample_patients

ROWS, GROUPS = 20_000, 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not used")
    parser.add_argument("--resamples", type=int, default=100)
    resamples = parser.parse_args().resamples

    rng = np.random.default_rng(0)
    patients = np.arange(ROWS) // 2
    labels, groups = (rng.random(ROWS) < 0.3).astype(int), patients % GROUPS
    scores = 1 / (1 + np.exp(0.7 - 1.4 * labels - rng.normal(size=ROWS)))

    start = time.perf_counter()
    draws = resample_patients(patients, resamples=resamples)
    subsets = [np.arange(ROWS), *(np.flatnonzero(groups == group) for group in range(GROUPS))]
    found = [bootstrap_metrics(labels, scores, draws, rows=rows) for rows in subsets]
    ours = time.perf_counter() - start

    def at_threshold(metric):
        return lambda truth, score: metric(truth, (score >= 0.5).astype(int))

    start = time.perf_counter()
    frame = MetricFrame(
        metrics={
            "auroc": roc_auc_score,
            "auprc": average_precision_score,
            "sensitivity": at_threshold(true_positive_rate),
            "specificity": at_threshold(true_negative_rate),
            "ppv": at_threshold(precision_score),
        },
        y_true=labels,
        y_pred=scores,
        sensitive_features=groups,
        n_boot=resamples,
        ci_quantiles=[0.025, 0.975],
        random_state=0,
    )
    theirs = time.perf_counter() - start

    values = [[group[name].interval.value for name in frame.by_group] for group in found[1:]]
    np.testing.assert_allclose(values, frame.by_group)
    print(f"{ROWS:,} rows, {GROUPS} groups, {resamples} resamples")
    print(f"CohortLens {ours:.3f} s, Fairlearn {theirs:.1f} s: {theirs / ours:.0f} times faster")


if __name__ == "__main__":
    main()
