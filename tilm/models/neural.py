"""A network together with the history that it reads."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from tilm.fast import shortcuts
from tilm.fast.sampler import NextLogits
from tilm.models.base import Observed, Request
from tilm.models.contract import Generators, explaining
from tilm.models.language import TrainedModel
from tilm.models.migrations import Arrays, Saved
from tilm.models.settings import Settings
from tilm.paper import baselines
from tilm.paper.history import HistoryExtractor, TopicTrack, warn_if_carried_forward
from tilm.paper.model import WIDTH, InfluenceGenerator, Tilm
from tilm.paper.streams import Stream, Streams
from tilm.paper.text import Encoded, Vocabulary
from tilm.paper.train import HistoryOf
from tilm.support.devices import predicting
from tilm.support.errors import TilmError
from tilm.support.storage import arrays_of, restore


class NeuralModel(TrainedModel):
    """LSTM, RILSTM, IILSTM, period-vector or TILM."""

    def __init__(
        self,
        stream: Stream,
        settings: Settings,
        generators: Generators,
        device: torch.device,
        extractor: HistoryExtractor | None,
        vocabulary: Vocabulary | None = None,
    ) -> None:
        if extractor is None:  # there is no history for an Influence Generator to read
            generators = replace(generators, influence_generator=InfluenceGenerator)
        super().__init__(stream, settings, generators, device)
        self.extractor = extractor
        if vocabulary:
            self.vocabulary = vocabulary
        self.network = self._build().to(device).eval()
        # Kept with the model: a seed need not give the same numbers in a later PyTorch.
        tagged = len(np.unique(stream.numbers)) if self.kind.reads == "noise per period" else 0
        self.period_vectors = torch.randn(tagged, settings.influence_size).numpy()

    def _build(self) -> Tilm:
        words, width = len(self.vocabulary), self.settings.width or WIDTH
        at_output = self.kind.influence_enters_at == "output"
        gamma_size = self.settings.influence_size
        if at_output or self.kind.reads == "nothing":
            gamma_size = 0
        influence: nn.Module = nn.Identity()  # noise serves as γ itself
        if self.extractor:
            size = words if at_output else gamma_size
            influence = self.generators.influence(len(self.extractor.centre), size)
        sequence = self.generators.sequence(words, gamma_size, width, self.longest)
        return baselines.Iilstm(influence, sequence) if at_output else Tilm(influence, sequence)

    def history_of(self, last: int, rng: np.random.Generator, observed: Observed = ()) -> HistoryOf:
        """What the network is told of each period up to `last`."""
        match self.kind.reads:
            case "nothing":
                return baselines.no_influence
            case "noise per text":
                size = self.settings.influence_size
                return partial(baselines.random_influence, size=size, rng=rng)
            case "noise per period":
                tagged = np.unique(self.stream.numbers)
                return partial(baselines.period_tags, tagged=tagged, tags=self.period_vectors)
            case "topic history":
                return self._extractor_for(last, observed)

    def _extractor_for(self, period: int, observed: Observed) -> HistoryExtractor:
        assert self.extractor
        extractor = self.extractor.extended(observed, period) if observed else self.extractor
        for track in extractor.tracks:
            warn_if_carried_forward(track, period, self.stream.calendar)
        return extractor

    @property
    def tracks(self) -> Sequence[TopicTrack]:
        return self.extractor.tracks if self.extractor else []

    def _tracks_before(self, period: int, observed: Observed) -> Sequence[TopicTrack]:
        return self._extractor_for(period, observed).tracks

    def _observed(self, history: Streams | None) -> Observed:
        observed = super()._observed(history)
        for track, stream in zip(self.tracks, observed, strict=True):
            if not stream or track.name != self.stream.name:
                continue
            if not (track.is_of(self.stream) or track.is_of(stream)):
                raise TilmError(
                    f"The target and its influence are both named {track.name!r}, so history is "
                    "ambiguous; give each stream its own name, with name= or stream.named(...)."
                )
        return observed

    def _tensor(self, history: np.ndarray) -> Tensor:
        return torch.tensor(history, dtype=torch.float32, device=self.device)

    def _gamma(self, period: int, observed: Observed) -> np.ndarray:
        history_of = self.history_of(period, np.random.default_rng(0), observed)
        history = self._tensor(history_of(np.array([period])))
        with predicting(self.device):
            return self.network.influence_generator(history)[0].cpu().numpy()

    def _reader(self, request: Request, n: int) -> tuple[NextLogits, np.ndarray]:
        if request.topic_history is None:
            history_of = self.history_of(request.period, request.rng, request.observed)
            histories, rows = shortcuts.distinct(history_of(np.full(n, request.period)))
        else:
            extractor = self._extractor_for(request.period, request.observed)
            histories = extractor.what_if(extractor.raw([request.period]), request.topic_history)
            rows = np.zeros(n, np.int64)
        return shortcuts.reader(self.network, self._tensor(histories), len(self.vocabulary)), rows

    def _sample(self, request: Request) -> list[str]:
        with self._explaining(len(request.prefix) + self.longest):
            return super()._sample(request)

    def _probabilities(self, texts: Encoded, periods: np.ndarray, observed: Observed) -> np.ndarray:
        rng = np.random.default_rng(self.settings.seed)
        history_of = self.history_of(int(periods.max()), rng, observed)
        in_class = torch.from_numpy(self.scoring.in_class).to(self.device)
        with self._explaining(int(texts.lengths.max())):
            return shortcuts.probabilities(self.network, texts, periods, history_of, in_class)

    def _explaining(self, words: int) -> AbstractContextManager:
        """A user's network may have a limit on length that training never reached."""
        if "sequence_generator" in self.generators.own:
            return explaining("sequence_generator", f"texts of up to {words:,} words")
        return nullcontext()

    def _state(self) -> tuple[Saved, Arrays]:
        saved, _ = super()._state()
        saved["history"], arrays = self.extractor.state() if self.extractor else (None, {})
        saved["word_counts"] = self.vocabulary.counts
        return saved, arrays | arrays_of(self.network) | {"period_vectors": self.period_vectors}

    @classmethod
    def from_state(
        cls, saved: Saved, arrays: Arrays, generators: Generators, device: torch.device
    ) -> Self:
        stream, settings = Stream.from_json(saved["stream"]), Settings(**saved["settings"])
        extractor = saved["history"] and HistoryExtractor.from_state(saved["history"], arrays)
        vocabulary = Vocabulary(saved["word_counts"], settings.min_count)
        model = cls(stream, settings, generators, device, extractor, vocabulary)
        model._restore(saved, arrays)
        restore(model.network, arrays)
        model.period_vectors = arrays["period_vectors"]
        return model
