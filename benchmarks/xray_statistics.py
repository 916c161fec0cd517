"""ANOVA and MANOVA statistics, and the boosted-tree probe, at the paper's size beside the usual libraries.

python benchmarks/xray_statistics.py [--only statistics|probe]

The histograms are made up, so no data folder is needed. The probe is timed on one of its five folds.
"""

import argparse
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy.stats import f_oneway
from sklearn.ensemble import HistGradientBoostingClassifier
from statsmodels.multivariate.manova import MANOVA

from cohortlens.stats.anova import column_tests
from cohortlens.stats.design import make_design
from cohortlens.stats.linear import fit_groups
from cohortlens.stats.manova import pillai_test, whitener
from cohortlens.stats.metrics import auroc
from cohortlens.xray.probes.learning import Training
from cohortlens.xray.probes.trees import boosted_trees

IMAGES = 298_827
T = TypeVar("T")


def histograms(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """PPI with a dark, a middle and a bright hump, whose places and widths differ a little by group."""
    grays, percent = np.arange(1, 256, dtype=np.float32), np.empty((len(groups), 255))
    for rows in np.array_split(np.arange(len(groups)), 100):
        lean = (groups[rows, None, None] - 1.5) * np.array([[2.5], [-1.5], [2.0]])
        centres = (np.array([[45], [120], [195]]) + lean + rng.normal(0, 12, lean.shape)).astype(np.float32)
        widths = (24 * rng.lognormal(lean / 60, 0.25)).astype(np.float32)
        humps = np.exp(-(((grays - centres) / widths) ** 2)) * rng.gamma(6, size=lean.shape).astype(
            np.float32
        )
        shape = (humps.sum(axis=1) + 0.3) * (0.9 + 0.2 * rng.random((len(rows), 255)))
        percent[rows] = 100 * shape / shape.sum(axis=1, keepdims=True)
    return percent


def timed(job: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def statistics(percent: np.ndarray, groups: np.ndarray) -> None:
    def ours() -> tuple[np.ndarray, float]:
        fit = fit_groups(percent, make_design(groups))
        return column_tests(fit).f, pillai_test(fit, whitener(fit)).f

    def usual() -> tuple[np.ndarray, float]:
        f = f_oneway(*(percent[groups == code] for code in range(4))).statistic
        model = np.column_stack([np.ones(len(groups)), groups[:, None] == np.arange(1, 4)])
        # The last value is 100 minus the others, and statsmodels needs full rank.
        test = MANOVA(percent[:, :-1], model).mv_test([("group", np.eye(4)[1:])])
        return f, test.results["group"]["stat"].loc["Pillai's trace", "F Value"]

    (found, seconds), (expected, baseline) = timed(ours), timed(usual)
    gap = max(np.abs(found[0] / expected[0] - 1).max(), abs(found[1] / expected[1] - 1))
    print(
        f"ANOVA and MANOVA, {len(groups):,} x 255, four groups: {seconds:.2f} s; SciPy and statsmodels "
        f"{baseline:.2f} s; {baseline / seconds:.1f}x; F agrees to {gap:.0e}"
    )


def probe(percent: np.ndarray, groups: np.ndarray) -> None:
    features, labels = percent.astype(np.float32), (groups >= 2).astype(np.int16)
    cut = len(labels) * 4 // 5
    training = Training(features[:cut], labels[:cut], np.arange(cut), seed=0)
    ours, seconds = timed(lambda: boosted_trees(training).predict(features[cut:]))
    default = HistGradientBoostingClassifier(random_state=0)
    usual, baseline = timed(
        lambda: default.fit(training.features, training.labels).predict_proba(features[cut:])
    )
    print(
        f"Boosted trees, one fold of {len(labels):,}: {seconds:.1f} s, AUROC "
        f"{auroc(labels[cut:], ours[:, 1]):.3f}; scikit-learn's defaults {baseline:.1f} s, AUROC "
        f"{auroc(labels[cut:], usual[:, 1]):.3f}; {baseline / seconds:.1f}x"
    )


def main() -> None:
    parts = {"statistics": statistics, "probe": probe}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not used")
    parser.add_argument("--only", choices=parts)
    only = parser.parse_known_args()[0].only
    rng = np.random.default_rng(0)
    groups = rng.choice(4, IMAGES, p=[0.6, 0.05, 0.28, 0.07])
    percent = histograms(groups, rng)
    for name, part in parts.items():
        if only in (None, name):
            part(percent, groups)


if __name__ == "__main__":
    main()
