"""What setting the threshold again on a few local patients would recover."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cohortlens.stats.bootstrap import Interval, percentile_interval

DRAWS = 200


@dataclass(frozen=True)
class Reset:
    """Means over random draws of local patients, with the range that holds 95% of the draws.

    Sensitivity and specificity are always those of the patients who were not drawn.
    """

    patients: int
    threshold: Interval
    sensitivity: Interval
    specificity: Interval


def balanced_threshold(truth: NDArray[np.bool_], scores: NDArray[np.float64]) -> float:
    """The cut, midway between two scores, with the highest sum of sensitivity and specificity."""
    distinct = np.unique(scores)
    cuts = (distinct[1:] + distinct[:-1]) / 2 if len(distinct) > 1 else distinct
    merit = (scores[truth] >= cuts[:, None]).mean(axis=1) + (scores[~truth] < cuts[:, None]).mean(axis=1)
    best = cuts[np.isclose(merit, merit.max())]
    return float(best[len(best) // 2])


def reset_threshold(
    truth: NDArray[np.bool_],
    scores: NDArray[np.float64],
    units: NDArray[np.intp],
    *,
    patients: int,
    seed: int = 0,
) -> Reset | None:
    """Set the threshold on `patients` patients, half of them positive, and score it on all others.

    At most half of each class is drawn. Without two patients of each class there is no result.
    """
    positive = np.unique(units[truth])
    negative = np.setdiff1d(units, positive)
    takes = [min(patients // 2, len(pool) // 2) for pool in (positive, negative)]
    if not min(takes):
        return None
    rng, outcomes = np.random.default_rng(seed), []
    for _ in range(DRAWS):
        drawn = [
            rng.choice(pool, take, replace=False)
            for pool, take in zip((positive, negative), takes, strict=True)
        ]
        local = np.isin(units, np.concatenate(drawn))
        cut = balanced_threshold(truth[local], scores[local])
        outcomes.append((cut, (scores[truth & ~local] >= cut).mean(), (scores[~truth & ~local] < cut).mean()))
    return Reset(
        sum(takes), *(percentile_interval(float(draws.mean()), draws) for draws in np.array(outcomes).T)
    )
