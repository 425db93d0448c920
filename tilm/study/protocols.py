"""One experiment: fit one model under one of the two protocols, and score it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

import tilm
from tilm.errors import MAX_SEED, carrying_forward
from tilm.metrics import copied, time_aware_bleu, time_aware_rouge
from tilm.streams import Stream

if TYPE_CHECKING:
    from tilm.models.base import Model

SAMPLES_A_PERIOD = 50
CHECKPOINTS = (1, 2, 5, 10, 20, 40, 80, 160, 320)
METRICS: dict[str, Callable[..., float]] = {
    **{f"bleu{n}": partial(time_aware_bleu, order=n) for n in (1, 2, 3, 4)},
    "bleu4_unsmoothed": partial(time_aware_bleu, smoothing="none"),
    "bleu4_skipping": partial(time_aware_bleu, smoothing="skip"),
    **{f"rouge{variant}": partial(time_aware_rouge, variant=variant) for variant in "12L"},
}
Result = dict[str, Any]


@dataclass(frozen=True)
class Training:
    """Just a model, with no scores. `model="masked"` among the settings means `train_masked`."""

    stream: Any
    settings: dict[str, Any]
    label, protocol, keeps_model = "model", "trained", True

    def run(self) -> tuple[Result, Any]:
        settings = dict(self.settings)
        if settings["model"] != "masked":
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

    @property
    def protocol(self) -> str:
        return "fitted" if self.test_period is None else "forecast"

    @property
    def keeps_model(self) -> bool:
        return self.test_period is None

    def run(self) -> tuple[Result, "Model"]:
        with carrying_forward():
            return self._fitted() if self.test_period is None else self._forecast(self.test_period)

    def _fitted(self) -> tuple[Result, "Model"]:
        """Train on every period, keep every word, and score against those same periods."""
        periods = np.unique(self.stream.numbers).tolist()
        if self.label == "replay":
            periods = periods[1:]  # the first has nothing to replay
        curve: list[list[Any]] = []

        def checkpoint(model: "Model", epoch: int) -> None:
            if epoch in CHECKPOINTS or epoch == self.settings["epochs"]:
                scores = self._score(model, periods, ["bleu4", "rougeL"])["scores"]
                curve.extend([epoch, *row] for row in scores)

        model = tilm.train(
            self.stream, min_count=1, seed=self.seed, on_epoch=checkpoint, **self.settings
        )
        return self._score(model, periods, list(METRICS)) | {"curve": curve}, model

    def _forecast(self, period: int) -> tuple[Result, "Model"]:
        """Everything comes from periods before the one that is scored."""
        past, future = self._split(period)
        model = tilm.train(past, seed=self.seed, **self.settings)
        result = self._score(model, [period], list(METRICS))
        if self.label != "replay":
            # `train` reads no stream past the end of `past`, which may be before `period - 1`.
            words = model.word_scores(future, history=self.settings.get("influence"))
            measured = {
                "perplexity": np.exp(-words["log_probability"].mean()),
                "perplexity_known": np.exp(-words["log_probability"][~words["unknown"]].mean()),
                "unknown_share": words["unknown"].mean(),
            }
            if hasattr(model, "epochs"):
                measured["epochs"] = model.epochs
            result["scores"] += [[period, name, float(value)] for name, value in measured.items()]
            by_text = words.groupby("text")["log_probability"].agg(["sum", "size"])
            result["texts"] = [[period, *row] for row in by_text.itertuples()]
        return result, model

    def _split(self, period: int) -> tuple[Stream, Stream]:
        before, label = self.stream.calendar.labels([period - 1, period])
        return self.stream.until(before), self.stream.between(label, label)

    def _score(self, model: "Model", periods: list[int], metrics: list[str]) -> Result:
        scores: list[list[Any]] = []
        samples: list[tuple[int, str]] = []
        history = None if self.test_period is None else self.settings.get("influence")
        for period in periods:
            label = self.stream.calendar.label(period)
            real = self.stream.between(label, label).texts
            seed = (self.seed * 100_003 + period) % MAX_SEED  # other luck in each period
            written = model.sample(label, min(SAMPLES_A_PERIOD, len(real)), seed, history=history)
            scores += [[period, name, METRICS[name](written, real)] for name in metrics]
            samples += [(period, text) for text in written]
        is_copy = copied(
            [text for _, text in samples], chain(*(s.texts for s in model.training_streams))
        )
        period_of = np.array([period for period, _ in samples])
        scores += [
            [period, "copy_share", is_copy[period_of == period].mean()] for period in periods
        ]
        marked = [[*sample, bool(copy)] for sample, copy in zip(samples, is_copy, strict=True)]
        return {"scores": scores, "samples": marked}
