"""Everything that the forecaster knows of the past: the texts, and their topic shares."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tilm.forecast.panel import Panel
from tilm.models.base import Observed
from tilm.models.settings import Settings
from tilm.paper.history import HistoryExtractor, TopicTrack
from tilm.paper.stop_words import StopWords
from tilm.paper.streams import Stream
from tilm.paper.text import Vocabulary
from tilm.paper.topics import fit_topics


def fit_pooled_history(
    streams: Sequence[Stream], settings: Settings, stop_words: StopWords
) -> HistoryExtractor:
    """One set of topics and one scale for all streams, so that one Influence Generator serves."""
    topics = fit_topics(streams, settings.topics, settings.seed, stop_words=stop_words)
    tracks = [TopicTrack.of(stream, topics) for stream in streams]
    raw = [
        track.history(np.unique(stream.numbers), settings.window)
        for track, stream in zip(tracks, streams, strict=True)
    ]
    return HistoryExtractor.scaled_to(tracks, settings.window, np.vstack(raw), settings.standardise)


@dataclass(frozen=True)
class Past:
    panel: Panel
    extractor: HistoryExtractor  # a track for each stream

    @cached_property
    def key(self) -> str:
        """The same for two pasts that hold the same texts."""
        panel = self.panel
        arrays = panel.texts.words, panel.texts.lengths, panel.stream, panel.period
        shares = (track.shares for track in self.extractor.tracks)
        return hashlib.sha1(b"".join(array.tobytes() for array in (*arrays, *shares))).hexdigest()

    @property
    def last(self) -> int:
        return max(track.last for track in self.extractor.tracks)

    def history(self, stream: int, periods: np.ndarray) -> np.ndarray:
        """The scaled topic history of one stream: (periods, r * topics)."""
        extractor = self.extractor
        return extractor.scale(extractor.tracks[stream].history(periods, extractor.window))

    def extended(self, observed: Observed, vocabulary: Vocabulary, before: int) -> "Past":
        """Add what was observed of each stream after its known periods and before `before`."""
        new = [
            stream and stream.cut(track.last + 1, before - 1)
            for stream, track in zip(observed, self.extractor.tracks, strict=True)
        ]
        panel = self.panel + Panel.of(new, vocabulary)
        return Past(panel, self.extractor.extended(observed, before))
