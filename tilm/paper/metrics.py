"""Algorithm 2 (section 4.2): time-aware BLEU and ROUGE. Also perplexity, and copies.

`tilm.time_aware_bleu` and `tilm.time_aware_rouge` give these numbers sooner; see `fast/ngrams.py`.
"""

import math
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tilm.paper.streams import texts_in
from tilm.paper.text import tokenize, wording
from tilm.support.errors import check_some_texts

TIE = 1e-12  # scores this close, relatively, differ only by rounding
Words = Sequence[str]


def time_aware(
    samples: Sequence[str], references: Sequence[str], score: Callable[[Words, Words], float]
) -> float:
    """Algorithm 2, for the samples and the real texts of one period."""
    total = 0.0  # line 2
    unused: list[Words] = []
    for sample in samples:  # line 4
        if not unused:  # the paper does not say what happens then; we start again
            unused = [tokenize(text) for text in references]
        scores = [score(tokenize(sample), reference) for reference in unused]  # lines 5-7
        good_enough = max(scores) * (1 - TIE)
        best = next(i for i, value in enumerate(scores) if value >= good_enough)  # line 8
        total += scores[best]  # line 9
        del unused[best]  # line 10
    return total / len(samples)  # line 12


def ngrams(words: Words, n: int) -> Counter:
    """Every run of n neighbouring words, with its count."""
    return Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1))


def matches(sample: Words, reference: Words, n: int) -> int:
    """How many n-grams the two share. Each counts as often as it is in both."""
    return (ngrams(sample, n) & ngrams(reference, n)).total()


def bleu(sample: Words, reference: Words, order: int = 4, smoothing: str = "method1") -> float:
    """The geometric mean of the shares of n-grams that match, less a penalty for brevity."""
    if not matches(sample, reference, 1):
        return 0.0
    log_score = min(0, 1 - len(reference) / len(sample))
    for n in range(1, order + 1):
        possible = max(ngrams(sample, n).total(), 1)
        share = matches(sample, reference, n) / possible
        log_score += math.log(share or share_without_a_match(possible, smoothing)) / order
    return math.exp(log_score)


def share_without_a_match(possible: Any, smoothing: str) -> Any:
    """What an order with no match counts as, since a share of 0 has no logarithm."""
    return {"method1": 0.1 / possible, "none": sys.float_info.min, "skip": 1.0}[smoothing]


def rouge_n(sample: Words, reference: Words, n: int) -> float:
    """The n-grams that match, as a share of the two texts' mean number."""
    both = ngrams(sample, n).total() + ngrams(reference, n).total()
    return 2 * matches(sample, reference, n) / max(both, 1)


def rouge_l(sample: Words, reference: Words) -> float:
    """The longest sequence of words that both have in order, as a share of their mean length."""
    # longest[i, j] is for the first i words of the sample and the first j of the reference.
    longest = np.zeros((len(sample) + 1, len(reference) + 1))
    for i, word in enumerate(sample):
        for j, other in enumerate(reference):
            if word == other:
                longest[i + 1, j + 1] = longest[i, j] + 1
            else:
                longest[i + 1, j + 1] = max(longest[i, j + 1], longest[i + 1, j])
    return 2 * longest[-1, -1] / max(len(sample) + len(reference), 1)


def perplexity(log_probabilities: Any) -> float:
    """The model is as unsure of a word as if it chose among this many equally likely ones."""
    return float(np.exp(-np.mean(log_probabilities)))


class Originals:
    """Real texts, against which a sample is a copy if it has the same words."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._wordings = {wording(text) for text in texts}

    def copied(self, samples: Iterable[str]) -> np.ndarray:
        return np.array([wording(sample) in self._wordings for sample in samples])


def copy_share(samples: Iterable[str], texts: Any) -> float:
    """The share of samples that are one of `texts` word for word. Streams serve as texts too."""
    originals = Originals(texts_in("texts", texts))
    return float(originals.copied(check_some_texts("samples", samples)).mean())
