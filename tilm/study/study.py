"""A notebook's parameters, checked, and the experiments that follow from them."""

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tilm.catalogue import MODELS, VARIANTS, Variant, labels_with
from tilm.datasets.venues import VENUES, load_stream, venues_in
from tilm.paper.streams import Stream, check_stream
from tilm.paper.topics import MAX_TOPICS, fit_topics
from tilm.study.batch import checked_device, model_of, run_all
from tilm.study.protocols import Experiment
from tilm.support.errors import TilmError, check_choice, check_seed, check_whole
from tilm.support.tables import keep_table

if TYPE_CHECKING:
    from tilm.models.base import Model

PAPER_MODELS = labels_with("paper")
CONTROLS = labels_with("control")
PROTOCOLS = ("fitted", "forecast")
COLUMNS = ["stream", "model", "protocol", "period", "seed", "metric", "value"]
FEWEST_TRAINING_YEARS = 2  # one to train on, and one to choose the number of epochs


class Study:
    """A target and an external stream, or the names of venues, and the models' shared settings.

    `pool` lists venues for one forecaster to learn from, and to be scored on each.
    """

    def __init__(
        self,
        stream: str | Stream = "www",
        external: str | Stream = "",
        *,
        pool: str = "",
        corpus: str = "bundled",
        first_year: int = 1996,
        last_year: int = 2020,
        topics: int = 15,
        epochs: int = 40,
        forecast_years: int = 3,
        seed: int = 0,
        seeds: int = 1,
        stop_words: str | None = None,
        device: str = "",
        output_dir: str = "",
    ) -> None:

        def spans(venue: str) -> tuple[Stream, Stream]:
            """The years to model, and the history, which may reach further back."""
            whole, last = (
                load_stream(venue, corpus),
                check_whole("last_year", last_year, 1000, 9999),
            )
            first = check_whole("first_year", first_year, 1000, 9999)
            return whole.between(first, last), whole.until(last)

        own = (stream, stream) if isinstance(stream, Stream) else spans(stream)
        self.stream, self.own_history = own
        # A stream of the user's own must not pass for the venue whose name it has.
        namesake = isinstance(stream, Stream) and stream.name in VENUES
        self._recorded_as = self.stream.name + " (own data)" * namesake
        pooled = {venue: spans(venue) for venue in venues_in("pool", pool)}
        self.pool = dict(sorted((pooled | {self.stream.name: own}).items())) if pooled else {}
        self.external = (
            external
            if isinstance(external, Stream)
            else load_stream(external, corpus)
            if external
            else None
        )
        if self.external:
            check_stream("external", self.external, self.stream.calendar)
        self.topics = check_whole("topics", topics, 2, MAX_TOPICS)
        self.epochs = check_whole("epochs", epochs, 1, 1000)
        self.seed = check_seed(seed)
        self.forecast_seeds = [
            check_seed(seed + i) for i in range(check_whole("seeds", seeds, 1, 100))
        ]
        self._forecast_years = check_whole("forecast_years", forecast_years, 1, 100)
        self.stop_words = stop_words or None
        self.device = checked_device(device)
        self.output_dir = output_dir

    @property
    def models(self) -> list[str]:
        """The paper's models, our controls and, if there is a pool, the forecaster."""
        pooling = [label for label, kind in MODELS.items() if kind.learns_from_sources]
        return [*labels_with("paper"), *labels_with("control"), *(pooling if self.pool else [])]

    @property
    def test_periods(self) -> list[int]:
        """The last `forecast_years` years that have texts."""
        years = np.unique(self.stream.numbers).tolist()
        if len(years) < self._forecast_years + FEWEST_TRAINING_YEARS:
            raise TilmError(
                f"{self.stream!r} is too short to forecast {self._forecast_years} periods after "
                f"{FEWEST_TRAINING_YEARS} of training; forecast fewer, or add periods."
            )
        return years[-self._forecast_years :]

    def experiments(
        self, models: Sequence[str], protocols: Sequence[str] = PROTOCOLS
    ) -> list[Experiment]:
        experiments = []
        for protocol in protocols:
            runs: list[tuple[int | None, int]] = [(None, self.seed)]
            if check_choice("protocol", protocol, PROTOCOLS) == "forecast":
                runs = list(product(self.test_periods, self.forecast_seeds))
            experiments += [self._experiment(label, *run) for label in models for run in runs]
        return experiments

    def _experiment(self, label: str, period: int | None, seed: int) -> Experiment:
        label = check_choice("model", label, [*MODELS, *VARIANTS])
        variant = VARIANTS.get(label, Variant(label))
        kind, targets = MODELS[variant.model], [self.stream]
        settings: dict[str, Any] = {"model": kind.label, "device": self.device}
        if kind.reads_history:
            settings["influence"] = self._sources(label, variant)
            settings |= {"topics": self.topics, "stop_words": self.stop_words}
            if period is None:  # every model gets the loud history that lets it tell the periods
                settings["standardise"] = True
        if kind.learns_from_sources and self.pool:  # the same job, whichever of the venues asks
            settings["influence"] = [history for _, history in self.pool.values()]
            targets = [s for s, _ in self.pool.values() if period is None or period in s.numbers]
            # No stream is read past the first target's training, so that one must reach furthest.
            targets.sort(key=lambda s: -s.numbers[s.numbers < (period or np.inf)].max(initial=0))
        if period is None and not kind.stops_by_itself:
            settings["epochs"] = self.epochs
        settings |= variant.settings
        return Experiment(label, targets[0], period, seed, settings, targets[1:])

    def _sources(self, label: str, variant: Variant) -> list[Stream]:
        streams = {"own": self.own_history}
        if self.external and self.external.name != self.stream.name:
            streams["external"] = self.external
        if MODELS[variant.model].learns_from_sources:
            return list(streams.values())
        if not streams.keys() >= set(variant.sources):
            raise TilmError(
                f"{label} needs a second venue; set external to one that is not {self.stream.name}."
            )
        return [streams[source] for source in variant.sources]

    def scores(self, models: Sequence[str], protocols: Sequence[str] = PROTOCOLS) -> pd.DataFrame:
        """A tidy table with a row for each model, protocol, period, seed and metric."""
        experiments = self.experiments(models, protocols)
        return self._gather(experiments, "scores", ["period", "metric", "value"])[COLUMNS]

    def samples(self, models: Sequence[str], protocol: str = "fitted") -> pd.DataFrame:
        """The samples that were scored, each marked as a copy of a training text or not."""
        return self._gather(
            self.experiments(models, [protocol]), "samples", ["period", "text", "copied"]
        )

    def curves(self, models: Sequence[str]) -> pd.DataFrame:
        """The fitted scores as training went on."""
        return self._gather(
            self.experiments(models, ["fitted"]), "curve", ["epoch", "period", "metric", "value"]
        )

    def text_scores(self, models: Sequence[str]) -> pd.DataFrame:
        """The log-probability and the number of predicted words of each forecast text."""
        return self._gather(
            self.experiments(models, ["forecast"]),
            "texts",
            ["period", "text", "log_probability", "words"],
        )

    def model(self, label: str = "tilm") -> "Model":
        """The model that the fitted protocol trained."""
        return model_of(self.experiments([label], ["fitted"])[0]).for_stream(self.stream.name)

    def trends(self, models: Sequence[str], protocols: Sequence[str] = PROTOCOLS) -> pd.DataFrame:
        """Each topic's share of each period's real texts and of the samples (Figure 5).

        These topics only measure, so they are fitted on all periods under both protocols.
        """
        topics = fit_topics(self.own_history, self.topics, self.seed, stop_words=self.stop_words)
        samples = pd.concat([self.samples(models, p) for p in protocols], ignore_index=True)
        keys = [samples[name] for name in COLUMNS[:5]]
        shares = pd.DataFrame(topics.text_shares(samples["text"])).groupby(keys).mean()
        generated = shares.rename_axis(columns="topic").stack().reset_index(name="generated")
        real = topics.shares_of(self.stream).stack().reset_index(name="real")
        return generated.merge(real)

    def record(self, scores: pd.DataFrame, name: str) -> None:
        """Keep scores for the run's results, and each text's own for its report."""
        keep_table(
            self.output_dir, "scores", name, scores[COLUMNS].assign(stream=self._recorded_as)
        )
        if scored := scores.query("metric == 'perplexity'")["model"].unique().tolist():
            texts = self.text_scores(scored).assign(stream=self._recorded_as)
            keep_table(self.output_dir, "texts", name, texts)

    def _gather(self, experiments: list[Experiment], part: str, columns: list[str]) -> pd.DataFrame:
        """One part of every experiment's result, as one table."""
        tables, stream = [], self.stream
        for job, result in zip(experiments, run_all(experiments), strict=True):
            own = result["others"].get(stream.name, result)
            table = pd.DataFrame(own.get(part, []), columns=columns)
            table["period"] = stream.calendar.labels(table["period"])
            about = {"model": job.label, "protocol": job.protocol, "seed": job.seed}
            tables.append(table.assign(stream=stream.name, **about))
        return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
