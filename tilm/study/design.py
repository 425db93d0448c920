"""The fits that a study asks for: each model on each stream, protocol, test period and seed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from tilm.catalogue import MODELS
from tilm.paper.streams import Stream
from tilm.study.protocols import Experiment
from tilm.support.errors import TilmError

PROTOCOLS = ("fitted", "forecast")
FEWEST_TRAINING_PERIODS = 2  # one to train on, and one to choose the number of epochs


class Run(NamedTuple):
    stream: Stream
    experiment: Experiment  # a forecaster's may serve several streams


@dataclass(frozen=True)
class Design:
    """`models` has, for each stream's name, each label's checked arguments of `train`."""

    streams: Sequence[Stream]
    models: Mapping[str, Mapping[str, dict[str, Any]]]
    protocols: Sequence[str]
    test_periods: int
    seed: int
    seeds: int
    epochs: int  # of the fitted protocol
    pool: Sequence[Stream]  # the streams that one forecaster may be scored on

    def runs(self) -> Iterator[Run]:
        for stream, protocol in product(self.streams, self.protocols):
            periods: Sequence[int | None] = [None]
            if protocol == "forecast":
                periods = last_periods(stream, self.test_periods)
            for label, period, repeat in product(
                self.models[stream.name], periods, range(self.seeds)
            ):
                yield Run(stream, self._experiment(stream, label, period, repeat))

    def _experiment(
        self, stream: Stream, label: str, period: int | None, repeat: int
    ) -> Experiment:
        settings = dict(self.models[stream.name][label])
        kind, seed = MODELS[settings["model"]], settings.pop("seed", self.seed) + repeat
        if period is None:
            if not kind.stops_by_itself:
                settings.setdefault("epochs", self.epochs)
            if kind.reads_history:  # every model gets the loud history that tells the periods
                settings.setdefault("standardise", True)
        targets = [stream]
        if kind.learns_from_sources:
            targets = self._sharing(stream, settings.get("influence") or [], period)
        return Experiment(label, targets[0], period, seed, settings, targets[1:])

    def _sharing(self, stream: Stream, sources: list[Stream], period: int | None) -> list[Stream]:
        """The streams that one forecaster serves. It is the same fit, whichever of them asks."""
        learned = {source.name: source for source in sources}

        def is_served(target: Stream) -> bool:
            source = learned.get(target.name)
            if source is None or (period is not None and period not in target.numbers):
                return False
            span = source.cut(target.first, target.last)
            return span is not None and span.texts == target.texts

        def last_read(target: Stream) -> int:
            end = np.inf if period is None else period
            return target.numbers[target.numbers < end].max(initial=np.iinfo(np.int32).min)

        if not is_served(stream):
            return [stream]
        targets = [each for each in self.pool if is_served(each) and last_read(each) >= each.first]
        # No stream is read past the first target's training, so that one must reach furthest.
        return sorted(targets, key=lambda each: (-last_read(each), each.name))


def last_periods(stream: Stream, count: int) -> list[int]:
    """The last periods that have texts."""
    periods = np.unique(stream.numbers).tolist()
    if len(periods) < count + FEWEST_TRAINING_PERIODS:
        raise TilmError(
            f"{stream!r} is too short to forecast {count} periods after "
            f"{FEWEST_TRAINING_PERIODS} of training; forecast fewer, or add periods."
        )
    return periods[-count:]
