"""The forecaster: one model for several streams, which looks ahead by writing its own past."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tilm.fast.kernels import lstm_reader, read_off
from tilm.fast.prefix_tree import scoring_batches
from tilm.fast.sampler import NextLogits
from tilm.forecast.corrections import Corrections, OutputLayer
from tilm.forecast.counts import RECENT_WORDS, Counts, recent_words
from tilm.forecast.network import WORD_SCALE, ForecastNetwork
from tilm.forecast.panel import Panel
from tilm.forecast.past import Past
from tilm.forecast.recipe import Recipe
from tilm.models.base import Observed, Request
from tilm.models.contract import Generators
from tilm.models.language import TrainedModel
from tilm.models.migrations import Arrays, Saved
from tilm.models.settings import Settings
from tilm.paper.history import HistoryExtractor, TopicTrack, warn_if_carried_forward
from tilm.paper.metrics import Originals
from tilm.paper.perplexity import SCORING_MIN_COUNT
from tilm.paper.streams import Stream
from tilm.paper.text import MARKER, UNKNOWN, Encoded, Vocabulary, tokenize
from tilm.paper.train import Batch
from tilm.support.devices import predicting
from tilm.support.errors import TilmError
from tilm.support.storage import arrays_of, restore

FARTHEST = 10  # periods rolled forward; beyond them the forecast stands still
MOST_IMAGINED = 1000  # texts of one stream in one period
NEW_WORD = "0newword0"  # stands for a word that the model does not know
REDRAWS = 8
REMEMBERED = 64


class Forecaster(TrainedModel):
    """Goes beyond the paper. `stream=` on `sample` picks one of `streams`."""

    def __init__(
        self,
        streams: Sequence[Stream],
        settings: Settings,
        generators: Generators,
        device: torch.device,
        extractor: HistoryExtractor,
        recipe: Recipe,
    ) -> None:
        super().__init__(streams[0], settings, generators, device)
        self.streams, self.recipe = list(streams), recipe
        self.past = Past(Panel.of(streams, self.vocabulary), extractor)
        sizes = len(streams), len(extractor.centre), settings.influence_size
        self.network: Any = ForecastNetwork(self.vocabulary.words, *sizes, generators, recipe)
        self.corrections = Corrections(recipe)
        self.modules.to(device).eval()
        self.number = 0  # the stream that this object writes; `for_stream` gives the others
        self._memory: dict[tuple, Any] = {}

    @property
    def modules(self) -> nn.Module:
        return nn.ModuleDict({"network": self.network, "corrections": self.corrections})

    @property
    def training_streams(self) -> list[Stream]:
        return self.streams

    @property
    def followed(self) -> list[str]:
        return [stream.name for stream in self.streams]

    def _scoring_vocabulary(self) -> Vocabulary:
        return Vocabulary.of(map(tokenize, self.stream.texts), SCORING_MIN_COUNT)

    def for_stream(self, name: str | None) -> "Forecaster":
        if name not in (None, *self.followed):
            raise TilmError(f"stream is {name!r}; choose one of {', '.join(self.followed)}.")
        if name is None or name == self.stream.name:
            return self
        return self.writing(self.streams[self.followed.index(name)])

    def _scorer_of(self, texts: Stream) -> "Forecaster":
        if texts.name in self.followed:
            return self.for_stream(texts.name)
        if len(self.streams) > 1:
            raise TilmError(
                f"The texts are named {texts.name!r}, and this model writes "
                f"{', '.join(self.followed)}; say with stream= which of them they belong to."
            )
        return self

    def writing(self, target: Stream) -> "Forecaster":
        """The same model, writing one of its streams and scored on the vocabulary of `target`."""
        view = copy.copy(self)
        view.stream, view.number = target, self.followed.index(target.name)
        view.unknown_reserve = self.unknown_reserve
        vars(view).pop("scoring", None)
        return view

    def forget(self) -> None:
        """Drop what was imagined with earlier weights."""
        self._memory.clear()

    def _remembered(self, key: tuple, compute: Callable[[], Any]) -> Any:
        value = self._memory.pop(key) if key in self._memory else compute()
        self._memory[key] = value
        if len(self._memory) > REMEMBERED:
            del self._memory[next(iter(self._memory))]
        return value

    @cached_property
    def _training_periods(self) -> np.ndarray:
        return np.sort(self.past.panel.period)

    def clock(self, periods: np.ndarray) -> np.ndarray:
        """It goes from -1 to 1 as the training texts go by."""
        known = self._training_periods
        before, up_to = known.searchsorted(periods), known.searchsorted(periods, "right")
        return (before + up_to) / len(known) - 1

    def contexts(self, past: Past, stream: int, periods: np.ndarray) -> np.ndarray:
        """What the network is told of a stream in each of these periods."""
        number = np.full(len(periods), stream)
        return np.column_stack([number, self.clock(periods), past.history(stream, periods)])

    def contexts_of(
        self, past: Past, streams: np.ndarray, periods: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For texts of these streams and periods: the different contexts, and each text's."""
        pairs, rows = np.unique(np.column_stack([streams, periods]), axis=0, return_inverse=True)
        by_stream = [
            self.contexts(past, stream, pairs[pairs[:, 0] == stream, 1])
            for stream in np.unique(streams).tolist()
        ]
        return np.vstack(by_stream), rows

    def next_period_batches(self, past: Past, panel: Panel) -> Iterator[tuple[np.ndarray, Batch]]:
        """The texts, as if they all came just after `past`, with their predictions' places."""
        periods = np.full_like(panel.period, past.last + 1)
        return scoring_batches(panel.texts, *self.contexts_of(past, panel.stream, periods))

    def past_before(self, period: int, observed: Observed = ()) -> Past:
        """The training texts, those observed since, and imagined ones for any periods between."""
        past = self.past.extended(observed, self.vocabulary, period) if any(observed) else self.past
        for _ in range(min(period - past.last - 1, FARTHEST)):
            past = self._remembered(("imagined", past.key), partial(self._rolled_forward, past))
        warn_if_carried_forward(past.extractor.tracks[self.number], period, self.stream.calendar)
        return past

    def _rolled_forward(self, past: Past) -> Past:
        """Write one more period of each live stream, as large as its last, and take it as real."""
        rng = np.random.default_rng([self.settings.seed, past.last % 2**32])
        imagined = []
        for number, name in enumerate(self.followed):
            own = past.panel.period[past.panel.stream == number]
            n = min(int((own == own.max()).sum()), MOST_IMAGINED)
            is_live = own.max() > past.last - self.settings.window
            imagined.append(self.for_stream(name).imagine(past, n, rng) if is_live else None)
        return past.extended(imagined, self.vocabulary, past.last + 2)

    def imagine(self, past: Past, n: int, rng: np.random.Generator) -> Stream:
        """The period after `past` as the model expects it: unlike samples, with unknown words."""
        request = Request(past.last + 1, n, rng)
        words = list(self.vocabulary.words)
        words[UNKNOWN] = NEW_WORD

        def reader_for(n: int) -> tuple[NextLogits, np.ndarray]:
            return self._reader_after(past, request), np.zeros(n, np.int64)

        written = self._write(request, reader_for, banned=[])
        texts = [" ".join(words[word] for word in text) for text in written]
        calendar = self.stream.calendar
        return Stream(calendar.labels([request.period] * n), texts, calendar.unit, self.stream.name)

    def counts(self, past: Past, stream: int, period: int) -> Counts:
        def count() -> Counts:
            panel = past.panel.where(past.panel.period < period)
            return Counts.of(
                panel, stream, len(self.vocabulary), self.recipe.dated_counts, self.device
            )

        return self._remembered(("counts", past.key, min(period, past.last + 1), stream), count)

    @property
    def tracks(self) -> Sequence[TopicTrack]:
        return [self.past.extractor.tracks[self.number]]

    def _tracks_before(self, period: int, observed: Observed) -> Sequence[TopicTrack]:
        return [self.past_before(period, observed).extractor.tracks[self.number]]

    def output_layer(self, past: Past, period: int) -> OutputLayer:
        """The network's last layer, as corrected for this stream and period."""
        counts = self.counts(past, self.number, period)
        return self.corrections.output_layer(self.network.embeddings(), self.network.bias, counts)

    def _context(self, past: Past, period: int, edited: np.ndarray | None = None) -> Tensor:
        context = self.contexts(past, self.number, np.array([period]))
        if edited is not None:
            real = past.extractor.tracks[self.number].history([period], self.settings.window)
            context[:, 2:] = past.extractor.what_if(real, edited)
        return torch.tensor(context, dtype=torch.float32, device=self.device)

    def _reader(self, request: Request, n: int) -> tuple[NextLogits, np.ndarray]:
        past = self.past_before(request.period, request.observed)
        return self._reader_after(past, request), np.zeros(n, np.int64)

    def _reader_after(self, past: Past, request: Request) -> NextLogits:
        context = self._context(past, request.period, request.topic_history)
        condition, output = (
            self.network.conditions(context),
            self.output_layer(past, request.period),
        )
        read = lstm_reader(self.network.lstm, condition, torch.float32)
        recent = np.full((1, RECENT_WORDS), MARKER)

        def next_logits(words: Tensor, parents: Tensor) -> Tensor:
            nonlocal recent
            recent = np.column_stack([words.cpu().numpy(), recent[parents.cpu().numpy(), :-1]])
            h = read(output.table[words] * WORD_SCALE, parents)
            return output.distributions(self.network.projection(h), recent).log_()

        return next_logits

    def _sample(self, request: Request) -> list[str]:
        """A sample that copies a training text is drawn again, a few times at most."""
        training = (text for stream in self.streams for text in stream.texts)
        originals = self._remembered(("originals",), partial(Originals, training))
        texts = np.array(super()._sample(request), object)
        for _ in range(REDRAWS):
            copied = originals.copied(texts)
            if not copied.any():
                break
            texts[copied] = super()._sample(replace(request, n=int(copied.sum())))
        return texts.tolist()

    def _probabilities(self, texts: Encoded, periods: np.ndarray, observed: Observed) -> np.ndarray:
        panel = Panel(texts, np.full_like(periods, self.number), periods)
        found = [
            self._probabilities_in(period, panel.where(periods == period), observed)
            for period in np.unique(periods).tolist()  # a stream's texts are in this order too
        ]
        return np.hstack(found)

    def _probabilities_in(self, period: int, panel: Panel, observed: Observed) -> np.ndarray:
        past = self.past_before(period, observed)
        output, recent = self.output_layer(past, period), recent_words(panel.texts)
        in_class = torch.from_numpy(self.scoring.in_class).to(self.device)
        contexts, rows = self.contexts_of(past, panel.stream, panel.period)
        found = np.empty((2, len(recent)))
        for places, batch in scoring_batches(panel.texts, contexts, rows):
            tree, states = self.network.tree_states(batch, output.table, torch.float32)
            before_node = recent[places[tree.position[tree.first_prediction[:-1]]]]
            distributions = partial(output.at_nodes, states, before_node)
            found[:, places] = read_off(tree, distributions, in_class).cpu().numpy()
        return found

    def _gamma(self, period: int, observed: Observed) -> np.ndarray:
        history = self._context(self.past_before(period, observed), period)[:, 2:]
        with predicting(self.device):
            return self.network.gamma(history)[0].cpu().numpy()

    def _state(self) -> tuple[Saved, Arrays]:
        saved, _ = super()._state()
        saved["history"], arrays = self.past.extractor.state()
        saved["streams"] = [stream.to_json() for stream in self.streams]
        saved["recipe"] = asdict(self.recipe)
        return saved, arrays | arrays_of(self.modules)

    @classmethod
    def from_state(
        cls, saved: Saved, arrays: Arrays, generators: Generators, device: torch.device
    ) -> "Forecaster":
        streams = [Stream.from_json(stream) for stream in saved["streams"]]
        settings, recipe = Settings(**saved["settings"]), Recipe(**saved["recipe"])
        extractor = HistoryExtractor.from_state(saved["history"], arrays)
        model = cls(streams, settings, generators, device, extractor, recipe)
        model._restore(saved, arrays)
        restore(model.modules, arrays)
        return model.writing(Stream.from_json(saved["stream"]))
