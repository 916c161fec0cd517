"""How gray values rise and fall together across patients: the reason to test them as a whole."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import NotEstimable
from cohortlens.xray.ppi import sample_ppi

FEWEST_PATIENTS = 3


@dataclass(frozen=True)
class CorrelationResult:
    """Pearson correlations between the PPI of gray values 1-255, on one image per patient."""

    matrix: NDArray[np.float64]
    """(255, 255), NaN for a value that does not vary."""
    components: int
    """The principal components that hold 90% of the standardised variation."""
    n_patients: int


def gray_correlation(sample: Sample) -> CorrelationResult:
    """Correlate every gray value with every other."""
    percent = sample_ppi(sample, sample.first_of_each_patient())
    if len(percent) < FEWEST_PATIENTS:
        raise NotEstimable(f"A correlation needs {FEWEST_PATIENTS} patients, and there are {len(percent)}.")
    varies = np.ptp(percent, axis=0) > 1e-12
    if not varies.any():
        raise NotEstimable("The histograms are the same for every patient, so nothing can be correlated.")
    percent -= percent.mean(axis=0)
    products = percent.T @ percent
    spread = np.sqrt(np.where(varies, np.diag(products), np.nan))
    matrix = np.clip(products / np.outer(spread, spread), -1, 1)
    explained = np.cumsum(np.linalg.eigvalsh(matrix[varies][:, varies])[::-1]) / varies.sum()
    return CorrelationResult(matrix, int(np.searchsorted(explained, 0.9)) + 1, len(percent))
