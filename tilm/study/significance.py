"""How much of a difference is luck. Every verdict of the kit comes from here.

A mean score would come out differently with other seeds, other texts and other periods. Each of
the three has a variance that the scores themselves show. Their sum gives Student's interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

BETTER, WORSE, INCONCLUSIVE, TOO_FEW_SEEDS = "better", "worse", "inconclusive", "too few seeds"
LEVEL = 0.05  # the chance of even one false verdict among those that are judged together
FEWEST_SEEDS = 3
KNOWN = 1e6  # degrees of freedom of a variance that is not in doubt
SAME = 1e-9  # scores this close are equal; unsmoothed BLEU's 0 is 1e-78


class Luck(NamedTuple):
    """One source's part in the variance of a mean, and the degrees of freedom that measured it."""

    variance: float
    freedom: float


@dataclass(frozen=True)
class Runs:
    """One model's scores, higher being better: (stream and period, seeds)."""

    scores: pd.DataFrame
    is_trained: bool = True
    fit_for_each_period: bool = True  # as in a forecast; otherwise one for each stream

    @property
    def has_enough_seeds(self) -> bool:
        return not self.is_trained or self.scores.count(axis="columns").min() >= FEWEST_SEEDS

    def luck_of_seeds(self) -> list[Luck]:
        """A part for each fit that was repeated."""
        levels = ["stream", "period"] if self.fit_for_each_period else ["stream"]
        parts = []
        for _, periods in self.scores.groupby(level=levels):
            weight = len(periods) / len(self.scores)
            parts += luck_of_a_mean(weight * periods.mean().dropna())
        return parts


@dataclass(frozen=True)
class Estimate:
    value: float
    luck: Sequence[Luck]
    has_enough_seeds: bool = True
    # Few periods can agree by chance, so their own plain test has to be passed too.
    of_periods: Luck | None = None

    @property
    def error(self) -> float:
        """The standard error."""
        return float(np.sqrt(sum(part.variance for part in self.luck)))

    @property
    def freedom(self) -> float:
        """Satterthwaite's rule: a sum is known about as well as its largest parts are."""
        return self.error**4 / sum(part.variance**2 / part.freedom for part in self.luck)

    def interval(self, comparisons: int = 1) -> tuple[float, float]:
        """So wide that this many intervals all hold at once, 19 times in 20 (Bonferroni)."""
        if not self.has_enough_seeds or not self.luck:
            return np.nan, np.nan
        reach = SAME
        if self.error > SAME:
            reach = self.error * stats.t.isf(LEVEL / comparisons / 2, self.freedom)
        if self.of_periods:
            variance, freedom = self.of_periods
            reach = max(reach, np.sqrt(variance) * stats.t.isf(LEVEL / 2, freedom))
        return self.value - reach, self.value + reach

    def p(self, comparisons: int = 1) -> float:
        """It is under LEVEL just where the interval leaves out 0."""
        if self.error <= SAME:
            return float(self.verdict() not in (BETTER, WORSE))
        p = comparisons * 2 * stats.t.sf(abs(self.value) / self.error, self.freedom)
        if self.of_periods and self.of_periods.variance:
            variance, freedom = self.of_periods
            p = max(p, 2 * stats.t.sf(abs(self.value) / np.sqrt(variance), freedom))
        return float(min(1, p))

    def verdict(self, comparisons: int = 1) -> str:
        if not self.has_enough_seeds:
            return TOO_FEW_SEEDS
        low, high = self.interval(comparisons)
        if low > 0:
            return BETTER
        return WORSE if high < 0 else INCONCLUSIVE


def luck_of_a_mean(values: pd.Series) -> list[Luck]:
    """Nothing for a single value, whose variation cannot be seen."""
    if len(values) < 2:
        return []
    return [Luck(values.var() / len(values), len(values) - 1)]


def luck_of_texts(gained: pd.Series, words: pd.Series) -> list[Luck]:
    """Of the gain a word. Both are indexed by stream, period and text; periods count equally."""
    periods = gained.groupby(level=["stream", "period"])
    parts = []
    for period, own in periods:
        lengths = words.loc[period].to_numpy()
        beyond_the_usual = own - lengths * own.sum() / lengths.sum()
        parts += luck_of_a_mean(beyond_the_usual / lengths.mean() / len(periods))
    return parts


def difference(model: Runs, baseline: Runs | None = None, texts: Sequence[Luck] = ()) -> Estimate:
    """The mean, over the periods that both have, of the model's score less the baseline's.

    With no baseline, the model's scores are held against 0.
    """
    sides = [model]
    if baseline is not None:
        shared = model.scores.index.intersection(baseline.scores.index)
        sides = [
            Runs(side.scores.loc[shared], side.is_trained, side.fit_for_each_period)
            for side in (model, baseline)
        ]
    means = [side.scores.mean(axis="columns") for side in sides]
    by_period = means[0] if baseline is None else means[0] - means[1]
    within = [*texts, *(part for side in sides for part in side.luck_of_seeds())]
    between = luck_of_a_mean(by_period)
    if within and len(by_period) == 2:
        # Two periods cannot speak for others, so the verdict is about those two alone. Their
        # disagreement still widens the interval, but is not taken for a sample's.
        between = [Luck(between[0].variance, KNOWN)]
    has_enough_seeds = all(side.has_enough_seeds for side in sides)
    return Estimate(float(by_period.mean()), [*within, *between], has_enough_seeds, *between)
