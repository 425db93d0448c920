"""The interface that every model shares."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from tilm.catalogue import MODELS, Kind
from tilm.models.migrations import Arrays, Saved
from tilm.models.settings import Order, Settings
from tilm.paper.history import TopicTrack
from tilm.paper.metrics import perplexity
from tilm.paper.streams import Stream, Streams, check_stream, check_streams, match_by_name
from tilm.paper.text import tokenize
from tilm.support.errors import TilmError, check_number, check_seed, check_whole, storable
from tilm.support.storage import write_model

MAX_SAMPLES = 1_000_000
MOST_UNSEEN_SHARE = 0.5

# For each stream that a model follows: its texts as observed since training, if any were given.
Observed = Sequence[Stream | None]


@dataclass(frozen=True)
class Request:
    """A checked call of `sample`."""

    period: int
    n: int
    rng: np.random.Generator
    temperature: float = 1.0
    top_p: float = 1.0
    prefix: Sequence[str] = ()
    observed: Observed = ()
    topic_history: np.ndarray | None = None  # (1, streams * r * topics), in place of the real one


class Model(ABC):
    """Writes texts for a period, and scores real ones."""

    def __init__(self, stream: Stream, settings: Settings) -> None:
        self.stream, self.settings = stream, settings

    @classmethod
    def fit(cls, order: Order) -> Self:
        """For a model that needs nothing but its stream. So is `from_state`."""
        return cls(order.stream, order.settings)

    @classmethod
    def from_state(cls, saved: Saved, arrays: Arrays, generators: Any, device: Any) -> Self:
        model = cls(Stream.from_json(saved["stream"]), Settings(**saved["settings"]))
        model._restore(saved, arrays)
        return model

    @property
    def name(self) -> str:
        return self.settings.model

    @property
    def kind(self) -> Kind:
        return MODELS[self.name]

    @property
    def training_streams(self) -> list[Stream]:
        """The streams whose words the model has learned, and so could copy."""
        return [self.stream]

    @property
    def tracks(self) -> Sequence[TopicTrack]:
        """The topics and shares of each stream whose history the model reads."""
        return []

    @property
    def followed(self) -> list[str]:
        """The names of the streams that `history=` can bring up to date."""
        return [track.name for track in self.tracks]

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
        writer = self.for_stream(stream)
        request = Request(
            period=self.stream.calendar.number(period),
            n=check_whole("n", n, 1, MAX_SAMPLES),
            rng=np.random.default_rng(check_seed(seed)),
            temperature=check_number("temperature", temperature, 1e-6, 100),
            top_p=check_number("top_p", top_p, 1e-6, 1),
            prefix=tokenize(storable(prefix)),
            observed=self._observed(history),
            topic_history=None if topic_history is None else writer._edited(topic_history),
        )
        return writer._sample(request)

    def perplexity(
        self, texts: Stream, *, history: Streams | None = None, stream: str | None = None
    ) -> float:
        """Per word, end marker included, over the scoring vocabulary (see `word_scores`)."""
        scores = self._scores(texts, history, stream)
        words = len(scores) - scores["text"].nunique()  # without the end markers
        unseen_share = scores["unseen"].sum() / max(words, 1)
        if unseen_share > MOST_UNSEEN_SHARE:
            raise TilmError(
                f"{unseen_share:.0%} of these words never occur in the training texts. Unknown "
                "words count as one class, which is easy to predict, so the perplexity would "
                "flatter the model. Train on more text of this kind, or read word_scores."
            )
        return perplexity(scores["log_probability"])

    def word_scores(
        self, texts: Stream, *, history: Streams | None = None, stream: str | None = None
    ) -> pd.DataFrame:
        """One row for each word and end marker: `text`, `unknown` and `log_probability`.

        Every model is scored on the training words seen at least twice, plus one class for the
        rest, so that perplexities compare whatever `min_count` was.
        """
        return self._scores(texts, history, stream).drop(columns="unseen")

    def _scores(self, texts: Stream, history: Streams | None, stream: str | None) -> pd.DataFrame:
        texts = check_stream("texts", texts, self.stream.calendar)
        scorer = self._scorer_of(texts) if stream is None else self.for_stream(stream)
        return scorer.scores_of(texts, self._observed(history))

    def scores_of(self, texts: Stream, observed: Observed) -> pd.DataFrame:
        """`word_scores` for checked arguments, with a column for the words never seen."""
        raise TilmError(f"{self.name} gives new texts no probability; score its samples instead.")

    def influence_vector(self, period: Any, *, history: Streams | None = None) -> np.ndarray:
        """γ for a period."""
        if not self.kind.has_influence_vector:
            raise TilmError(f"{self.name} has no influence vector for a period; try model='tilm'.")
        return self._gamma(self.stream.calendar.number(period), self._observed(history))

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

    def _edited(self, table: Any) -> np.ndarray:
        """A user's topic history as the network reads it, whatever order its labels are in."""
        real = self.topic_history(self.stream.periods[0])
        streams = real.index.get_level_values("stream")
        refusal = TilmError(
            "topic_history must be an edited copy of model.topic_history(period), with its "
            f"labels: {self.settings.window} periods for each of {list(streams.unique())}, and "
            f"shares from 0 to 1 for topics 0 to {real.columns[-1]}."
        )
        if not isinstance(table, pd.DataFrame) or table.index.nlevels != 2:
            raise refusal
        table, topics = table.rename(columns=str), list(map(str, real.columns))
        if sorted(table.columns) != sorted(topics):
            raise refusal
        if streams.nunique() == len(self.tracks):  # else namesakes can only go by their order
            rank = {name: place for place, name in enumerate(streams.unique())}
            keys = [(rank.get(name, -1), period) for name, period in table.index]
            table = table.iloc[sorted(range(len(keys)), key=keys.__getitem__)]
            if not table.index.is_unique:
                raise refusal
        shares = table[topics].apply(pd.to_numeric, errors="coerce").to_numpy(float)
        are_shares = ((shares >= 0) & (shares <= 1)).all()
        if list(table.index.get_level_values(0)) != list(streams) or not are_shares:
            raise refusal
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

    def _scorer_of(self, texts: Stream) -> "Model":
        return self

    def _observed(self, history: Streams | None) -> Observed:
        given = [] if history is None else check_streams("history", history, self.stream.calendar)
        if self.stream.name not in self.followed:  # the target is no stranger, only of no use
            given = [stream for stream in given if stream.name != self.stream.name]
        matched = match_by_name("history", given, self.followed)
        return [stream and self.settings.as_read(stream) for stream in matched]

    @abstractmethod
    def _sample(self, request: Request) -> list[str]: ...

    def _gamma(self, period: int, observed: Observed) -> np.ndarray:
        raise NotImplementedError  # by every model whose entry says that it has one

    def _tracks_before(self, period: int, observed: Observed) -> Sequence[TopicTrack]:
        return self.tracks

    def _state(self) -> tuple[Saved, Arrays]:
        return {}, {}

    def _restore(self, saved: Saved, arrays: Arrays) -> None:  # noqa: B027
        """The reverse of `_state`."""

    def __repr__(self) -> str:
        return f"Model({self.name!r}, trained on {self.stream!r})"
