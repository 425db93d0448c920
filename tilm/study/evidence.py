"""A study's tables, and the means and comparisons that can be read from them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from tilm.catalogue import MODELS
from tilm.study.significance import Estimate, Runs, difference, luck_of_texts

COLUMNS = ["stream", "model", "protocol", "period", "seed", "metric", "value"]
TEXT_COLUMNS = ["stream", "model", "period", "seed", "text", "log_probability", "words"]
TREND_COLUMNS = [*COLUMNS[:5], "topic", "generated", "real"]
COMPARISON_COLUMNS = ["stream", "protocol", "metric", "model", "baseline"]
COMPARISON_COLUMNS += ["gain", "low", "high", "verdict"]
JUDGED = ("perplexity", "bleu4", "rougeL")  # each further metric would widen every interval
PERPLEXITIES = ("perplexity", "perplexity_known")
UNTRAINED = [label for label, kind in MODELS.items() if not kind.has_seed]
FEWEST_FOR_A_TREND = 3  # two periods, less their mean, are each other's mirror image


def gain_of(metric: str, lead: float) -> float:
    """A lead in log-probability a word becomes the share of perplexity saved."""
    return float(1 - np.exp(-lead)) if metric in PERPLEXITIES else lead


def judged(metric: str, estimate: Estimate, comparisons: int) -> dict[str, float | str]:
    low, high = estimate.interval(comparisons)
    return {
        "gain": gain_of(metric, estimate.value),
        "low": gain_of(metric, low),
        "high": gain_of(metric, high),
        "verdict": estimate.verdict(comparisons),
    }


@dataclass(frozen=True)
class Evidence:
    """Scores by period, log-probabilities by text, and topic shares."""

    scores: pd.DataFrame
    texts: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=TEXT_COLUMNS))
    trends: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=TREND_COLUMNS))
    untrained: Collection[str] = tuple(UNTRAINED)  # the models that one seed is enough for

    @cached_property
    def _by_model(self) -> dict[tuple, pd.DataFrame]:
        return dict(iter(self.scores.groupby(["protocol", "metric", "model"], sort=False)))

    @cached_property
    def _by_text(self) -> pd.DataFrame:
        texts = self.texts.groupby(["model", "stream", "period", "text"])
        return texts[["log_probability", "words"]].mean()

    def runs(self, model: str, protocol: str, metric: str, streams: Sequence[str]) -> Runs | None:
        rows = self._by_model.get((protocol, metric, model), self.scores[:0])
        rows = rows[rows["stream"].isin(streams)]
        if rows.empty:
            return None
        table = rows.pivot(index=["stream", "period"], columns="seed", values="value").astype(float)
        if metric in PERPLEXITIES:
            table = -np.log(table)
        return Runs(table, model not in self.untrained, protocol == "forecast")

    def mean(self, model: str, protocol: str, metric: str, streams: Sequence[str]) -> float:
        """Streams count equally, and so do a stream's periods. Of perplexities, the geometric."""
        runs = self.runs(model, protocol, metric, streams)
        if runs is None:
            return np.nan
        mean = runs.scores.mean(axis="columns").groupby(level="stream").mean().mean()
        return float(np.exp(-mean) if metric in PERPLEXITIES else mean)

    def means(self) -> pd.DataFrame:
        """Each model's mean on each stream, with its 95% interval over the seeds alone."""
        rows = []
        for (protocol, metric, model), own in self._by_model.items():
            for stream in own["stream"].unique():
                runs = self.runs(model, protocol, metric, [stream])
                assert runs
                mean = runs.scores.mean(axis="columns").mean()
                estimate = Estimate(mean, runs.luck_of_seeds(), runs.has_enough_seeds)
                values = np.array([mean, *estimate.interval()])
                if metric in PERPLEXITIES:
                    values = np.exp(-values[[0, 2, 1]])
                rows.append([stream, protocol, metric, model, *values, *runs.scores.shape])
        columns = [*COMPARISON_COLUMNS[:4], "mean", "low", "high", "periods", "seeds"]
        return pd.DataFrame(rows, columns=columns)

    def lead(
        self, model: str, baseline: str, protocol: str, metric: str, streams: Sequence[str]
    ) -> Estimate | None:
        """By how much the model is the better, if both were scored."""
        own, other = (self.runs(each, protocol, metric, streams) for each in (model, baseline))
        if own is None or other is None or own.scores.index.intersection(other.scores.index).empty:
            return None
        if metric != "perplexity" or not {model, baseline} <= set(self._by_text.index.levels[0]):
            return difference(own, other)
        own_texts = self._by_text.loc[model]
        gained = own_texts["log_probability"] - self._by_text.loc[baseline, "log_probability"]
        gained = gained[gained.index.isin(streams, level="stream")].dropna()
        return difference(own, other, luck_of_texts(gained, own_texts["words"]))

    def comparisons(
        self, pairs: Sequence[tuple[str, str]] | None = None, metrics: Sequence[str] = JUDGED
    ) -> pd.DataFrame:
        """A verdict on each (model, baseline), corrected for the number of rows in the table.

        By default each model is held against those before it.
        """
        if pairs is None:
            pairs = [pair[::-1] for pair in combinations(self.scores["model"].unique(), 2)]
        found = []
        for stream, protocol in self.scores[["stream", "protocol"]].drop_duplicates().to_numpy():
            for metric in metrics:
                for model, baseline in pairs:
                    lead = self.lead(model, baseline, protocol, metric, [stream])
                    if lead:
                        found.append((stream, protocol, metric, model, baseline, lead))
        rows = [[*about, *judged(about[2], lead, len(found)).values()] for *about, lead in found]
        return pd.DataFrame(rows, columns=COMPARISON_COLUMNS)

    def trend(self, model: str, protocol: str, stream: str) -> Estimate | None:
        """The correlation of real and generated shares, each less its topic's mean."""
        about = self.trends[["stream", "model", "protocol"]]
        rows = self.trends[(about == [stream, model, protocol]).all(axis="columns")]
        if rows["period"].nunique() < FEWEST_FOR_A_TREND:
            return None
        shares = rows[["real", "generated"]]
        centred = shares - shares.groupby([rows["seed"], rows["topic"]]).transform("mean")
        scaled = centred / np.sqrt((centred**2).groupby(rows["seed"]).transform("mean"))
        # A correlation is the mean of these products, so each period has a score of its own.
        products = (scaled["real"] * scaled["generated"]).fillna(0)
        by_period = products.groupby([rows["stream"], rows["period"], rows["seed"]]).mean()
        is_trained = model not in self.untrained
        return difference(Runs(by_period.unstack("seed"), is_trained, protocol == "forecast"))
