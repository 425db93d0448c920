"""Figures of a study of any streams, models and metrics."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from tilm.plots.style import BLUE, GREY, RED, metric_label, plain
from tilm.support.errors import TilmError

VERDICT_LOOKS: dict[str, dict[str, Any]] = {
    "better": {"color": BLUE, "marker": "^"},
    "worse": {"color": RED, "marker": "v"},
    "inconclusive": {"color": GREY, "marker": "o"},
    "too few seeds": {"color": GREY, "marker": "o", "markerfacecolor": "white"},
}


def _panels(metrics: Sequence[str], labels: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """A panel for each metric, with a row for each label."""
    width = 2.0 * len(metrics) + 0.085 * max(map(len, labels)) + 1.6
    size = width, 0.28 * len(labels) + 1.3
    figure, axes = plt.subplots(1, len(metrics), figsize=size, sharey=True, squeeze=False)
    axes[0, 0].set_yticks(range(len(labels)), list(map(plain, labels)))
    axes[0, 0].set_ylim(len(labels) - 0.5, -0.5)
    for metric, ax in zip(metrics, axes[0], strict=True):
        ax.set_title(metric_label(metric))
        ax.xaxis.set_major_locator(MaxNLocator(4))
    return figure, list(axes[0])


def gains(comparisons: pd.DataFrame) -> Figure:
    """Each comparison's gain and interval. Right of the line, the first model is the better."""
    if comparisons.empty:
        raise TilmError("There is no comparison to draw; compare two models or more.")
    labels = comparisons["model"] + " against " + comparisons["baseline"]
    for column in ("protocol", "stream"):
        if comparisons[column].nunique() > 1:
            labels = comparisons[column] + ": " + labels
    rows, names = pd.factorize(labels)
    metrics = list(comparisons["metric"].unique())
    figure, axes = _panels(metrics, list(names))
    for row, each in zip(rows, comparisons.itertuples(), strict=True):
        ax, look = axes[metrics.index(each.metric)], VERDICT_LOOKS[each.verdict]
        ax.hlines(row, each.low, each.high, color=look["color"])
        ax.plot(each.gain, row, **look)
    for metric, ax in zip(metrics, axes, strict=True):
        ax.axvline(0, color=GREY, linewidth=1)
        ax.set_xlabel("gain")
        if metric.startswith("perplexity"):
            ax.set_xlabel("share of perplexity saved")
            ax.xaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.3g}%"))
    shown = [verdict for verdict in VERDICT_LOOKS if verdict in set(comparisons["verdict"])]
    marks = [Line2D([], [], linestyle="", label=each, **VERDICT_LOOKS[each]) for each in shown]
    figure.legend(handles=marks, loc="outside right center", frameon=False)
    return figure


def mean_scores(means: pd.DataFrame, metrics: Sequence[str]) -> Figure:
    """One protocol's means: a row for each model, a mark for each stream, a line over seeds."""
    models, streams = list(means["model"].unique()), list(means["stream"].unique())
    metrics = [metric for metric in metrics if metric in set(means["metric"])]
    figure, axes = _panels(metrics, models)
    for metric, ax in zip(metrics, axes, strict=True):
        for place, stream in enumerate(streams):
            own = means[(means["metric"] == metric) & (means["stream"] == stream)]
            own = own.set_index("model").reindex(models)
            rows = np.arange(len(models)) + 0.7 * ((place + 0.5) / len(streams) - 0.5)
            marker, colour = "osD^vX"[place % 6], f"C{place}"
            ax.hlines(rows, own["low"], own["high"], color=colour)
            ax.scatter(own["mean"], rows, 18, colour, marker=marker, label=plain(stream))
        if metric == "copy_share":
            ax.set_xlim(-0.05, 1.05)
            ax.set_xticks([0, 0.5, 1], ["0%", "50%", "100%"])
        if metric == "perplexity":
            ax.set_xlabel("lower is better")
    figure.suptitle(f"Mean scores: {means['protocol'].iloc[0]}")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure
