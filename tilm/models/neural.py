"""A network together with the history that it reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tilm.history import HistoryExtractor, TopicTrack, warn_if_carried_forward
from tilm.models.base import Settings, Streams
from tilm.models.conditioning import CONDITIONINGS, GeneratorFactory, Network
from tilm.models.devices import fast_dtype
from tilm.models.generators import InfluenceGenerator
from tilm.models.kernels import read_off
from tilm.models.language import TrainedModel
from tilm.models.prefix_tree import scoring_trees
from tilm.models.sampling import NextLogits, Request
from tilm.models.storage import arrays_of, restore
from tilm.streams import Stream
from tilm.text import Encoded, Vocabulary


class NeuralModel(TrainedModel):
    """LSTM, RILSTM, IILSTM, period-vector or TILM."""

    def __init__(
        self,
        stream: Stream,
        settings: Settings,
        extractor: HistoryExtractor | None,
        influence_generator: GeneratorFactory,
        device: torch.device,
        vocabulary: Vocabulary | None = None,
    ) -> None:
        custom = bool(extractor) and influence_generator is not InfluenceGenerator
        super().__init__(stream, settings, device, custom)
        if vocabulary:
            self.vocabulary = vocabulary
        self.extractor, self.conditioning = extractor, CONDITIONINGS[settings.model]
        size = 0 if self.conditioning.context == "nothing" else settings.influence_size
        self.network = Network(
            self.conditioning,
            len(extractor.centre) if extractor else size,
            settings.influence_size,
            len(self.vocabulary),
            influence_generator,
        )
        self.network.to(device).eval()
        # Kept with the model: a seed need not give the same numbers in a later NumPy.
        self.period_vectors = np.zeros((0, size), np.float32)
        if self.conditioning.context == "noise per period":
            shape = (len(np.unique(stream.numbers)), size)
            self.period_vectors = torch.randn(shape).numpy()

    def contexts(
        self, periods: np.ndarray, rng: np.random.Generator, observed: list[Stream]
    ) -> tuple[Tensor, np.ndarray]:
        """What the network is told: the distinct contexts, and which one each text gets."""
        distinct, rows = np.unique(periods, return_inverse=True)
        match self.conditioning.context:
            case "nothing":
                table, rows = np.zeros((1, 0)), np.zeros_like(rows)
            case "noise per text":
                rows = np.arange(len(periods))
                table = rng.standard_normal((len(rows), self.settings.influence_size))
            case "noise per period":
                latest = np.searchsorted(np.unique(self.stream.numbers), distinct, side="right") - 1
                table = self.period_vectors[latest.clip(min=0)]
            case "topic history":
                extractor = self._extractor_for(int(distinct[-1]), observed)
                table = extractor.scale(extractor.raw(distinct))
        return torch.tensor(table, dtype=torch.float32, device=self.device), rows

    def _extractor_for(self, period: int, observed: list[Stream]) -> HistoryExtractor:
        assert self.extractor
        extractor = self.extractor.extended(observed, period) if observed else self.extractor
        for track in extractor.tracks:
            warn_if_carried_forward(track, period, self.stream.calendar)
        return extractor

    @property
    def tracks(self) -> Sequence[TopicTrack]:
        return self.extractor.tracks if self.extractor else []

    def _tracks_before(self, period: int, observed: list[Stream]) -> Sequence[TopicTrack]:
        return self._extractor_for(period, observed).tracks

    @torch.inference_mode()
    def influence_vector(self, period: Any, *, history: Streams | None = None) -> np.ndarray:
        if self.name not in ("tilm", "period-vector"):
            return super().influence_vector(period)
        periods = np.array([self.stream.calendar.number(period)])
        context, _ = self.contexts(periods, np.random.default_rng(0), self._observed(history))
        return self.network(context)[0][0].cpu().numpy()

    def _reader(self, request: Request, n: int) -> tuple[NextLogits, np.ndarray]:
        context, rows = self.contexts(np.full(n, request.period), request.rng, request.observed)
        if self.extractor and request.topic_history is not None:
            context = context.new_tensor(self.extractor.scale(request.topic_history))
        gamma, word_bias = self.network(context)
        generator = self.network.sequence_generator
        return generator.reader(gamma, word_bias, fast_dtype(self.device)), rows

    def _probabilities(
        self, texts: Encoded, periods: np.ndarray, observed: list[Stream], to_class: np.ndarray
    ) -> np.ndarray:
        context, rows = self.contexts(periods, np.random.default_rng(self.settings.seed), observed)
        found, weights = (
            np.empty((2, len(texts.targets))),
            torch.from_numpy(to_class).to(self.device),
        )
        for tree in scoring_trees(texts, rows, self.device):
            gamma, word_bias = self.network(context[tree.conditions])
            distributions = self.network.sequence_generator.distributions(tree, gamma, word_bias)
            found[:, tree.position] = read_off(tree, distributions, weights)
        return found

    def _state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        history, arrays = self.extractor.state() if self.extractor else (None, {})
        arrays |= arrays_of(self.network) | {"period_vectors": self.period_vectors}
        return self._record() | {"history": history, "word_counts": self.vocabulary.counts}, arrays

    @classmethod
    def from_state(
        cls,
        stream: Stream,
        settings: Settings,
        saved: dict[str, Any],
        arrays: dict[str, np.ndarray],
        influence_generator: GeneratorFactory,
        device: torch.device,
    ) -> "NeuralModel":
        extractor = saved["history"] and HistoryExtractor.from_state(saved["history"], arrays)
        vocabulary = Vocabulary(saved["word_counts"], settings.min_count)
        model = cls(stream, settings, extractor, influence_generator, device, vocabulary)
        restore(model.network, arrays)
        model.period_vectors = arrays["period_vectors"]
        return model
