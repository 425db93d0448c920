"""The two models without a network: the bigram baseline and the replay control."""

from functools import cached_property

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor

from tilm.errors import TilmError
from tilm.models.base import Model
from tilm.models.language import LanguageModel
from tilm.models.sampling import NextLogits, Request
from tilm.streams import Stream
from tilm.text import Encoded, tokenize

DISCOUNT = 0.75


class Bigram(LanguageModel):
    """Interpolated Kneser-Ney: P(w | v) = discounted[v, w] + leftover[v] * backoff[w]."""

    @cached_property
    def _tables(self) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
        encoded, size = self.vocabulary.encode(self.tokenized), len(self.vocabulary)
        pairs = (encoded.inputs, encoded.targets)
        counts = sparse.csr_array((np.ones(len(pairs[0])), pairs), shape=(size, size))
        discounted = counts - DISCOUNT * counts.sign()
        discounted = sparse.diags_array(1 / np.maximum(counts.sum(1), 1)) @ discounted
        contexts = np.maximum(counts.sign().sum(0), 1)  # the unknown word may never have occurred
        return discounted, 1 - discounted.sum(1), contexts / contexts.sum()

    def _reader(self, request: Request, n: int) -> tuple[NextLogits, np.ndarray]:
        discounted, leftover, backoff = self._tables

        def next_logits(words: Tensor, parents: Tensor) -> Tensor:
            last, rows = np.unique(words.numpy(), return_inverse=True)
            p = discounted[last].toarray() + np.outer(leftover[last], backoff)
            return torch.from_numpy(p).float().log_()[rows]

        return next_logits, np.zeros(n, np.int64)

    def _probabilities(
        self, texts: Encoded, periods: np.ndarray, observed: list[Stream], to_class: np.ndarray
    ) -> np.ndarray:
        discounted, leftover, backoff = self._tables
        last, target = texts.inputs, texts.targets
        of_class = discounted @ to_class + leftover * (backoff @ to_class)
        return np.stack(
            [discounted[last, target] + leftover[last] * backoff[target], of_class[last]]
        )


class Replay(Model):
    """Hands back real texts of the latest earlier period that has any."""

    def _sample(self, request: Request) -> list[str]:
        own = [stream for stream in request.observed if stream.name == self.stream.name]
        since = [stream.cut(self.stream.last + 1, request.period - 1) for stream in own]
        past = next(filter(None, [*since, self.stream.cut(last=request.period - 1)]), None)
        if past is None:
            raise TilmError(
                f"replay has no earlier texts; ask for a period after {self.stream.periods[0]}."
            )
        start = request.prefix
        latest = past.texts[np.searchsorted(past.numbers, past.last) :]
        texts = [text for text in latest if not start or tokenize(text)[: len(start)] == start]
        if not texts:
            raise TilmError(
                "No text to replay starts with that prefix; shorten it or leave it out."
            )
        return [texts[row] for row in np.resize(request.rng.permutation(len(texts)), request.n)]

    def _word_scores(self, texts: Stream, observed: list[Stream]) -> pd.DataFrame:
        raise TilmError("replay gives new texts no probability; score its samples, or use bigram.")
