"""How long to train, which the paper leaves open.

A trial trains without the latest texts, and finds the epoch that predicts them best. The real
fit then trains on everything, for that many epochs. Every model holds out by the same rule.
"""

from collections.abc import Iterable

import numpy as np

HELD_OUT_SHARE = 0.05
FEWEST_HELD_OUT, ENOUGH_HELD_OUT = 30, 1000  # texts
MOST_HELD_OUT_SHARE = 0.75
MOST_WORDS_SCORED = 60_000


def held_out(periods: np.ndarray) -> np.ndarray:
    """For each text, whether it is held out: the fewest last periods that hold enough texts."""
    wanted = np.clip(HELD_OUT_SHARE * len(periods), FEWEST_HELD_OUT, ENOUGH_HELD_OUT)
    wanted = max(1, int(min(wanted, len(periods) / 2)))
    luck = np.random.default_rng(0).random(len(periods))  # a period's texts may be sorted
    latest = np.lexsort([luck, periods])[-wanted:]
    whole_periods = periods >= periods[latest].min()
    if whole_periods.mean() <= MOST_HELD_OUT_SHARE:
        return whole_periods
    # Too little would be left to train on, so a period is split.
    return np.isin(np.arange(len(periods)), latest)


def worth_scoring(lengths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each held-out text, whether to score it. Of very many, a sample will do."""
    share = MOST_WORDS_SCORED / np.sum(lengths + 1)
    return rng.random(len(lengths)) < share


def until_stale(perplexities: Iterable[float], patience: int, gain: float = 0.0) -> list[float]:
    """Each epoch's perplexity, until `patience` epochs in a row have not saved the share `gain`."""
    seen: list[float] = []
    stale = 0
    for perplexity in perplexities:
        improved = not seen or perplexity < min(seen) * (1 - gain)
        stale = 0 if improved else stale + 1
        seen.append(perplexity)
        if stale == patience:
            break
    return seen


def best_epoch(perplexities: list[float]) -> int:
    return int(np.argmin(perplexities)) + 1
