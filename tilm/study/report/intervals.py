"""Paired bootstrap intervals, and the rule that turns one into a verdict."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

HOLDS, FAILS, INCONCLUSIVE = "holds", "fails", "inconclusive"
DRAWS, DRAWS_AT_ONCE = 2000, 200


@dataclass(frozen=True)
class Interval:
    """An estimate that is positive if the claim is right, with its 95% interval."""

    estimate: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        return HOLDS if self.low > 0 else FAILS if self.high < 0 else INCONCLUSIVE


def bootstrap(statistic: Callable[..., np.ndarray], *tables: np.ndarray) -> Interval:
    """Redraw the rows, and then the columns, of (units, seeds) tables, alike in all of them.

    `statistic` is given each table's mean. With three years or seeds, the middle 95% of the draws
    is far too narrow, so this is Student's interval on their variance, with Welch's freedom.
    """
    stacked = np.stack(tables)
    estimate = float(statistic(*stacked.mean(axis=(1, 2))))
    margins = [means for means in (stacked.mean(axis=2), stacked.mean(axis=1)) if means[0].size > 1]
    variances = np.array([_variance(statistic, means) for means in margins])
    if not variances.sum() > 0:
        return Interval(estimate, np.nan, np.nan)
    freedom = variances.sum() ** 2 / (variances**2 / [len(m[0]) - 1 for m in margins]).sum()
    reach = float(stats.t.ppf(0.975, freedom) * np.sqrt(variances.sum()))
    return Interval(estimate, estimate - reach, estimate + reach)


def _variance(statistic: Callable[..., np.ndarray], means: np.ndarray) -> float:
    rng, n = np.random.default_rng(0), means.shape[1]
    drawn = [
        statistic(*means.take(rng.integers(n, size=(DRAWS_AT_ONCE, n)), axis=1).mean(axis=2))
        for _ in range(DRAWS // DRAWS_AT_ONCE)
    ]
    return float(np.var(drawn) * n / (n - 1))
