"""Do A's texts resemble B's later ones more than B's resemble A's later ones?

For two periods s and t, take the mean likeness of A's texts at s to B's at t, and that of B's at
s to A's at t. If it is mere chance which stream a text is in, the two are equal on average,
whatever the streams' sizes, rhythms and common drift. That holds only while no weight depends on
the stream that a text is in. Likeness is measured twice: by shared stories, and by shared words.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tilm.influence.stories import Stories
from tilm.influence.terms import Corpus
from tilm.influence.usage import Usage

MAX_LAG = 12
LAGS = np.arange(-MAX_LAG, MAX_LAG + 1)  # at a positive lag, A comes first
MOST_STRETCHES = 48
PHASES = 7  # parts of a period, such as the days of a week
LONGEST_ODDS = 10.5
TREND_DEGREE = 2  # of two slow trends one is ahead by luck, so a lead must show without them


@dataclass(frozen=True)
class Evidence:
    """Weighted sums of likeness, and the sums of their weights. All are (stretches, LAGS)."""

    likeness: dict[str, np.ndarray]  # by statistic
    swift: dict[str, np.ndarray]  # the same, without each term's slow trend
    weights: np.ndarray  # the same at a lag and at its opposite


@dataclass(frozen=True)
class Sides:
    """The texts of two streams: their `rows` in the corpus, which are A's, and their periods."""

    rows: np.ndarray
    in_a: np.ndarray
    numbers: np.ndarray

    def where(self, keep: np.ndarray) -> "Sides":
        return Sides(self.rows[keep], self.in_a[keep], self.numbers[keep])

    def swapped(self) -> "Sides":
        return Sides(self.rows, ~self.in_a, self.numbers)

    def delayed(self, periods: int) -> "Sides":
        """With B's texts so many periods later."""
        return Sides(self.rows, self.in_a, self.numbers + periods * ~self.in_a)

    def while_both_run(self) -> "Sides":
        """From the later of the two starts to the earlier of the two ends."""
        a, b = self.numbers[self.in_a], self.numbers[~self.in_a]
        first, last = max(a.min(), b.min()), min(a.max(), b.max())
        return self.where((self.numbers >= first) & (self.numbers <= last))

    def in_step(self, phases: np.ndarray, seed: int) -> "Sides":
        """Drop texts at random until both streams are spread alike within a period.

        Friday is nearer to next Monday than Monday to next Friday, so by weeks, a stream that
        appears on Fridays would seem to lead one that appears on Mondays.
        """
        a = np.bincount(phases[self.in_a], minlength=PHASES) / self.in_a.sum()
        b = np.bincount(phases[~self.in_a], minlength=PHASES) / (~self.in_a).sum()
        own = np.where(self.in_a, a[phases], b[phases])
        luck = np.random.default_rng(seed).random(len(phases))
        return self.where(luck * own < np.minimum(a, b)[phases])


