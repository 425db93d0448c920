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
    *((1, last) for last in (2, 3, 5, 8, MAX_LAG)),
    *((first, first + 2) for first in range(2, MAX_LAG - 1, 2)),
]
IN_RUN = np.array([(first <= LAGS) & (last >= LAGS) for first, last in RUNS]).T  # (LAGS, RUNS)
FEW_FLIPS, MANY_FLIPS = 1000, 20_000


@dataclass(frozen=True)
class Finding:
    """The strongest sign of a lead in a pair. `p` allows for all the lags and statistics tried."""

    p: float
    a_leads: bool
    run: tuple[int, int]
    z: float  # the lead in units of its noise


def find_lead(evidence: Evidence, seed: int, statistics: Collection[str] = STATISTICS) -> Finding:
    """Try each statistic, and their sum, on each run of lags."""
    tried = [in_units_of_noise(evidence.likeness[name]) for name in statistics]
    if len(tried) > 1:
        tried.append(sum(tried))
    # A's advantage in each stretch: (stretches, statistics x runs).
    advantages = np.hstack([advantage_of(likeness) @ IN_RUN for likeness in tried])
    shares = advantages / length_of(advantages)
    z = shares.sum(axis=0)
    best = int(np.abs(z).argmax())
    return Finding(
        chance_of(shares, seed), bool(z[best] >= 0), RUNS[best % len(RUNS)], abs(z[best])
    )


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


def chance_of(shares: np.ndarray, seed: int) -> float:
    """Without a lead, a stretch is as likely to favour B as A. So toss a coin for each one's sign.

    How often is the largest sum of a column then as large as the real one?
    """
    largest = np.abs(shares.sum(axis=0)).max()
    for flips in (FEW_FLIPS, MANY_FLIPS):
        by_luck = np.abs(_signs(len(shares), seed)[:flips] @ shares.astype(np.float32)).max(axis=1)
        as_large = (by_luck >= largest - 1e-4).sum()
        if as_large >= 100:
            break
    # Hoeffding's bound on the same chance reaches further down than any number of tosses.
    bound = 2 * shares.shape[1] * np.exp(-(largest**2) / 2)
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
