"""How far the follower is behind: the middle of the peak in likeness, and its interval."""

import numpy as np

from tilm.influence.evidence import LAGS, MOST_STRETCHES, Evidence, Pair
from tilm.influence.significance import advantage_of, in_units_of_noise

FOOT_OF_THE_PEAK = 0.3  # of the way up from the usual likeness to the highest
REDRAWS = 1000
REALIGNMENTS = 3


def likeness_of(evidence: Evidence, a_leads: bool) -> np.ndarray:
    """Both statistics together, with the leader first at positive lags: (stretches, LAGS)."""
    together = np.sum([in_units_of_noise(each) for each in evidence.likeness.values()], axis=0)
    return together if a_leads else together[:, ::-1]


def heights_of(likeness: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean likeness at each lag. A mean over very few texts is drawn towards zero."""
    return likeness / (weights + 0.01 * weights.mean() + 1e-12)


def is_mostly_at_once(evidence: Evidence, a_leads: bool) -> bool:
    """Whether the likeness peaks before the leader's side begins."""
    likeness = likeness_of(evidence, a_leads).sum(axis=0)
    return LAGS[heights_of(likeness, evidence.weights.sum(axis=0)).argmax()] <= 0


def lag_of(pair: Pair, a_leads: bool, seed: int) -> tuple[float, float, float]:
    """The lag, and the middle 95% of the lags that come of drawing the stretches of time anew."""
    evidence, mostly_at_once = pair.evidence, is_mostly_at_once(pair.evidence, a_leads)

    def peaks(evidence: Evidence, draws: np.ndarray) -> np.ndarray:
        """One for each row of `draws`, which says how often each stretch counts."""
        heights = heights_of(draws @ likeness_of(evidence, a_leads), draws @ evidence.weights)
        if mostly_at_once:  # the lead is then what is left when the two sides are subtracted
            heights = np.where(LAGS > 0, advantage_of(heights), 0)
        return _middles(heights)

    def peak(evidence: Evidence) -> float:
        return peaks(evidence, np.ones((1, len(evidence.weights))))[0]

    # In a short span, a delay changes what is usual for the follower, and so looks too short.
    # Move the follower back by the lag found, and measure what remains.
    moved = 0
    for _ in range(REALIGNMENTS):
        if mostly_at_once or len(pair.periods) >= MOST_STRETCHES or not round(peak(evidence)):
            break
        moved += round(peak(evidence))
        evidence = pair.with_sides(pair.sides.delayed(-moved if a_leads else moved)).evidence

    n, lag = len(evidence.weights), peak(evidence)
    draws = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), REDRAWS)
    low, high = np.percentile(peaks(evidence, draws), [2.5, 97.5])
    return moved + lag, moved + min(low, lag), moved + max(high, lag)


def _middles(heights: np.ndarray) -> np.ndarray:
    """The centre of gravity of the highest hill in each row."""
    usual = np.median(heights, axis=1, keepdims=True)
    foot = usual + FOOT_OF_THE_PEAK * (heights.max(axis=1, keepdims=True) - usual)
    rise = (heights - foot).clip(min=0)
    hill = np.cumsum(rise == 0, axis=1)  # the same number throughout a run of lags that rise
    highest = np.take_along_axis(hill, heights.argmax(axis=1, keepdims=True), axis=1)
    mass = rise * (hill == highest)
    return mass @ LAGS / mass.sum(axis=1).clip(min=1e-300)
