"""A run's tables, and the comparisons that can be read from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tilm.study.report.intervals import Interval, bootstrap

FEWEST_FOR_A_TREND = 3  # two periods, less their mean, are each other's mirror image


@dataclass(frozen=True)
class Evidence:
    """A run's tables: scores by period, log-probabilities by text, and topic shares."""

    scores: pd.DataFrame
    texts: pd.DataFrame
    trends: pd.DataFrame

    @cached_property
    def _by_metric(self) -> dict[tuple, pd.DataFrame]:
        return dict(iter(self.scores.groupby(["protocol", "metric"])))

    def rows(self, protocol: str, metric: str, streams: list[str]) -> pd.DataFrame:
        found = self._by_metric.get((protocol, metric), self.scores[:0])
        return found[found["stream"].isin(streams)]

    def means(self, protocol: str, metric: str, streams: list[str]) -> pd.Series:
        """Each model's mean, in which the streams count equally. Of perplexities, the geometric."""
        rows, geometric = self.rows(protocol, metric, streams), metric.startswith("perplexity")
        values = np.log(rows["value"]) if geometric else rows["value"]
        means = values.groupby([rows["model"], rows["stream"]]).mean().groupby("model").mean()
        return np.exp(means) if geometric else means

    def lead(
        self, better: str, worse: str, protocol: str, metric: str, streams: list[str]
    ) -> Interval | None:
        """The difference of two models' scores, or the share of perplexity saved."""
        if metric == "perplexity":
            rows = self.texts[self.texts["stream"].isin(streams)]
            units, values = ["stream", "period", "text"], ["log_probability", "words"]
        else:
            rows, units, values = (
                self.rows(protocol, metric, streams),
                ["stream", "period"],
                ["value"],
            )
        rows = rows[rows["model"].isin([better, worse])]
        if rows["model"].nunique() < 2:
            return None
        table = rows.pivot(index=units, columns=["model", "seed"], values=values)
        table = table.dropna().sort_index(axis="columns")
        gained = table[values[0], better] - table[values[0], worse]
        if metric != "perplexity":
            return bootstrap(lambda mean: mean, gained.round(9))  # unsmoothed BLEU's 0 is 1e-78
        return bootstrap(lambda gain, n: 1 - np.exp(-gain / n), gained, table["words", better])

    def trend(self, model: str, protocol: str, streams: list[str]) -> Interval | None:
        """The correlation of real and generated shares, each less its topic's mean."""
        trends, both = self.trends, ["real", "generated"]
        rows = trends[
            trends["stream"].isin(streams)
            & (trends["model"] == model)
            & (trends["protocol"] == protocol)
        ]
        if rows["period"].nunique() < FEWEST_FOR_A_TREND:
            return None
        centres = rows.groupby(["stream", "seed", "topic"])[both].transform("mean")
        x, y = (rows[name] - centres[name] for name in both)
        keys = [rows[name] for name in ("stream", "period", "seed")]
        sums = (product.groupby(keys).sum().unstack("seed") for product in (x * y, x * x, y * y))
        return bootstrap(lambda xy, xx, yy: xy / np.sqrt(xx * yy), *sums)
