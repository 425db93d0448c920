"""The forecaster: one model for several streams, which looks ahead by writing its own past."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tilm.errors import TilmError
from tilm.forecast.corrections import Corrections, OutputLayer
from tilm.forecast.counts import RECENT_WORDS, Counts, recent_words
from tilm.forecast.network import WORD_SCALE, ForecastNetwork
from tilm.forecast.panel import Panel
from tilm.forecast.past import Past
from tilm.forecast.recipe import Recipe
from tilm.history import HistoryExtractor, TopicTrack, warn_if_carried_forward
from tilm.models.base import Settings, Streams
from tilm.models.conditioning import GeneratorFactory
from tilm.models.generators import InfluenceGenerator
from tilm.models.kernels import lstm_reader, read_off
from tilm.models.language import SCORING_MIN_COUNT, TrainedModel
from tilm.models.prefix_tree import scoring_trees
from tilm.models.sampling import NextLogits, Request
from tilm.models.storage import arrays_of, restore
from tilm.streams import Stream
from tilm.text import MARKER, UNKNOWN, Encoded, Vocabulary, detokenize, tokenize

FARTHEST = 10  # periods rolled forward; beyond them the forecast stands still
MOST_IMAGINED = 1000  # texts of one stream in one period
NEW_WORD = "0newword0"  # stands for a word that the model does not know
REDRAWS = 8
REMEMBERED = 64


class Forecaster(TrainedModel):
    """Goes beyond the paper. `stream=` on `sample` and `perplexity` picks one of `streams`."""

    def __init__(
        self,
        streams: Sequence[Stream],
        settings: Settings,
        recipe: Recipe,
        extractor: HistoryExtractor,
        influence_generator: GeneratorFactory,
        device: torch.device,
    ) -> None:
        custom = influence_generator is not InfluenceGenerator
        super().__init__(streams[0], settings, device, custom)
        self.streams, self.recipe = list(streams), recipe
        self.past = Past(Panel.of(streams, self.vocabulary), extractor)
        sizes = len(streams), len(extractor.centre), settings.influence_size
        self.network = ForecastNetwork(self.vocabulary.words, *sizes, influence_generator, recipe)
        self.corrections = Corrections(recipe)
        self.modules = nn.ModuleDict({"network": self.network, "corrections": self.corrections})
        self.modules.to(device).eval()
        self.number = 0  # the stream that this object writes; `for_stream` gives the others
        self._memory: dict[tuple, Any] = {}

    @property
    def training_streams(self) -> list[Stream]:
        return self.streams

    @cached_property
    def _scoring(self) -> Vocabulary:
        return Vocabulary.of(map(tokenize, self.stream.texts), SCORING_MIN_COUNT)

    def for_stream(self, name: str | None) -> "Forecaster":
        names = [stream.name for stream in self.streams]
        if name not in (None, *names):
            raise TilmError(f"stream is {name!r}; choose one of {', '.join(names)}.")
        if name in (None, self.stream.name):
            return self
        return self.writing(self.streams[names.index(name)])

    def writing(self, target: Stream) -> "Forecaster":
        """The same model, writing one of its streams and scored on the vocabulary of `target`."""
        view = copy.copy(self)
        view.stream, view.number = target, [s.name for s in self.streams].index(target.name)
        for own in ("_scoring", "_folding"):
            vars(view).pop(own, None)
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

    def conditions(self, past: Past, stream: int, periods: np.ndarray) -> tuple[Tensor, ...]:
        """The network's inputs. The clock goes from -1 to 1 as the training texts go by."""
        known = np.sort(self.past.panel.period)
        clock = (known.searchsorted(periods) + known.searchsorted(periods, "right")) / len(
            known
        ) - 1
        inputs = (
            np.full(len(periods), stream),
            past.history(stream, periods).astype("f4"),
            clock.astype("f4"),
        )
        return tuple(torch.from_numpy(x).to(self.device) for x in inputs)

    def past_before(self, period: int, observed: list[Stream]) -> Past:
        """The training texts, those observed since, and imagined ones for any periods between."""
        past = self.past.extended(observed, self.vocabulary, period) if observed else self.past
        for _ in range(min(period - past.last - 1, FARTHEST)):
            past = self._remembered(("imagined", past.key), partial(self._rolled_forward, past))
        warn_if_carried_forward(past.extractor.tracks[self.number], period, self.stream.calendar)
        return past

    def _rolled_forward(self, past: Past) -> Past:
        """Write one more period of each live stream, as large as its last, and take it as real."""
        rng, imagined = np.random.default_rng([self.settings.seed, past.last % 2**32]), []
        for number, stream in enumerate(self.streams):
            own = past.panel.period[past.panel.stream == number]
            n = min(int((own == own.max()).sum()), MOST_IMAGINED)
            if own.max() > past.last - self.settings.window:
                imagined.append(self.for_stream(stream.name).imagine(past, n, rng))
        return past.extended(imagined, self.vocabulary, past.last + 2)

    @torch.inference_mode()
    def imagine(self, past: Past, n: int, rng: np.random.Generator) -> Stream:
        """The period after `past` as the model expects it: unlike samples, with unknown words."""
        request = Request(past.last + 1, n, rng, temperature=1, top_p=1, prefix=[], observed=[])
        words = [NEW_WORD if i == UNKNOWN else word for i, word in enumerate(self.vocabulary.words)]
        texts = self._write(
            request, lambda n: (self._reader_after(past, request), np.zeros(n, int)), banned=[]
        )
        periods, unit = self.stream.calendar.labels([request.period] * n), self.stream.calendar.unit
        return Stream(
            periods, [" ".join(words[w] for w in text) for text in texts], unit, self.stream.name
        )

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

    def _tracks_before(self, period: int, observed: list[Stream]) -> Sequence[TopicTrack]:
        return [self.past_before(period, observed).extractor.tracks[self.number]]

    def _situation(
        self, past: Past, period: int, edited: np.ndarray | None = None
    ) -> tuple[Tensor, OutputLayer]:
        """What the network is told of this stream and period, and the corrected output layer."""
        network = self.network
        stream, history, clock = self.conditions(past, self.number, np.array([period]))
        if edited is not None:
            history = history.new_tensor(past.extractor.scale(edited))
        condition = network.conditions(stream, history, clock)
        return condition, self.corrections.output_layer(
            network.embeddings(), network.bias, self.counts(past, self.number, period)
        )

    def _reader(self, request: Request, n: int) -> tuple[NextLogits, np.ndarray]:
        past = self.past_before(request.period, request.observed)
        return self._reader_after(past, request), np.zeros(n, np.int64)

    def _reader_after(self, past: Past, request: Request) -> NextLogits:
        condition, output = self._situation(past, request.period, request.topic_history)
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
        known = self._remembered(("texts",), lambda: set(map(detokenize, self.tokenized)))
        texts = super()._sample(request)
        for _ in range(REDRAWS):
            if copies := [row for row, text in enumerate(texts) if text in known]:
                for row, text in zip(
                    copies, super()._sample(replace(request, n=len(copies))), strict=True
                ):
                    texts[row] = text
        return texts

    def _probabilities(
        self, texts: Encoded, periods: np.ndarray, observed: list[Stream], to_class: np.ndarray
    ) -> np.ndarray:
        panel, found = Panel(texts, periods * 0, periods), []
        weights = torch.from_numpy(to_class).to(self.device)
        for period in np.unique(periods).tolist():  # a stream's texts are in this order too
            condition, output = self._situation(self.past_before(period, observed), period)
            part = panel.where(periods == period)
            recent = recent_words(part.texts)
            found.append(np.empty((2, len(recent))))
            for tree in scoring_trees(part.texts, part.stream, self.device):
                states = self.network.states(tree, condition, output.table, torch.float32)
                before = recent[tree.position[tree.first_prediction[:-1]]]
                distributions = partial(output.at_nodes, states, before)
                found[-1][:, tree.position] = read_off(tree, distributions, weights)
        return np.hstack(found)

    @torch.inference_mode()
    def influence_vector(self, period: Any, *, history: Streams | None = None) -> np.ndarray:
        number = self.stream.calendar.number(period)
        past = self.past_before(number, self._observed(history))
        return (
            self.network.gamma(self.conditions(past, self.number, np.array([number]))[1])[0]
            .cpu()
            .numpy()
        )

    def _state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        history, arrays = self.past.extractor.state()
        description = {
            "streams": [stream.to_json() for stream in self.streams],
            "recipe": asdict(self.recipe),
            "history": history,
        }
        return self._record() | description, arrays | arrays_of(self.modules)

    @classmethod
    def from_state(
        cls,
        stream: Stream,
        settings: Settings,
        saved: dict[str, Any],
        arrays: dict[str, np.ndarray],
        influence_generator: GeneratorFactory,
        device: torch.device,
    ) -> "Forecaster":
        streams = list(map(Stream.from_json, saved["streams"]))
        extractor = HistoryExtractor.from_state(saved["history"], arrays)
        model = cls(
            streams, settings, Recipe(**saved["recipe"]), extractor, influence_generator, device
        )
        restore(model.modules, arrays)
        return model.writing(stream)
