"""The History Extractor (section 3.3): the topic shares of the r periods before T (Eq. 4)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tilm.errors import CarriedForwardWarning, TilmError
from tilm.periods import Calendar
from tilm.stop_words import StopWords
from tilm.streams import Stream
from tilm.topics import TopicGenerator, fit_topics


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
        return self.at(before).reshape(len(before), -1)

    def extended(self, observed: Stream, before: int) -> "TopicTrack":
        """This track plus the periods observed since. The topics stay as they were fitted."""
        new = observed.cut(self.last + 1, before - 1)
        if new is None:
            return self
        gap = self.at(np.arange(self.last + 1, new.first))
        return replace(self, shares=np.concatenate([self.shares, gap, self.topics.shares_of(new)]))


def warn_if_carried_forward(track: TopicTrack, period: int, calendar: Calendar) -> None:
    if period > track.last + 1:
        warnings.warn(
            f"The topic history of {track.name!r} ends at {calendar.label(track.last)}, so its "
            "last shares are carried forward. history= supplies periods observed since.",
            CarriedForwardWarning,
            stacklevel=1,
        )


@dataclass(frozen=True, eq=False)
class HistoryExtractor:
    """Concatenates θ(T-r), ..., θ(T-1) of every influencing stream, and rescales the result."""

    tracks: Sequence[TopicTrack]
    window: int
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
        varies = standardise & (raw.std(axis=0) > 1e-9)
        return cls(
            tracks, window, raw.mean(axis=0) * standardise, np.where(varies, raw.std(axis=0), 1)
        )

    def raw(self, periods: Any) -> np.ndarray:
        """(periods, streams * r * topics), ordered by stream, then oldest period first."""
        return np.hstack([track.history(periods, self.window) for track in self.tracks])

    def scale(self, raw: np.ndarray) -> np.ndarray:
        return (raw - self.centre) / self.spread

    def extended(self, observed: Sequence[Stream], before: int) -> "HistoryExtractor":
        """Add the streams observed since training, matched by name and read only up to `before`."""
        names = [track.name for track in self.tracks]
        matched = [stream.name for stream in observed if stream.name in names]
        if not matched or any(names.count(name) + matched.count(name) > 2 for name in matched):
            raise TilmError(
                f"history= holds {[stream.name for stream in observed]} and the model follows "
                f"{names}; give each stream a name of its own, the same in both."
            )
        by_name = {stream.name: stream for stream in observed}
        tracks = [
            track.extended(by_name[track.name], before) if track.name in by_name else track
            for track in self.tracks
        ]
        return replace(self, tracks=tracks)

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """What to save: a description for JSON, and arrays."""
        tracks, arrays = [], {"history.centre": self.centre, "history.spread": self.spread}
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
        return cls(tracks, saved["window"], arrays["history.centre"], arrays["history.spread"])
