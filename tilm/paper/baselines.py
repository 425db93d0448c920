"""The models that TILM is compared with (section 4.3 and Table 2), and our two controls.

The LSTM, RILSTM and period-vector are `Tilm` with no Influence Generator. What stands in for
the topic history is then γ itself, and each has a function here that makes it.
"""

import numpy as np
from scipy import sparse
from torch import Tensor

from tilm.paper.model import Tilm
from tilm.paper.streams import Stream
from tilm.paper.text import Encoded

DISCOUNT = 0.75


def no_influence(periods: np.ndarray) -> np.ndarray:
    """The LSTM: γ has no numbers at all."""
    return np.zeros((len(periods), 0))


def random_influence(periods: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """RILSTM: fresh noise for each text, which says nothing of its period."""
    return rng.standard_normal((len(periods), size))


def period_tags(periods: np.ndarray, tagged: np.ndarray, tags: np.ndarray) -> np.ndarray:
    """period-vector: each period in `tagged` has a random tag, which later ones keep."""
    latest = np.searchsorted(tagged, periods, side="right") - 1
    return tags[latest.clip(min=0)]


class Iilstm(Tilm):
    """IILSTM: the LSTM reads words alone, and the influence comes after it.

    Here the Influence Generator gives a logit for each word. Adding two sets of logits
    multiplies their distributions.
    """

    def forward(self, words: Tensor, history: Tensor) -> Tensor:
        no_gamma = history[:, :0]  # (texts, 0)
        fits_the_text = self.sequence_generator(words, no_gamma)  # (texts, steps, vocabulary)
        fits_the_period = self.influence_generator(history)  # (texts, vocabulary)
        return fits_the_text + fits_the_period[:, None]


class KneserNey:
    """The bigram model: P(w | v) = discounted[v, w] + leftover[v] * backoff[w]."""

    def __init__(self, texts: Encoded, vocabulary_size: int) -> None:
        pairs = (texts.inputs, texts.targets)
        ones = np.ones(len(texts.targets))
        counts = sparse.csr_array((ones, pairs), shape=(vocabulary_size, vocabulary_size))
        seen = counts.sign()
        uses = np.maximum(counts.sum(axis=1), 1)
        self.discounted = sparse.diags_array(1 / uses) @ (counts - DISCOUNT * seen)
        self.leftover = 1 - self.discounted.sum(axis=1)
        kinds_before = np.maximum(seen.sum(axis=0), 1)  # the unknown word may never have occurred
        self.backoff = kinds_before / kinds_before.sum()

    def after(self, last: np.ndarray) -> np.ndarray:
        """P of every word after each of these: (words, vocabulary)."""
        return self.discounted[last].toarray() + np.outer(self.leftover[last], self.backoff)

    def of_pairs(self, last: np.ndarray, following: np.ndarray) -> np.ndarray:
        """P(following | last), for each pair."""
        return self.discounted[last, following] + self.leftover[last] * self.backoff[following]

    def of_class(self, last: np.ndarray, members: np.ndarray) -> np.ndarray:
        """P of a class of words after each of these. `members` has each word's share in it."""
        after_each = self.discounted @ members + self.leftover * (self.backoff @ members)
        return after_each[last]


def latest_texts(stream: Stream, period: int) -> tuple[str, ...]:
    """replay: the real texts of the latest period before this one that has any."""
    past = stream.cut(last=period - 1)
    if past is None:
        return ()
    return past.texts[np.searchsorted(past.numbers, past.last) :]
