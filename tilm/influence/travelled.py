"""What went from a leader to its follower: words and phrases, and texts that show it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from tilm.influence.evidence import Pair
from tilm.influence.stories import tf_idf
from tilm.paper.periods import Calendar

WORDS_LISTED, EXAMPLES_LISTED = 10, 5
FEWEST_USES = 3  # in each stream
PLAINLY_ALIKE = 0.5  # a cosine
TEXTS_COMPARED = 500  # of each stream, for one term


@dataclass(frozen=True)
class Travelled:
    """Of a pair in which A leads by `first` to `last` periods."""

    pair: Pair
    calendar: Calendar
    first: int
    last: int

    def terms(self) -> pd.Series:
        """The terms that add most to the lead, by their numbers. No two have a word in common."""
        pair, (a, b) = self.pair, self.pair.usages(degree=0)
        signed = np.sign(pair.lags) * self._in_the_run(np.abs(pair.lags))
        signed = signed * pair.weights / pair.text_pairs
        weights = sparse.csr_array((signed, (pair.s, pair.t)), shape=(len(pair.periods),) * 2)
        weights.eliminate_zeros()
        added = a.products_by_term(b, weights)
        uses = np.minimum(*(counts.sum(axis=0) for counts in pair.counts))
        candidates = np.flatnonzero((added > 0) & (uses >= FEWEST_USES))
        # Chance adds to many terms. Those that are also in stories that led are the telling ones.
        of_a, of_b, _ = pair.stories_across()
        in_both = self._uses(of_a) * self._uses(of_b)
        lags = pair.numbers[of_b] - pair.numbers[of_a]
        stories_led = (np.sign(lags) * self._in_the_run(np.abs(lags))) @ in_both
        merit = added * np.sqrt(1 + stories_led.clip(min=0))
        merit[pair.corpus.word_count :] *= 1.5  # a phrase says more than either of its words
        chosen: list[int] = []
        taken: set[str] = set()
        for term in candidates[np.argsort(-merit[candidates])][: 10 * WORDS_LISTED]:
            words = pair.corpus.terms[term].split()
            if taken.isdisjoint(words) and not all(map(str.isdigit, words)):
                chosen.append(term)
                taken.update(words)
        listed = chosen[:WORDS_LISTED]
        return pd.Series(merit[listed] / merit.max(), listed)

    def curve(self, term: int) -> pd.DataFrame:
        """The share of each stream's texts that have the term, in each period that both fill."""
        a, b = (counts[:, [term]].toarray()[:, 0] for counts in self.pair.counts)
        shares = {"leader": a / self.pair.sizes_a, "follower": b / self.pair.sizes_b}
        return pd.DataFrame(shares, self.calendar.labels(self.pair.periods))

    def examples(self, terms: Iterable[int]) -> list[np.ndarray]:
        """Rows of the corpus, in pairs: retold stories, and then texts that share a term."""
        chosen: list[np.ndarray] = []
        taken: set[str] = set()
        for both in chain(self._retold(), filter(None, map(self._sharing, terms))):
            rows = self.pair.rows[list(both)]
            if taken.isdisjoint(self.pair.corpus.texts[rows]):
                chosen.append(rows)
                taken.update(self.pair.corpus.texts[rows])
            if len(chosen) == EXAMPLES_LISTED:
                break
        return chosen

    def _retold(self) -> Iterable[tuple[int, int]]:
        """The most alike first."""
        of_a, of_b, which = self.pair.stories_across()
        lags = self.pair.numbers[of_b] - self.pair.numbers[of_a]
        cosine = self.pair.stories.cosine[which]
        # If the follower had the story as soon as the leader, a later text of its shows nothing.
        is_news = ~np.isin(of_a, of_a[lags <= 0])
        fitting = np.flatnonzero(self._in_the_run(lags) & is_news & (cosine > PLAINLY_ALIKE))
        best_first = fitting[np.argsort(-cosine[fitting], kind="stable")]
        return zip(of_a[best_first], of_b[best_first], strict=True)

    def _sharing(self, term: int) -> tuple[int, int] | None:
        """The two most alike texts that have the term, with the leader's the earlier by the lag."""
        pair = self.pair
        has_it = pair.corpus.uses[:, [term]].toarray()[pair.rows, 0] > 0
        of_a = np.flatnonzero(has_it & pair.in_a)[:TEXTS_COMPARED]
        of_b = np.flatnonzero(has_it & ~pair.in_a)[:TEXTS_COMPARED]
        vectors = tf_idf(self._uses(np.concatenate([of_a, of_b])))
        cosine = (vectors[: len(of_a)] @ vectors[len(of_a) :].T).toarray()
        fitting = cosine * self._in_the_run(pair.numbers[of_b] - pair.numbers[of_a, None])
        a, b = np.unravel_index(fitting.argmax(), fitting.shape)
        return (int(of_a[a]), int(of_b[b])) if fitting.any() else None

    def _uses(self, positions: np.ndarray) -> sparse.csr_array:
        return self.pair.corpus.uses[self.pair.rows[positions]]

    def _in_the_run(self, lags: np.ndarray) -> np.ndarray:
        return (lags >= self.first) & (lags <= self.last)
