"""Figures of scores."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from tilm.plots.style import looks, metric_label, plain, whole_numbers


def score_bars(
    scores: pd.DataFrame, metrics: Sequence[str] = ("bleu4", "rougeL", "copy_share")
) -> Figure:
    """Mean scores of each model: a row of panels for each protocol, on shared scales."""
    models, protocols = list(scores["model"].unique()), list(scores["protocol"].unique())
    size = (2.6 * len(metrics) + 1.2, (0.26 * len(models) + 0.7) * len(protocols))
    figure, axes = plt.subplots(
        len(protocols), len(metrics), figsize=size, sharex="col", sharey=True, squeeze=False
    )
    colours, _ = looks(models)
    means = scores.groupby(["metric", "protocol", "model"])["value"].mean()
    for protocol, row in zip(protocols, axes, strict=True):
        for metric, ax in zip(metrics, row, strict=True):
            values = means[metric, protocol].reindex(models)
            bars = ax.barh(
                list(map(plain, models)), values, color=[colours[model] for model in models]
            )
            ax.bar_label(
                bars, fmt="{:.0%}" if metric == "copy_share" else "{:.2f}", padding=3, fontsize=9
            )
            ax.set(title=f"{protocol}: {metric_label(metric)}", xlim=(0, 1.22), xticks=[0, 0.5, 1])
            ax.grid(False, axis="y")
    axes[0, 0].invert_yaxis()
    return figure


def score_by_period(
    scores: pd.DataFrame, metrics: Sequence[str] = ("bleu4", "rougeL"), x: str = "period"
) -> Figure:
    """A line for each model, and a panel for each metric."""
    colours, markers = looks(scores["model"].unique())
    figure, axes = plt.subplots(1, len(metrics), figsize=(9.5, 3.3), squeeze=False)
    for metric, ax in zip(metrics, axes[0], strict=True):
        sns.lineplot(
            scores[scores["metric"] == metric], x=x, y="value", hue="model", style="model",
            palette=colours, markers=markers, dashes=False, errorbar=None, ax=ax,
        )  # fmt: skip
        ax.set(xlabel="year" if x == "period" else x, ylabel=metric_label(metric))
        ax.set_ylim(bottom=-0.02)
        ax.get_legend().remove()
        whole_numbers(ax)
    figure.legend(
        *axes[0, 0].get_legend_handles_labels(), loc="outside right center", frameon=False
    )
    return figure


def influence_map(cells: pd.DataFrame) -> Figure:
    """Each cell's gain over the LSTM and over its two controls. A star marks those that count."""
    order = {"index": cells["source"].unique(), "columns": cells["target"].unique()}
    tables = {
        name: cells.pivot(index="source", columns="target", values=name).reindex(**order)
        for name in cells.columns[2:]
    }
    rivals = {"lstm": "the LSTM", "clock": "the year alone", "shuffled": "the source, shuffled"}
    limit = 100 * cells.filter(like="gain").abs().max(axis=None)
    look = {"cmap": "vlag_r", "vmin": -limit, "vmax": limit, "fmt": "", "annot_kws": {"size": 8}}
    figure, axes = plt.subplots(1, 3, figsize=(10, 0.35 * len(order["index"]) + 1.3), sharey=True)
    for (rival, name), ax in zip(rivals.items(), axes, strict=True):
        gains = 100 * tables[f"gain over {rival}"].rename(index=plain, columns=plain)
        labels = gains.map("{:+.1f}".format) + np.where(tables["counts"], "*", "")
        sns.heatmap(gains, annot=labels, cbar=False, ax=ax, **look)
        ax.set(title=f"against {name}", ylabel="source" if rival == "lstm" else "")
        ax.tick_params(axis="y", rotation=0)
    figure.colorbar(axes[0].collections[0], ax=axes, label="perplexity saved, %")
    return figure
