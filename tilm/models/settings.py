"""A call of `train`, checked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from tilm.models.contract import Generators
from tilm.paper.stop_words import StopWords
from tilm.paper.streams import Stream
from tilm.paper.topics import MAX_TOPICS
from tilm.support.errors import MAX_SEED, check_number, check_switch, check_whole

WHOLE_NUMBERS = {
    "topics": (2, MAX_TOPICS),
    "window": (1, 1_000),
    "influence_size": (1, 4_096),
    "width": (1, 8_192),
    "batch_words": (1, 100_000),
    "epochs": (1, 10_000),
    "min_count": (1, 10**6),
    "seed": (0, MAX_SEED),
}
LEFT_TO_THE_MODEL = ("width", "learning_rate", "batch_words", "epochs")  # if they are None


@dataclass(frozen=True)
class Settings:
    """The arguments that are saved with a model. The defaults are in `train`."""

    model: str
    topics: int
    window: int
    influence_size: int
    width: int | None
    learning_rate: float | None
    batch_words: int | None
    standardise: bool
    epochs: int | None
    min_count: int
    keep_repeats: bool
    seed: int

    @classmethod
    def checked(cls, **given: Any) -> "Settings":
        for name, value in given.items():
            if value is None and name in LEFT_TO_THE_MODEL:
                continue
            if name in WHOLE_NUMBERS:
                given[name] = check_whole(name, value, *WHOLE_NUMBERS[name])
            elif name == "learning_rate":
                given[name] = check_number(name, value, 1e-6, 1)
            elif name in ("standardise", "keep_repeats"):
                check_switch(name, value)
        return cls(**given)

    def as_read(self, stream: Stream) -> Stream:
        """The stream as the model reads it."""
        return stream if self.keep_repeats else stream.without_repeats()


@dataclass(frozen=True)
class Order:
    """All that a model's `fit` is given."""

    stream: Stream
    sources: list[Stream]
    settings: Settings
    generators: Generators
    stop_words: StopWords
    recipe: Any  # the forecaster's
    device: torch.device
    on_epoch: Callable[[Any, int], None] | None
