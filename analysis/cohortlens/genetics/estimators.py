"""Two-sample Mendelian randomisation, with the defaults of R's MendelianRandomization."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

RESAMPLES = 1000
_MODE_GRID = 512


@dataclass(frozen=True)
class Effects:
    """Each variant's effect on the exposure (x) and on the outcome (y), with standard errors."""

    x: Vector
    se_x: Vector
    y: Vector
    se_y: Vector

    def oriented(self) -> "Effects":
        """For the allele that raises the exposure."""
        return Effects(np.abs(self.x), self.se_x, self.y * np.sign(self.x), self.se_y)

    def without(self, index: int) -> "Effects":
        return Effects(*(np.delete(each, index) for each in (self.x, self.se_x, self.y, self.se_y)))


@dataclass(frozen=True)
class Estimate:
    """`q` is Cochran's Q for IVW and Rücker's Q′ for Egger, on `df` degrees of freedom."""

    value: float
    se: float
    q: float = math.nan
    df: float = math.nan
    intercept: float = math.nan
    intercept_se: float = math.nan


def inverse_variance(effects: Effects) -> Estimate:
    """Multiplicative random effects; fixed effects for three variants or fewer."""
    x, y = effects.x / effects.se_y, effects.y / effects.se_y
    slope, df = float(x @ y / (x @ x)), len(x) - 1
    q = float(np.sum((y - slope * x) ** 2))
    return Estimate(slope, math.sqrt((max(q / df, 1) if df > 2 else 1) / (x @ x)), q, df)


def egger(effects: Effects) -> Estimate:
    """Weighted regression with an intercept, which is the mean direct effect (Bowden et al. 2015)."""
    effects = effects.oriented()
    if not np.ptp(effects.x):
        return Estimate(math.nan, math.nan)
    design = np.column_stack([np.ones_like(effects.x), effects.x]) / effects.se_y[:, None]
    y = effects.y / effects.se_y
    inverse = np.linalg.inv(design.T @ design)
    fitted = inverse @ design.T @ y
    q, df = float(np.sum((y - design @ fitted) ** 2)), len(y) - 2
    errors = np.sqrt(np.diag(inverse) * max(q / df, 1))
    return Estimate(float(fitted[1]), float(errors[1]), q, df, float(fitted[0]), float(errors[0]))


def weighted_median(effects: Effects, rng: np.random.Generator) -> Estimate:
    """Right if valid variants carry half the weight (Bowden et al. 2016); parametric bootstrap error."""
    weights = (effects.x / effects.se_y) ** 2

    def median(ratios: Vector) -> float:
        order = np.argsort(ratios)
        middles = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
        return float(np.interp(0.5, middles, ratios[order]))

    shape = (10 * RESAMPLES, len(weights))
    draws = rng.normal(effects.y, effects.se_y, shape) / rng.normal(effects.x, effects.se_x, shape)
    return Estimate(median(effects.y / effects.x), float(np.std([median(draw) for draw in draws], ddof=1)))


def weighted_mode(effects: Effects, rng: np.random.Generator) -> Estimate:
    """The peak of the ratios' weighted density (Hartwig et al. 2017); parametric bootstrap error."""
    ratios = effects.y / effects.x
    errors = np.hypot(effects.se_y, ratios * effects.se_x) / np.abs(effects.x)

    def mode(values: Vector) -> float:
        width = 0.9 * min(values.std(ddof=1), _robust_sd(values)) * len(values) ** -0.2
        if not width > 0:
            return float(np.median(values))
        # R's density() takes this grid, and the published estimates lie on it.
        grid = np.linspace(values.min() - 3 * width, values.max() + 3 * width, _MODE_GRID)
        if grid[1] - grid[0] > width / 2:
            # A wild ratio stretches the grid past the peak; the ratios themselves then lie nearer to it.
            grid = values
        return float(
            grid[np.argmax(np.exp(-0.5 * (np.subtract.outer(grid, values) / width) ** 2) @ errors**-2)]
        )

    draws = rng.normal(ratios, errors, (RESAMPLES, len(ratios)))
    return Estimate(mode(ratios), _robust_sd(np.array([mode(draw) for draw in draws])))


def i_squared(q: float, df: float) -> float:
    """The share of the variation that exceeds chance."""
    return max(0.0, 1 - df / q) if q > 0 and df > 0 else math.nan


def i_squared_gx(effects: Effects) -> float:
    """How little error in the exposure effects dilutes Egger's slope, weighted as that regression is."""
    x, se = np.abs(effects.x) / effects.se_y, effects.se_x / effects.se_y
    return i_squared(float(np.sum(((x - np.average(x, weights=se**-2)) / se) ** 2)), len(x) - 1)


def _robust_sd(values: Vector) -> float:
    return 1.4826 * float(np.median(np.abs(values - np.median(values))))
