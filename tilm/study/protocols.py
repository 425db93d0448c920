"""One experiment: fit one model under one of the two protocols, and score it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

import tilm
from tilm.catalogue import MASKED, METRICS
from tilm.paper.metrics import Originals, perplexity
from tilm.paper.periods import period_seed
from tilm.paper.streams import Stream, texts_in
from tilm.support.errors import carrying_forward

if TYPE_CHECKING:
    from tilm.models.base import Model

SAMPLES_A_PERIOD = 50
CHECKPOINTS = (1, 2, 5, 10, 20, 40, 80, 160, 320)
BESIDE_THE_METRICS = ("copy_share", "perplexity", "perplexity_known", "unknown_share", "epochs")
Result = dict[str, Any]


@dataclass(frozen=True)
class Training:
    """Just a model, with no scores. `model="masked"` among the settings means `train_masked`."""

    stream: Any
    settings: dict[str, Any]
    label: str = "model"
    protocol, keeps_model = "trained", True

    def run(self) -> tuple[Result, Any]:
        settings = dict(self.settings)
        if settings["model"] != MASKED.label:
            return {}, tilm.train(self.stream, **settings)
        del settings["model"]
        return {}, tilm.train_masked(self.stream, **settings)


@dataclass(frozen=True)
class Experiment:
    """Fitted if `test_period` is None, else a forecast of that period (a period number)."""

    label: str
    stream: Stream
    test_period: int | None
    seed: int
    settings: dict[str, Any] = field(default_factory=dict)  # for `tilm.train`
    others: Sequence[Stream] = ()  # further streams to score the same forecaster on

    @property
    def protocol(self) -> str:
        return "fitted" if self.test_period is None else "forecast"

    @property
    def keeps_model(self) -> bool:
        return self.test_period is None

    def run(self) -> tuple[Result, "Model"]:
        with carrying_forward():
            model, curve = self._train()
            measure = self._fitted if self.test_period is None else self._forecast
            others = {}
            for other in self.others:
                writer = model.writing(model.settings.as_read(self._past(other)))
                others[other.name] = measure(writer, other)
            return measure(model, self.stream) | {"curve": curve, "others": others}, model

    def _past(self, stream: Stream) -> Stream:
        if self.test_period is None:
            return stream
        return stream.until(stream.calendar.label(self.test_period - 1))

    def _train(self) -> tuple[Any, list[list[Any]]]:
        """A forecast sees nothing from its period on. A fitted model sees all, and every word."""
        if self.test_period is not None:
            return tilm.train(self._past(self.stream), seed=self.seed, **self.settings), []
        curve: list[list[Any]] = []

        def checkpoint(model: "Model", epoch: int) -> None:
            if epoch in CHECKPOINTS or epoch == self.settings.get("epochs"):
                scores = self._fitted(model, self.stream, ["bleu4", "rougeL"])["scores"]
                curve.extend([epoch, *row] for row in scores)

        settings = {"min_count": 1, "seed": self.seed, "on_epoch": checkpoint, **self.settings}
        return tilm.train(self.stream, **settings), curve

    def _fitted(self, model: "Model", stream: Stream, metrics: Sequence[str] = ()) -> Result:
        periods = np.unique(stream.numbers).tolist()
        if model.kind.needs_earlier_period:
            periods = periods[1:]
        return self._score(model, stream, periods, metrics or list(METRICS))

    def _forecast(self, model: Any, stream: Stream) -> Result:
        period = self.test_period
        assert period is not None
        result = self._score(model, stream, [period], list(METRICS))
        if model.kind.has_perplexity:
            # `train` reads no stream past the target's last period, which may be before T - 1.
            words = model.word_scores(texts_of(stream, period), history=self._observed)
            measured = {
                "perplexity": perplexity(words["log_probability"]),
                "perplexity_known": perplexity(words["log_probability"][~words["unknown"]]),
                "unknown_share": words["unknown"].mean(),
            }
            if model.kind.has_seed:
                measured["epochs"] = model.epochs
            result["scores"] += [[period, name, float(value)] for name, value in measured.items()]
            by_text = words.groupby("text")["log_probability"].agg(["sum", "size"])
            result["texts"] = [[period, *row] for row in by_text.itertuples()]
        return result

    @property
    def _observed(self) -> list[Stream] | None:
        return None if self.test_period is None else self.settings.get("influence")

    def _score(
        self, model: "Model", stream: Stream, periods: list[int], metrics: Sequence[str]
    ) -> Result:
        scores: list[list[Any]] = []
        samples: list[tuple[int, str]] = []
        for period in periods:
            real = texts_of(stream, period).texts
            written = model.sample(
                stream.calendar.label(period),
                min(SAMPLES_A_PERIOD, len(real)),
                period_seed(self.seed, period),
                history=self._observed,
            )
            scores += [[period, name, METRICS[name].score(written, list(real))] for name in metrics]
            samples += [(period, text) for text in written]
        originals = Originals(texts_in("training streams", model.training_streams))
        is_copy = originals.copied(text for _, text in samples)
        period_of = np.array([period for period, _ in samples])
        scores += [
            [period, "copy_share", is_copy[period_of == period].mean()] for period in periods
        ]
        marked = [[*sample, bool(copy)] for sample, copy in zip(samples, is_copy, strict=True)]
        return {"scores": scores, "samples": marked}


def texts_of(stream: Stream, period: int) -> Stream:
    label = stream.calendar.label(period)
    return stream.between(label, label)
