"""The probability that a model gives each word of a real text, which perplexity is made of.

A model that knows fewer words has an easier task. So all are scored on one scoring vocabulary:
the training words seen at least twice, and one class, "unknown", for all the rest.
"""

import numpy as np
import torch
from torch import Tensor, nn

from tilm.paper.text import PADDING, UNKNOWN, Encoded, Vocabulary
from tilm.paper.train import Batch
from tilm.paper.trial import held_out

SCORING_MIN_COUNT = 2
LEAST_NOVELTY = 1e-4  # even after a past with no new words, one may come


@torch.no_grad()
def word_probabilities(network: nn.Module, batch: Batch, in_class: Tensor) -> Tensor:
    """For each prediction, text by text: P of the real word, and P of the unknown class."""
    real = batch.targets != PADDING
    logits = network(batch.words, batch.history)[real]  # (predictions, vocabulary)
    p = torch.softmax(logits, dim=1)  # Eq. 11
    of_word = p.gather(1, batch.targets[real][:, None])[:, 0]
    of_class = p @ in_class
    return torch.stack([of_word, of_class])  # (2, predictions)


class Scoring:
    """Turns probabilities over a model's own vocabulary into ones over the scoring vocabulary.

    Words that only the model knows go into the unknown class. Words that only the scoring
    vocabulary knows get a part of the model's unknown word, by their counts.
    """

    def __init__(self, own: Vocabulary, scored: Vocabulary, reserve: float) -> None:
        self.vocabulary = scored
        self.reserve = reserve
        dropped = {word: count for word, count in own.counts.items() if word not in own.index}
        still_scored = sum(count for word, count in dropped.items() if word in scored.index)
        rest = max(1, sum(dropped.values()) - still_scored)
        total = still_scored + rest
        # For each of the model's words, how much of it goes into the class.
        self.in_class = np.array([word not in scored.index for word in own.words], np.float32)
        self.in_class[UNKNOWN] = rest / total
        # For each scored word, its part of the model's word that stands for it.
        self.parts = np.array([dropped.get(word, total) / total for word in scored.words])

    def log_probabilities(
        self, targets: np.ndarray, of_word: np.ndarray, of_class: np.ndarray
    ) -> np.ndarray:
        """`targets` are numbers in the scoring vocabulary."""
        unknown = targets == UNKNOWN
        p = np.where(unknown, of_class, of_word * self.parts[targets])
        p = (1 - self.reserve) * p + self.reserve * unknown
        return np.log(p.clip(min=np.finfo(np.float32).tiny))


def unknown_reserve(texts: Encoded, periods: np.ndarray) -> float:
    """The probability to set aside for unknown words, where training cannot teach it.

    A model learns how often to expect a new word from the words that occur only once. In most
    streams those are about as frequent as new words, and nothing is set aside. Boilerplate and
    reissued texts leave far fewer, and then the reserve makes up the difference.
    """
    uses = np.bincount(texts.words)
    rare = np.sum(uses == 1) / len(texts.targets)
    late = held_out(periods)[texts.text_of_word]
    new = ~np.isin(texts.words[late], texts.words[~late])
    novelty = max(new.sum() / max(late.sum(), 1), LEAST_NOVELTY)
    return float(novelty - rare) if rare < novelty / 2 else 0.0