class Pair:
    """Two streams, A and B, in the periods in which both have texts."""

    def __init__(self, corpus: Corpus, stories: Stories, sides: Sides) -> None:
        self.corpus, self.all_stories, self.sides = corpus, stories, sides
        self.periods = np.intersect1d(sides.numbers[sides.in_a], sides.numbers[~sides.in_a])
        shared = np.isin(sides.numbers, self.periods)
        self.rows, self.in_a = sides.rows[shared], sides.in_a[shared]
        self.numbers = sides.numbers[shared]
        self.places = np.searchsorted(self.periods, self.numbers)  # of each text's period
        self.sizes_a = np.bincount(self.places[self.in_a], minlength=len(self.periods))
        self.sizes_b = np.bincount(self.places[~self.in_a], minlength=len(self.periods))
        self.stories = self._own(stories)

        # Every period s of A with every period t of B that is within reach, as places.
        s = np.arange(len(self.periods)).repeat(len(LAGS))
        t = s + np.tile(LAGS, len(self.periods))
        exists = (t >= 0) & (t < len(self.periods))
        s, t = s[exists], t[exists]
        lags = self.periods[t] - self.periods[s]
        near = np.abs(lags) <= MAX_LAG
        self.s, self.t, self.lags = s[near], t[near], lags[near]

        # Two means are compared, and the one over fewer pairs of texts limits what they can tell.
        self.text_pairs = self.sizes_a[self.s] * self.sizes_b[self.t].astype(float)
        opposite_pairs = self.sizes_a[self.t] * self.sizes_b[self.s].astype(float)
        self.weights = 2 / (1 / self.text_pairs + 1 / opposite_pairs)
        # If that one is over far fewer, it is nearly always too low and now and then far too high.
        odds = self.text_pairs / opposite_pairs
        self.weights[np.maximum(odds, 1 / odds) > LONGEST_ODDS] = 0

    def with_sides(self, sides: Sides) -> "Pair":
        return Pair(self.corpus, self.all_stories, sides)

    def _own(self, stories: Stories) -> Stories:
        """The stories within reach among these texts, as positions in `rows`."""
        position = np.full(len(self.corpus.texts), -1, np.int32)
        position[self.rows] = np.arange(len(self.rows))
        ours = position >= 0
        own = stories.where(ours[stories.earlier] & ours[stories.later])
        own = Stories(position[own.earlier], position[own.later], own.cosine)
        return own.where(np.abs(self.numbers[own.later] - self.numbers[own.earlier]) <= MAX_LAG)

    @cached_property
    def evidence(self) -> Evidence:
        if not len(self.periods):
            nothing = np.zeros((1, len(LAGS)))
            neither = {"stories": nothing, "words": nothing}
            return Evidence(neither, neither, nothing)

        def weighed(totals: np.ndarray) -> np.ndarray:
            return self._by_stretch(self.weights * totals / self.text_pairs)

        stories = weighed(self._shared_stories())
        a, b = self.usages(degree=0)
        raw = a.raw_products(b, self.s, self.t, MAX_LAG)
        words = weighed(raw - a.expected_products(b, self.s, self.t))
        a, b = self.usages(TREND_DEGREE)
        swift_words = weighed(raw - a.expected_products(b, self.s, self.t))
        return Evidence(
            {"stories": stories, "words": words},
            {"stories": stories, "words": swift_words},
            self._by_stretch(self.weights),
        )

    def _by_stretch(self, values: np.ndarray) -> np.ndarray:
        """Sum by lag, and by the stretch of time that holds the midpoint of s and t."""
        stretches = min(len(self.periods), MOST_STRETCHES)
        stretch = (self.s + self.t) * stretches // (2 * len(self.periods))
        cell = stretch * len(LAGS) + self.lags + MAX_LAG
        return np.bincount(cell, values, stretches * len(LAGS)).reshape(stretches, len(LAGS))

    def stories_across(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The stories that both tell: A's text, B's text, and the story's place in `stories`."""
        one, other = self.stories.earlier, self.stories.later
        across = np.flatnonzero(self.in_a[one] != self.in_a[other])
        one, other = one[across], other[across]
        a_is_first = self.in_a[one]
        return np.where(a_is_first, one, other), np.where(a_is_first, other, one), across

    def _shared_stories(self) -> np.ndarray:
        """How many stories A tells at s and B at t."""
        told = np.concatenate([self.stories.earlier, self.stories.later])
        tellings = np.bincount(told, minlength=len(self.rows))
        of_a, of_b, _ = self.stories_across()
        # A story that is told ten times is still one story, so its pairs share their weight.
        weights = 1 / np.sqrt(tellings[of_a] * tellings[of_b])
        cells = (self.places[of_a], self.places[of_b])
        return sparse.csr_array((weights, cells), shape=(len(self.periods),) * 2)[self.s, self.t]

    @cached_property
    def counts(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """For A and for B, how many texts have each term: (periods, terms)."""
        tables = []
        for side in (self.in_a, ~self.in_a):
            by_term = self.corpus.uses[self.rows[side]].tocsc()
            # A text's row becomes its period's. Going by term leaves every row sorted.
            by_term.indices = self.places[side].astype(by_term.indices.dtype)[by_term.indices]
            parts = (by_term.data, by_term.indices, by_term.indptr)
            table = sparse.csc_array(parts, (len(self.periods), by_term.shape[1])).tocsr()
            table.sum_duplicates()
            tables.append(table)
        return tables[0], tables[1]

    @cached_property
    def uses(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """A's and B's. A use weighs less if the term is common, and less in a burst."""
        a, b = self.counts
        worth = a + b
        periods_with = np.bincount(worth.indices, minlength=worth.shape[1])
        rarity = np.log1p(len(self.periods) / periods_with.clip(min=1), dtype=np.float32)
        worth.data = rarity[worth.indices] / np.sqrt(worth.data)
        return a * worth, b * worth

    def usages(self, degree: int) -> tuple[Usage, Usage]:
        """Beyond each term's mean (degree 0), or beyond a curve through time of that degree."""
        mix = 1 / (1 / self.sizes_a + 1 / self.sizes_b)  # the same mix of periods for both
        time = (self.periods - self.periods.mean()) / (np.ptp(self.periods) or 1)
        powers = np.vander(time, degree + 1)
        a, b = self.uses
        return Usage.fit(a, self.sizes_a, powers, mix), Usage.fit(b, self.sizes_b, powers, mix)
