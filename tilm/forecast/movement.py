"""Which changes in topic shares are larger than those that shuffled dates would show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from tilm.paper.streams import Streams, check_streams, pooled
from tilm.paper.topics import TopicGenerator
from tilm.support.errors import check_seed

LEVEL = 0.05  # the chance of even one mark where nothing moves
SHUFFLES = 399
FEWEST_TEXTS = 10  # a smaller period is too wild to judge, and would raise the bar for all


@dataclass(frozen=True)
class Movement:
    """In `unusual` and `trend`, 1 is above chance or rising, -1 the opposite, and 0 neither."""

    shares: pd.DataFrame  # (periods, topic names); a period without texts has none
    unusual: pd.DataFrame  # each share against the topic's mean
    trend: pd.Series  # each topic over the whole span
    partial: pd.Index  # periods that the texts cover in part; they are not judged

    @property
    def moving(self) -> pd.Series:
        return (self.trend != 0) | (self.unusual != 0).any()


def topic_movement(
    topics: TopicGenerator, streams: Streams, seed: int = 0, names: Sequence[str] = ()
) -> Movement:
    """The shares of these streams' texts, pooled, and what in them is beyond chance."""
    stream = pooled(check_streams("streams", streams))
    mixes = topics.text_shares(stream.texts)
    timeline, names = np.arange(stream.first, stream.last + 1), list(names) or topics.names()
    shares = pd.DataFrame(mixes, columns=names).groupby(stream.numbers).mean().reindex(timeline)

    partial = stream.partial_periods
    whole = ~stream.periods.isin(partial)
    judged = whole & (stream.counts.to_numpy() >= FEWEST_TEXTS)
    places = stream.numbers - stream.first
    counted = whole[places]
    places, mixes = places[counted], mixes[counted]
    cells = (places, np.arange(len(places)))
    in_period = sparse.csr_array((judged[places] * 1.0, cells), shape=(len(timeline), len(places)))
    lateness = sparse.csr_array(places[None] * 1.0)

    rng = np.random.default_rng(check_seed(seed))
    unusual, (trend,) = beyond_chance(mixes, [in_period, lateness], rng)
    return Movement(
        shares.set_axis(stream.periods),
        pd.DataFrame(unusual, stream.periods, names),
        pd.Series(trend, names),
        partial,
    )


def beyond_chance(
    values: np.ndarray, families: list[sparse.csr_array], rng: np.random.Generator
) -> list[np.ndarray]:
    """Each row of a family weighs the texts, and so sums each column of `values`, (texts, columns).

    Gives the sign of each sum that is further from its mean than the family's furthest is in
    nearly all shuffles of the texts, and 0 for the rest. The families share the level.
    """
    if len(values) < 2:
        return [np.zeros((family.shape[0], values.shape[1]), int) for family in families]
    scores = ((values - values.mean(axis=0)) / values.std(axis=0).clip(min=1e-9)).astype(np.float32)
    weights = sparse.vstack(families, format="csr").astype(float)
    spread = np.sqrt(
        (weights.power(2).sum(axis=1) - weights.sum(axis=1) ** 2 / len(values)).clip(0)
    )
    weights = (sparse.diags_array(1 / np.where(spread > 1e-3, spread, np.inf)) @ weights).astype(
        np.float32
    )
    ends = np.cumsum([family.shape[0] for family in families])[:-1]

    furthest = []
    for _ in range(SHUFFLES):
        shuffled = np.split(weights @ scores.take(rng.permutation(len(scores)), axis=0), ends)
        furthest.append([np.abs(sums).max() for sums in shuffled])
    bars = np.quantile(furthest, 1 - LEVEL / len(families), axis=0, method="higher")
    real = np.split(weights @ scores, ends)
    return [
        np.sign(sums).astype(int) * (np.abs(sums) > bar + 1e-3)
        for sums, bar in zip(real, bars, strict=True)
    ]
