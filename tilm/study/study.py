"""A notebook's parameters, checked, and the experiments that follow from them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from tilm.catalogue import MODELS, labels_with
from tilm.datasets.venues import VENUES, load_stream, venues_in
from tilm.paper.streams import Stream, check_stream
from tilm.paper.topics import MAX_TOPICS, fit_topics
from tilm.study.batch import checked_device, model_of
from tilm.study.compare import arguments_for
from tilm.study.comparison import Comparison, carry_out
from tilm.study.design import PROTOCOLS, Design, last_periods
from tilm.study.evidence import COLUMNS, TEXT_COLUMNS
from tilm.study.protocols import Experiment
from tilm.support.errors import check_choice, check_seed, check_whole
from tilm.support.tables import keep_table

if TYPE_CHECKING:
    from tilm.models.base import Model

PAPER_MODELS = labels_with("paper")
CONTROLS = labels_with("control")
RAW_MODELS = ["tilm-raw"]  # notebook 6 adds them under the fitted protocol
EXTERNAL_MODELS = ["lstm", "period-vector", "tilm", "tilm-ei", "tilm-ci"]  # of notebook 7
MOST_SEEDS = 100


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
        self.seeds = check_whole("seeds", seeds, 1, MOST_SEEDS)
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
        return last_periods(self.stream, self._forecast_years)

    def arguments(self, models: Sequence[str]) -> dict[str, dict[str, Any]]:
        """Each model's arguments of `train`, as `tilm.compare` takes them."""
        others = [self.external] if self.external else []
        others = [other for other in others if other.name != self.stream.name]
        found = {}
        for label in models:
            arguments = arguments_for(label, self.own_history, others) | {"device": self.device}
            kind = MODELS[arguments["model"]]
            if kind.reads_history:
                arguments["topics"] = self.topics
            if kind.reads_history and self.stop_words:
                arguments["stop_words"] = self.stop_words
            if kind.learns_from_sources:
                pooled = [history for _, history in self.pool.values()]
                arguments["influence"] = pooled or [self.own_history, *others]
            found[label.strip().lower()] = arguments
        return found

    def design(self, models: Sequence[str], protocols: Sequence[str] = PROTOCOLS) -> Design:
        return Design(
            streams=[self.stream],
            models={self.stream.name: self.arguments(models)},
            protocols=[check_choice("protocol", protocol, PROTOCOLS) for protocol in protocols],
            test_periods=self._forecast_years,
            seed=self.seed,
            seeds=self.seeds,
            epochs=self.epochs,
            pool=[target for target, _ in self.pool.values()] or [self.stream],
        )

    def experiments(
        self, models: Sequence[str], protocols: Sequence[str] = PROTOCOLS
    ) -> list[Experiment]:
        return [run.experiment for run in self.design(models, protocols).runs()]

    def compare(self, models: Sequence[str], protocols: Sequence[str] = PROTOCOLS) -> Comparison:
        """`tilm.compare` with this study's settings. A lesson cannot go on after a failed fit."""
        return carry_out(self.design(models, protocols), {}, strict=True)

    def scores(self, models: Sequence[str], protocols: Sequence[str] = PROTOCOLS) -> pd.DataFrame:
        """A tidy table with a row for each model, protocol, period, seed and metric."""
        return self.compare(models, protocols).scores

    def samples(self, models: Sequence[str], protocol: str = "fitted") -> pd.DataFrame:
        return self.compare(models, [protocol]).samples

    def curves(self, models: Sequence[str]) -> pd.DataFrame:
        return self.compare(models, ["fitted"]).curves

    def text_scores(self, models: Sequence[str]) -> pd.DataFrame:
        return self.compare(models, ["forecast"]).texts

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
            texts = self.text_scores(scored)[TEXT_COLUMNS].assign(stream=self._recorded_as)
            keep_table(self.output_dir, "texts", name, texts)
