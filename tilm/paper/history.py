"""The History Extractor (section 3.3): the topic shares of the r periods before T (Eq. 4)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tilm.paper.periods import Calendar
from tilm.paper.stop_words import StopWords
from tilm.paper.streams import Stream
from tilm.paper.topics import TopicGenerator, fit_topics
from tilm.support.errors import warn_of_carrying_forward

SCALING = ("low", "high", "centre", "spread")


@dataclass(frozen=True, eq=False)
class TopicTrack:
    """One influencing stream's topics, and their shares in consecutive periods."""

    name: str
    topics: TopicGenerator
    first: int
    shares: np.ndarray  # (periods, topics)
    usual: np.ndarray  # (topics,): the mean shares, which stand in before the first period

    @classmethod
    def fit(cls, stream: Stream, n: int, seed: int, stop_words: StopWords = None) -> "TopicTrack":
        return cls.of(stream, fit_topics(stream, n, seed, stop_words=stop_words))

    @classmethod
    def of(cls, stream: Stream, topics: TopicGenerator) -> "TopicTrack":
        shares = np.ascontiguousarray(topics.shares_of(stream))
        return cls(stream.name, topics, stream.first, shares, shares.mean(axis=0))

    @property
    def last(self) -> int:
        return self.first + len(self.shares) - 1

    def at(self, periods: np.ndarray) -> np.ndarray:
        """θ for each period. After the last one, its shares are carried forward."""
        known = self.shares[np.clip(periods - self.first, 0, len(self.shares) - 1)]
        return np.where((periods < self.first)[..., None], self.usual, known)

    def history(self, periods: Any, window: int) -> np.ndarray:
        """θ(T-r) ‖ ... ‖ θ(T-1) for each period T: (periods, r * topics)."""
        before = np.asarray(periods)[:, None] + np.arange(-window, 0)
        return self.at(before).reshape(len(before), -1)  # Eq. 4

    def is_of(self, stream: Stream) -> bool:
        """Whether these are the stream's shares, judging by the last period that both have."""
        shared = stream.cut(self.first, self.last)
        if shared is None:
            return False
        latest = shared.cut(first=shared.last) or shared
        return np.allclose(self.topics.shares_of(latest), self.at(latest.numbers[:1]))

    def extended(self, observed: Stream, before: int) -> "TopicTrack":
        """This track plus the periods observed since. The topics stay as they were fitted."""
        new = observed.cut(self.last + 1, before - 1)
        if new is None:
            return self
        gap = self.at(np.arange(self.last + 1, new.first))
        return replace(self, shares=np.concatenate([self.shares, gap, self.topics.shares_of(new)]))


def warn_if_carried_forward(track: TopicTrack, period: int, calendar: Calendar) -> None:
    if period > track.last + 1:
        warn_of_carrying_forward(
            f"The topic history of {track.name!r} ends at {calendar.label(track.last)}, so its "
            "last shares are carried forward. history= supplies periods observed since."
        )


@dataclass(frozen=True, eq=False)
class HistoryExtractor:
    """Concatenates θ(T-r), ..., θ(T-1) of every influencing stream, and rescales the result.

    The rescaling is our addition. Each feature is held to the range that it had in training,
    and then standardised. After few periods a feature has hardly varied, so a new value could
    otherwise lie a hundred deviations out, where the network has learned nothing.
    """

    tracks: Sequence[TopicTrack]
    window: int
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(
        cls, tracks: Sequence[TopicTrack], window: int, periods: np.ndarray, standardise: bool
    ) -> "HistoryExtractor":
        """With `standardise`, each feature gets mean 0 and deviation 1 over `periods`."""
        raw = np.hstack([track.history(periods, window) for track in tracks])
        return cls.scaled_to(tracks, window, raw, standardise)

    @classmethod
    def scaled_to(
        cls, tracks: Sequence[TopicTrack], window: int, raw: np.ndarray, standardise: bool
    ) -> "HistoryExtractor":
        if not standardise:
            zeros, ones = np.zeros(raw.shape[1]), np.ones(raw.shape[1])
            return cls(tracks, window, low=zeros, high=ones, centre=zeros, spread=ones)
        deviation = raw.std(axis=0)
        spread = np.where(deviation > 1e-9, deviation, 1)
        return cls(tracks, window, raw.min(axis=0), raw.max(axis=0), raw.mean(axis=0), spread)

    def __call__(self, periods: Any) -> np.ndarray:
        """What the Influence Generator reads for each period."""
        return self.scale(self.raw(periods))

    def raw(self, periods: Any) -> np.ndarray:
        """(periods, streams * r * topics), ordered by stream, then oldest period first."""
        return np.hstack([track.history(periods, self.window) for track in self.tracks])

    def scale(self, raw: np.ndarray) -> np.ndarray:
        return (raw.clip(self.low, self.high) - self.centre) / self.spread

    def what_if(self, real: np.ndarray, edited: np.ndarray) -> np.ndarray:
        """`scale` for a history that a user has edited. The edit itself is not held to a range."""
        return self.scale(real) + (edited - real) / self.spread

    def extended(self, observed: Sequence[Stream | None], before: int) -> "HistoryExtractor":
        """Add what was observed since training, for each track, read only up to `before`."""
        tracks = [
            track.extended(stream, before) if stream else track
            for track, stream in zip(self.tracks, observed, strict=True)
        ]
        return replace(self, tracks=tracks)

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """What to save: a description for JSON, and arrays."""
        tracks = []
        arrays = {f"history.{name}": getattr(self, name) for name in SCALING}
        for i, track in enumerate(self.tracks):
            tracks.append({"name": track.name, "first": track.first, "words": track.topics.words})
            arrays[f"history.{i}.topic_word"] = track.topics.topic_word
            arrays[f"history.{i}.shares"] = track.shares
        return {"window": self.window, "tracks": tracks}, arrays

    @classmethod
    def from_state(cls, saved: dict[str, Any], arrays: dict[str, np.ndarray]) -> "HistoryExtractor":
        tracks = []
        for i, track in enumerate(saved["tracks"]):
            topics = TopicGenerator(track["words"], arrays[f"history.{i}.topic_word"])
            shares = arrays[f"history.{i}.shares"]
            tracks.append(TopicTrack(track["name"], topics, track["first"], shares, shares.mean(0)))
        return cls(tracks, saved["window"], *(arrays[f"history.{name}"] for name in SCALING))
