"""The interface that every model shares."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tilm.errors import TilmError, check_number, check_seed, check_whole
from tilm.history import TopicTrack
from tilm.models.sampling import Request
from tilm.models.storage import write_model
from tilm.streams import Stream, check_stream, check_streams
from tilm.text import tokenize

MAX_SAMPLES = 1_000_000

Streams = Stream | Sequence[Stream]


@dataclass(frozen=True)
class Settings:
    """What `train` was asked for. The defaults are in `train`."""

    model: str
    topics: int
    window: int
    influence_size: int
    standardise: bool
    epochs: int | None
    min_count: int
    seed: int


class Model(ABC):
    """Writes texts for a period, and scores real ones."""

    def __init__(self, stream: Stream, settings: Settings) -> None:
        self.stream, self.settings = stream, settings

    @property
    def name(self) -> str:
        return self.settings.model

    @property
    def training_streams(self) -> list[Stream]:
        """The streams whose words the model has learned, and so could copy."""
        return [self.stream]

    def sample(
        self,
        period: Any,
        n: int = 10,
        seed: int = 0,
        *,
        temperature: float = 1.0,
        top_p: float = 1.0,
        prefix: str = "",
        history: Streams | None = None,
        stream: str | None = None,
        topic_history: pd.DataFrame | None = None,
    ) -> list[str]:
        """Write `n` texts for `period`. The same arguments give the same texts.

        `topic_history` asks "what if": pass an edited copy of `self.topic_history(period)`.
        """
        if not isinstance(prefix, str):
            raise TilmError(f"prefix is {prefix!r}; give the first words as one string.")
        request = Request(
            period=self.stream.calendar.number(period),
            n=check_whole("n", n, 1, MAX_SAMPLES),
            rng=np.random.default_rng(check_seed(seed)),
            temperature=check_number("temperature", temperature, 1e-6, 100),
            top_p=check_number("top_p", top_p, 1e-6, 1),
            prefix=tokenize(prefix),
            observed=self._observed(history),
            topic_history=None if topic_history is None else self._edited(topic_history),
        )
        return self.for_stream(stream)._sample(request)

    def perplexity(
        self, texts: Stream, *, history: Streams | None = None, stream: str | None = None
    ) -> float:
        """Per word, end marker included, over the scoring vocabulary (see `word_scores`)."""
        scores = self.word_scores(texts, history=history, stream=stream)
        return float(np.exp(-scores["log_probability"].mean()))

    def word_scores(
        self, texts: Stream, *, history: Streams | None = None, stream: str | None = None
    ) -> pd.DataFrame:
        """One row for each word and end marker: `text`, `unknown` and `log_probability`.

        Every model is scored on the training words seen at least twice, plus one class for the
        rest, so that perplexities compare whatever `min_count` was.
        """
        return self.for_stream(stream)._word_scores(
            check_stream("texts", texts, self.stream.calendar), self._observed(history)
        )

    def influence_vector(self, period: Any, *, history: Streams | None = None) -> np.ndarray:
        """γ for a period."""
        raise TilmError(f"{self.name} has no influence vector for a period; train model='tilm'.")

    @property
    def tracks(self) -> Sequence[TopicTrack]:
        """The topics and shares of each stream whose history the model reads."""
        return []

    def topic_history(self, period: Any, *, history: Streams | None = None) -> pd.DataFrame:
        """The topic shares that stand behind `period`: a row for each stream and earlier period."""
        if not self.tracks:
            raise TilmError(f"{self.name} reads no topic history; train model='tilm'.")
        number, window = self.stream.calendar.number(period), self.settings.window
        tracks = self._tracks_before(number, self._observed(history))
        before = np.arange(number - window, number)
        labels = [[track.name for track in tracks], self.stream.calendar.labels(before)]
        index = pd.MultiIndex.from_product(labels, names=["stream", "period"])
        table = pd.DataFrame(np.vstack([track.at(before) for track in tracks]), index)
        return table.rename_axis(columns="topic")

    def _tracks_before(self, period: int, observed: list[Stream]) -> Sequence[TopicTrack]:
        return self.tracks

    def _edited(self, topic_history: pd.DataFrame) -> np.ndarray:
        shape = self.topic_history(self.stream.periods[0]).shape
        shares = (
            pd.DataFrame(np.atleast_2d(topic_history))
            .apply(pd.to_numeric, errors="coerce")
            .to_numpy(float)
        )
        if shares.shape != shape or not (np.abs(shares - 0.5) <= 0.5).all():
            raise TilmError(
                f"topic_history must hold {shape[0]} rows of {shape[1]} shares, 0 to 1."
            )
        return shares.reshape(1, -1)

    def save(self, folder: str | Path) -> None:
        """Write the model, with its training texts, as JSON and safetensors."""
        description, arrays = self._state()
        shared = {"settings": vars(self.settings), "stream": self.stream.to_json()}
        write_model(folder, shared | description, arrays)

    def for_stream(self, name: str | None) -> "Model":
        """The model as it writes the stream of this name. Only the forecaster has several."""
        if name not in (None, self.stream.name):
            raise TilmError(f"This model writes {self.stream.name!r} only; leave out stream=.")
        return self

    def _observed(self, history: Streams | None) -> list[Stream]:
        return [] if history is None else check_streams("history", history, self.stream.calendar)

    @abstractmethod
    def _sample(self, request: Request) -> list[str]: ...

    @abstractmethod
    def _word_scores(self, texts: Stream, observed: list[Stream]) -> pd.DataFrame: ...

    def _state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {}, {}

    def __repr__(self) -> str:
        return f"Model({self.name!r}, trained on {self.stream!r})"
