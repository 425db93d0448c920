"""The two models without a network: the bigram baseline and the replay control."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tilm.fast.sampler import NextLogits
from tilm.models.base import Model, Observed, Request
from tilm.models.language import LanguageModel
from tilm.paper.baselines import KneserNey, latest_texts
from tilm.paper.text import Encoded, tokenize
from tilm.support.errors import TilmError


class Bigram(LanguageModel):
    @cached_property
    def pairs(self) -> KneserNey:
        return KneserNey(self.vocabulary.encode(self.tokenized), len(self.vocabulary))

    def _reader(self, request: Request, n: int) -> tuple[NextLogits, np.ndarray]:
        def next_logits(words: Tensor, parents: Tensor) -> Tensor:
            last, rows = np.unique(words.numpy(), return_inverse=True)
            return torch.from_numpy(self.pairs.after(last)).float().log_()[rows]

        return next_logits, np.zeros(n, np.int64)

    def _probabilities(self, texts: Encoded, periods: np.ndarray, observed: Observed) -> np.ndarray:
        of_word = self.pairs.of_pairs(texts.inputs, texts.targets)
        of_class = self.pairs.of_class(texts.inputs, self.scoring.in_class)
        return np.stack([of_word, of_class])


class Replay(Model):
    """Hands back real texts of the latest earlier period that has any."""

    @property
    def followed(self) -> list[str]:
        return [self.stream.name]

    def _sample(self, request: Request) -> list[str]:
        (observed,) = request.observed
        since = observed and observed.cut(self.stream.last + 1, request.period - 1)
        texts = latest_texts(since or self.stream, request.period)
        if not texts:
            raise TilmError(
                f"replay has no earlier texts; ask for a period after {self.stream.periods[0]}."
            )
        start = list(request.prefix)
        if start:
            texts = tuple(text for text in texts if tokenize(text)[: len(start)] == start)
        if not texts:
            raise TilmError(
                "No text to replay starts with that prefix; shorten it or leave it out."
            )
        rows = np.resize(request.rng.permutation(len(texts)), request.n)
        return [texts[row] for row in rows]
