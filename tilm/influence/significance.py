"""From the evidence on one pair to its leader, and the chance that the lead is luck."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tilm.influence.evidence import LAGS, MAX_LAG, Evidence

STATISTICS = ("stories", "words")
LEVEL = 0.05
# Real delays vary from text to text, so runs of lags are tried as well as single ones.
RUNS = [
    *((lag, lag) for lag in range(1, MAX_LAG + 1)),
    *((1, last) for last in (2, 3, 5, 8)),
    *((first, first + 2) for first in range(2, MAX_LAG - 1, 2)),
]
IN_RUN = np.array([(first <= LAGS) & (last >= LAGS) for first, last in RUNS]).T  # (LAGS, RUNS)
LONGEST_SHORT_LAG = 3
NEIGHBOURS = 2  # stretches to each side that share some of their luck
FEW_FLIPS, MANY_FLIPS = 1000, 20_000


@dataclass(frozen=True)
class Finding:
    """The strongest sign of a lead in a pair. `p` allows for all the lags and statistics tried."""

    p: float
    a_leads: bool
    run: tuple[int, int]
    z: float  # the lead in units of its noise


def find_lead(evidence: Evidence, seed: int, statistics: Collection[str] = STATISTICS) -> Finding:
    """Try each statistic on each run of lags. A lead must show whole, and also without drift."""
    # All three are (stretches, statistics x runs).
    whole = _advantages(evidence.likeness, statistics, IN_RUN)
    sharp = _advantages(evidence.swift, statistics, _less_drift(evidence))
    weights = np.tile(evidence.weights @ IN_RUN, whole.shape[1] // len(RUNS))
    # A few busy stretches must not toss all the coins.
    evening = 1 / np.sqrt(weights + 0.1 * weights.mean(axis=0) + 1e-9)
    weights, whole, sharp = weights * evening, whole * evening, sharp * evening
    z_whole, z_sharp = _z_of(whole, weights), _z_of(sharp, weights)
    z = np.minimum(np.abs(z_whole), np.abs(z_sharp)) * (z_whole * z_sharp > 0)
    best = int(z.argmax())
    p = chance_of(z[best], whole / length_of(whole), seed)
    return Finding(p, bool(z_whole[best] >= 0), RUNS[best % len(RUNS)], z[best])


def _advantages(
    likeness: dict[str, np.ndarray], statistics: Collection[str], runs: np.ndarray
) -> np.ndarray:
    """A's advantage in each stretch, by each statistic and by their sum."""
    tried = [in_units_of_noise(likeness[name]) for name in statistics]
    if len(tried) > 1:
        tried.append(np.sum(tried, axis=0))
    return np.hstack([advantage_of(each) @ runs for each in tried])


def _z_of(advantages: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each column's sum in units of its noise, which is larger if neighbours err together."""
    steady = (advantages * weights).sum(axis=0) / length_of(weights) ** 2
    errors = advantages - steady * weights
    together = np.zeros(advantages.shape[1])
    for apart in range(1, NEIGHBOURS + 1):
        together += 2 * (errors[:-apart] * errors[apart:]).sum(axis=0)
    return advantages.sum(axis=0) / np.sqrt(length_of(advantages) ** 2 + together.clip(min=0))


def _less_drift(evidence: Evidence) -> np.ndarray:
    """`IN_RUN`, but blind at long lags to an advantage that only grows in step with the lag.

    Two streams that wander by themselves show one by luck, and show it in every stretch.
    """
    lags = LAGS.clip(min=0)
    drift = lags * evidence.weights.sum(axis=0)
    is_long = np.array([last > LONGEST_SHORT_LAG for _, last in RUNS])
    return IN_RUN - np.outer(lags, is_long * (drift @ IN_RUN)) / (drift @ lags or 1)


def advantage_of(likeness: np.ndarray) -> np.ndarray:
    """The likeness at each lag less that at the opposite lag."""
    return likeness - likeness[..., ::-1]


def length_of(columns: np.ndarray) -> np.ndarray:
    """The root of each column's squares, or 1 where it holds nothing but rounding errors."""
    lengths = np.linalg.norm(columns, axis=0)
    return np.where(lengths > 1e-9, lengths, 1)


def in_units_of_noise(likeness: np.ndarray) -> np.ndarray:
    """The two statistics on one scale, so that they can be added."""
    noise = np.linalg.norm(advantage_of(likeness))
    return likeness / noise if noise > 1e-9 * np.linalg.norm(likeness) else 0 * likeness


def chance_of(z: float, shares: np.ndarray, seed: int) -> float:
    """Without a lead, a stretch is as likely to favour B as A. So toss a coin for each one's sign.

    How often is the largest sum of a column then as large as `z`?
    """
    for flips in (FEW_FLIPS, MANY_FLIPS):
        by_luck = np.abs(_signs(len(shares), seed)[:flips] @ shares.astype(np.float32)).max(axis=1)
        as_large = (by_luck >= z - 1e-4).sum()
        if as_large >= 100:
            break
    # Hoeffding's bound on the same chance reaches further down than any number of tosses.
    bound = 2 * shares.shape[1] * np.exp(-(z**2) / 2)
    return float(min((as_large + 1) / (flips + 1), bound))


@lru_cache(maxsize=8)
def _signs(stretches: int, seed: int) -> np.ndarray:
    tosses = np.random.default_rng(seed).integers(2, size=(MANY_FLIPS, stretches), dtype=np.int8)
    return (2 * tosses - 1).astype(np.float32)


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's correction: the chance of even one false finding stays under the level."""
    order = np.argsort(p)
    corrected = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)]
