"""How often the x-ray tests find a difference between groups that were drawn at random.

python benchmarks/calibration.py DATA [--runs 1000] [--only tests|probes|findings]

DATA holds `xray/nih-histograms.csv`. Groups are dealt to its patients, so every rejection is a false one.
This is a check of correctness, not of speed, and takes about half an hour on one core.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from cohortlens.audit.findings.pixels import scan_pixels
from cohortlens.cohorts.importer import import_cohort
from cohortlens.cohorts.sample import Sample, select
from cohortlens.cohorts.selection import Selection
from cohortlens.cohorts.store import save_cohort
from cohortlens.progress import silent
from cohortlens.stats.anova import column_tests, max_f_correction
from cohortlens.xray.comparison import compare
from cohortlens.xray.manova import run_test
from cohortlens.xray.probes.probe import probe

# The group's share of patients, its share of AP views (None: as they fall), and the covariates.
SCENARIOS = (
    (0.5, None, ()),
    (0.1, None, ()),
    (0.03, None, ()),
    (0.3, 0.75, ("view",)),
    (0.1, 0.75, ("view",)),
    (0.03, 0.75, ("view",)),
    (0.1, 0.75, ("view", "age")),
)


def deal(sample: Sample, share: float, ap_share: float | None, rng: np.random.Generator) -> pd.Series:
    """A random group of patients and the rest, for each image."""
    first = sample.first_of_each_patient()
    size, is_ap = round(share * len(first)), (sample.values("view") == "AP").to_numpy()[first]
    if ap_share is None:
        chosen = rng.choice(first, size, replace=False)
    else:
        from_ap = round(ap_share * size)
        chosen = np.r_[
            rng.choice(first[is_ap], from_ap, replace=False),
            rng.choice(first[~is_ap], size - from_ap, replace=False),
        ]
    return pd.Series(
        pd.Categorical.from_codes(np.isin(sample.units, sample.units[chosen]).astype(int), ["rest", "group"])
    )


def stored(sample: Sample, **attributes: pd.Series) -> Sample:
    """The same images under other attributes."""
    rows = sample.rows[["image", "patient"]].assign(status="ok", **attributes)
    save_cohort("shuffled", "xray", rows, counts=sample.counts())
    return select(Selection(("shuffled",)))


def tests(sample: Sample, runs: int) -> None:
    print("group  AP    adjusted for  MANOVA        ANOVA         MANOVA by F   ANOVA by Bonferroni")
    for index, (share, ap_share, adjust) in enumerate(SCENARIOS):
        rng, rejected = np.random.default_rng(index), []
        for run in range(runs):
            comparison = compare(sample, adjust=adjust, groups=deal(sample, share, ap_share, rng))
            fit = comparison.fit()
            whole, by_value = run_test(comparison, fit=fit, seed=run), max_f_correction(fit, seed=run)
            smallest = [
                whole.p,
                np.nanmin(by_value.p_adjusted),
                whole.p_f,
                255 * np.nanmin(column_tests(fit).p_f),
            ]
            rejected.append(np.array(smallest) <= 0.05)
        ap = f"{ap_share:.0%}" if ap_share else "-"
        rates = "".join(f"{rate:<14.1%}" for rate in np.mean(rejected, axis=0))
        print(f"{share:<7.0%}{ap:<6}{', '.join(adjust) or '-':<14}{rates}", flush=True)


def probes(sample: Sample, runs: int) -> None:
    rng, tables = np.random.default_rng(0), []
    for run in range(runs):
        shuffled = stored(sample, group=deal(sample, (0.5, 0.1, 0.03)[run % 3], None, rng))
        tables.append(probe(shuffled, models=("cart", "boosted"), seed=run).table)
    table = pd.concat(tables)
    covered = ((table["auroc_low"] <= 0.5) & (table["auroc_high"] >= 0.5)).groupby(table["model"]).mean()
    for model, share in covered.items():
        print(
            f"{model}: the interval covers 0.5 in {share:.1%} of {runs} runs (groups of 50%, 10% and 3% in "
            "turn)"
        )


def findings(sample: Sample, runs: int) -> None:
    rng, alarms = np.random.default_rng(0), 0
    for run in range(runs):
        groups = {
            f"a{index}": deal(sample, share, None, rng)
            for index, share in enumerate((0.5, 0.5, 0.3, 0.1, 0.03))
        }
        scanned = scan_pixels(stored(sample, **groups), list(groups), seed=run, progress=silent)
        alarms += any(found.visible for found in scanned)
    print(f"Findings: a scan of five shuffled attributes reports any of them in {alarms} of {runs} runs")


def main() -> None:
    parts = {"tests": (tests, 1), "probes": (probes, 5), "findings": (findings, 2)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--runs", type=int, default=1000, help="of each test; probes get a fifth, findings half"
    )
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["COHORTLENS_DATA"] = scratch
        import_cohort(arguments.data / "xray" / "nih-histograms.csv", name="nih", kind="xray")
        for name, (part, fewer) in parts.items():
            if arguments.only in (None, name):
                part(select(Selection(("nih",))), max(arguments.runs // fewer, 1))


if __name__ == "__main__":
    main()
