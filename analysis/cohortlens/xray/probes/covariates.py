"""A probe that is given only the covariates, beside one that is given only the histogram."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import NotEstimable
from cohortlens.progress import Progress
from cohortlens.stats.bootstrap import NO_INTERVAL, Interval
from cohortlens.xray.acquisition import commonest_values
from cohortlens.xray.probes.learning import Features, cross_fit
from cohortlens.xray.probes.probe import histogram_features
from cohortlens.xray.probes.scoring import draw_resamples, performance
from cohortlens.xray.probes.task import make_task


@dataclass(frozen=True)
class CovariateProbes:
    """AUROCs of boosted trees on the same folds."""

    histogram: Interval
    covariates: Interval
    within: tuple[Interval, ...]
    """The histogram probe within each stratum."""
    reason: str = ""
    """Why there are none."""


def covariate_probes(
    sample: Sample,
    covariates: Sequence[str],
    strata: Sequence[NDArray[np.intp]],
    *,
    seed: int,
    progress: Progress,
) -> CovariateProbes:
    """Cross-fit both probes. Each stratum is given as positions in the sample."""
    from cohortlens.xray.probes.trees import boosted_trees, small_boosted_trees

    try:
        task = make_task(sample, seed=seed)
        pixels = cross_fit(
            boosted_trees, histogram_features(sample, task), task, seed=seed, progress=progress
        )
        known = cross_fit(small_boosted_trees, _features(sample, covariates)[task.positions], task, seed=seed)
    except NotEstimable as error:
        return CovariateProbes(NO_INTERVAL, NO_INTERVAL, (NO_INTERVAL,) * len(strata), str(error))
    resamples = draw_resamples(task, seed)
    within = (np.flatnonzero(np.isin(task.positions, stratum)) for stratum in strata)
    return CovariateProbes(
        histogram=performance(task, pixels.scores, resamples).auroc,
        covariates=performance(task, known.scores, resamples).auroc,
        within=tuple(performance(task, pixels.scores, resamples, rows).auroc for rows in within),
    )


def _features(sample: Sample, covariates: Sequence[str]) -> Features:
    """Numbers as they are, anything else as one column per value."""
    columns = [
        values
        if pd.api.types.is_float_dtype(values := sample.values(name))
        else pd.get_dummies(commonest_values(sample, name))
        for name in covariates
    ]
    return np.asarray(pd.concat(columns, axis=1).to_numpy(np.float32))
