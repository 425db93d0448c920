"""What the models with a vocabulary share: writing word by word, and scoring real texts."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import torch

from tilm.errors import TilmError
from tilm.models.base import Model, Settings
from tilm.models.sampling import NextLogits, Request, write_texts
from tilm.streams import Stream
from tilm.text import SPECIAL_WORDS, UNKNOWN, Encoded, Vocabulary, detokenize, tokenize

MAX_VOCABULARY = 250_000
SCORING_MIN_COUNT = 2
LOGITS_PER_STEP = 6_000_000


class LanguageModel(Model):
    """A model that gives each next word a probability."""

    device = torch.device("cpu")

    @cached_property
    def tokenized(self) -> list[list[str]]:
        return [tokenize(text) for stream in self.training_streams for text in stream.texts]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        vocabulary = Vocabulary.of(self.tokenized, self.settings.min_count)
        if len(vocabulary) == len(SPECIAL_WORDS):
            raise TilmError(
                f"No word occurs {self.settings.min_count} times in {self.stream!r}; "
                "add texts or lower min_count."
            )
        if len(vocabulary) > MAX_VOCABULARY:
            raise TilmError(
                f"{self.stream!r} has {len(vocabulary):,} different words, and a model holds at "
                f"most {MAX_VOCABULARY:,}; raise min_count."
            )
        return vocabulary

    @cached_property
    def _scoring(self) -> Vocabulary:
        return Vocabulary(self.vocabulary.counts, SCORING_MIN_COUNT)

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self.tokenized))

    def _sample(self, request: Request) -> list[str]:
        texts = self._write(request, partial(self._reader, request), banned=[UNKNOWN])
        words = self.vocabulary.words
        return [detokenize(request.prefix + [words[word] for word in text]) for text in texts]

    @torch.inference_mode()
    def _write(
        self,
        request: Request,
        reader_for: Callable[[int], tuple[NextLogits, np.ndarray]],
        banned: Sequence[int],
    ) -> list[list[int]]:
        prefix = self.vocabulary.encode([request.prefix]).words.tolist()
        at_once, texts = max(64, LOGITS_PER_STEP // len(self.vocabulary)), []
        for done in range(0, request.n, at_once):
            reader, rows = reader_for(min(at_once, request.n - done))
            start = torch.as_tensor(rows, device=self.device)
            texts += write_texts(reader, start, prefix, banned, self._longest, request)
        return texts

    @cached_property
    def _folding(self) -> tuple[np.ndarray, np.ndarray]:
        """How the model's vocabulary folds into the scoring one.

        First, how much of each of the model's words goes to the unknown class. Second, each
        scored word's share of the word that stands for it: less than 1 if the model does not
        know it, for the model's unknown word is then divided by count.
        """
        known, scored, counts = self.vocabulary.index, self._scoring.index, self.vocabulary.counts
        dropped = {word: count for word, count in counts.items() if word not in known}
        rest = max(1, sum(count for word, count in dropped.items() if word not in scored))
        total = rest + sum(count for word, count in dropped.items() if word in scored)
        to_class = np.array([word not in scored for word in known], np.float32)
        to_class[UNKNOWN] = rest / total
        return to_class, np.array([dropped.get(word, total) / total for word in scored])

    @torch.inference_mode()
    def _word_scores(self, texts: Stream, observed: list[Stream]) -> pd.DataFrame:
        tokenized = [tokenize(text) for text in texts.texts]
        encoded, scored = self.vocabulary.encode(tokenized), self._scoring.encode(tokenized).targets
        to_class, shares = self._folding
        of_word, of_class = self._probabilities(encoded, texts.numbers, observed, to_class)
        p = np.where(scored == UNKNOWN, of_class, of_word * shares[scored])
        return pd.DataFrame(
            {
                "text": np.repeat(np.arange(len(texts)), encoded.lengths + 1),
                "unknown": scored == UNKNOWN,
                "log_probability": np.log(p.clip(min=np.finfo(np.float32).tiny)),
            }
        )

    @abstractmethod
    def _reader(self, request: Request, n: int) -> tuple[NextLogits, np.ndarray]:
        """The next-word function for `n` new texts, and the condition that each starts from."""

    @abstractmethod
    def _probabilities(
        self, texts: Encoded, periods: np.ndarray, observed: list[Stream], to_class: np.ndarray
    ) -> np.ndarray:
        """(2, predictions): P of each of `texts.targets`, and P of all words times `to_class`."""


class TrainedModel(LanguageModel):
    """A language model that learns by gradient descent, and keeps a record of how that went."""

    def __init__(
        self, stream: Stream, settings: Settings, device: torch.device, custom_generator: bool
    ) -> None:
        super().__init__(stream, settings)
        self.device, self.custom_generator = device, custom_generator
        self.losses: list[float] = []  # mean training loss of each epoch
        self.trial_perplexities: list[float] = []  # of the trial that chose the number of epochs

    @property
    def epochs(self) -> int:
        return len(self.losses)

    def _record(self) -> dict[str, Any]:
        names = "custom_generator", "losses", "trial_perplexities"
        return {name: getattr(self, name) for name in names}
