"""What the models with a vocabulary share: writing word by word, and scoring real texts."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np
import pandas as pd
import torch

from tilm.fast.sampler import NextLogits, write_texts
from tilm.models.base import Model, Observed, Request
from tilm.models.contract import Generators
from tilm.models.migrations import Arrays, Saved
from tilm.models.settings import Settings
from tilm.paper.perplexity import SCORING_MIN_COUNT, Scoring, unknown_reserve
from tilm.paper.streams import Stream
from tilm.paper.text import SPECIAL_WORDS, UNKNOWN, Encoded, Vocabulary, detokenize, tokenize
from tilm.support.devices import predicting, seeded_epochs
from tilm.support.errors import TilmError

MAX_VOCABULARY = 250_000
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
    def unknown_reserve(self) -> float:
        every_word = Vocabulary(self.vocabulary.counts, min_count=1)
        periods = np.concatenate([stream.numbers for stream in self.training_streams])
        return unknown_reserve(every_word.encode(self.tokenized), periods)

    @cached_property
    def scoring(self) -> Scoring:
        return Scoring(self.vocabulary, self._scoring_vocabulary(), self.unknown_reserve)

    def _scoring_vocabulary(self) -> Vocabulary:
        return Vocabulary(self.vocabulary.counts, SCORING_MIN_COUNT)

    @cached_property
    def longest(self) -> int:
        return max(map(len, self.tokenized))

    def _sample(self, request: Request) -> list[str]:
        texts = self._write(request, partial(self._reader, request), banned=[UNKNOWN])
        words = self.vocabulary.words
        return [detokenize([*request.prefix, *(words[word] for word in text)]) for text in texts]

    def _write(
        self,
        request: Request,
        reader_for: Callable[[int], tuple[NextLogits, np.ndarray]],
        banned: Sequence[int],
    ) -> list[list[int]]:
        prefix = self.vocabulary.encode([request.prefix]).words.tolist()
        drawing = (request.temperature, request.top_p, request.rng)
        at_once = max(64, LOGITS_PER_STEP // len(self.vocabulary))
        texts = []
        with predicting(self.device):
            for done in range(0, request.n, at_once):
                reader, rows = reader_for(min(at_once, request.n - done))
                start = torch.as_tensor(rows, device=self.device)
                texts += write_texts(reader, start, prefix, banned, self.longest, *drawing)
        return texts

    def scores_of(self, texts: Stream, observed: Observed) -> pd.DataFrame:
        tokenized = [tokenize(text) for text in texts.texts]
        encoded = self.vocabulary.encode(tokenized)
        with predicting(self.device):
            of_word, of_class = self._probabilities(encoded, texts.numbers, observed)
        scored = self.scoring.vocabulary
        targets = scored.encode(tokenized).targets
        unseen = [word not in scored.counts for text in tokenized for word in text]
        return pd.DataFrame(
            {
                "text": np.repeat(np.arange(len(texts)), encoded.lengths + 1),
                "unknown": targets == UNKNOWN,
                "log_probability": self.scoring.log_probabilities(targets, of_word, of_class),
                "unseen": np.insert(np.array(unseen, bool), encoded.lengths.cumsum(), False),
            }
        )

    @abstractmethod
    def _reader(self, request: Request, n: int) -> tuple[NextLogits, np.ndarray]:
        """The next-word function for `n` new texts, and the condition that each starts from."""

    @abstractmethod
    def _probabilities(self, texts: Encoded, periods: np.ndarray, observed: Observed) -> np.ndarray:
        """(2, predictions): P of each of `texts.targets`, and P of the unknown class there."""

    def _state(self) -> tuple[Saved, Arrays]:
        return {"unknown_reserve": self.unknown_reserve}, {}

    def _restore(self, saved: Saved, arrays: Arrays) -> None:
        self.unknown_reserve = saved["unknown_reserve"]


class TrainedModel(LanguageModel):
    """A language model that learns by gradient descent, and keeps a record of how that went."""

    def __init__(
        self, stream: Stream, settings: Settings, generators: Generators, device: torch.device
    ) -> None:
        super().__init__(stream, settings)
        self.generators, self.device = generators, device
        self.losses: list[float] = []  # mean training loss of each epoch
        self.trial_perplexities: list[float] = []  # of the trial that chose the number of epochs

    @property
    def epochs(self) -> int:
        return len(self.losses)

    def recorded(self, losses: Iterator[float]) -> Iterator[int]:
        """Run a training loop under the model's seed, and yield each finished epoch's number."""
        for loss in seeded_epochs(losses, self.settings.seed, self.device):
            if not math.isfinite(loss):
                raise TilmError(
                    f"The loss diverged in epoch {self.epochs + 1}; lower the learning_rate, "
                    "and check any generator of your own."
                )
            self.losses.append(loss)
            yield self.epochs

    def _state(self) -> tuple[Saved, Arrays]:
        saved, arrays = super()._state()
        saved["own_classes"] = self.generators.own
        saved["losses"] = self.losses
        saved["trial_perplexities"] = self.trial_perplexities
        return saved, arrays

    def _restore(self, saved: Saved, arrays: Arrays) -> None:
        super()._restore(saved, arrays)
        self.losses = saved["losses"]
        self.trial_perplexities = saved["trial_perplexities"]
