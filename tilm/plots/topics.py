"""Topic shares over time, drawn so that chance does not look like a trend."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tilm.forecast.movement import Movement
from tilm.plots.style import BLACK, GREY, plain

HATCHED: dict[str, Any] = {"facecolor": "#FFFFFF99", "edgecolor": GREY, "hatch": "///"}
MOST_STREAMS = 20
ARROWS = {1: " ↗", -1: " ↘", 0: ""}


def topic_heatmap(movement: Movement, title: str = "") -> Figure:
    """Topics that move come first, from early to late. The rest are grey, and left unsorted."""
    shares, moving = movement.shares, movement.moving
    middle = shares.mul(np.arange(len(shares)), axis="index").sum() / shares.sum()
    order = [*middle[moving].sort_values().index, *shares.columns[~moving]]
    is_partial = shares.index.isin(movement.partial)

    figure, ax = plt.subplots(figsize=(9.5, 0.24 * len(order) + 1.5))
    # The scale starts at zero: stretched from the least share to the most, noise would fill it.
    most = (shares if is_partial.all() else shares[~is_partial]).max(axis=None)
    colours = sns.color_palette("mako_r", as_cmap=True)
    mesh = ax.pcolormesh(shares[order].T.to_numpy(), cmap=colours, vmin=0, vmax=most)
    figure.colorbar(mesh, ax=ax, label="share θ")

    unusual = movement.unusual[order].to_numpy()
    size = min(28, 2000 / len(shares))
    for sign, marker, label in ((1, "^", "above its mean"), (-1, "v", "below it, beyond chance")):
        x, y = np.nonzero(unusual == sign)
        ax.scatter(x + 0.5, y + 0.5, size, "white", marker=marker, ec=BLACK, lw=0.4, label=label)
    for turn, place in enumerate(np.flatnonzero(is_partial).tolist()):
        ax.axvspan(place, place + 1, label=None if turn else "part of a period", **HATCHED)

    names = [plain(name) + ARROWS[movement.trend[name]] for name in order]
    ax.set_yticks(np.arange(len(order)) + 0.5, names)
    for tick in ax.get_yticklabels()[moving.sum() :]:
        tick.set_color("#777777")
    label_periods(ax, shares.index)
    ax.set(ylim=(len(order), 0), title=plain(title))
    ax.grid(False)
    figure.legend(
        loc="outside lower center", ncols=3, frameon=False, markerscale=(40 / size) ** 0.5
    )
    return figure


def label_periods(ax: Axes, periods: pd.Index, room: int = 55) -> None:
    """As many labels as have `room`, in characters. A week goes by its Monday."""
    labels = [str(period).split("/")[0] for period in periods]
    step = 1 + len(labels) * len(labels[0]) // room
    ax.set_xticks(np.arange(len(labels))[::step] + 0.5, labels[::step])


def shares_by_stream(shares: pd.DataFrame) -> Figure:
    """Each topic's share of each stream: `shares` is (streams, topic names)."""
    table = 100 * shares.rename(index=plain, columns=plain).T
    size = (min(9.5, 4.5 + 0.6 * len(shares)), 0.26 * len(table) + 1.5)
    figure, ax = plt.subplots(figsize=size)
    look = {"cmap": "mako_r", "annot_kws": {"size": 8}, "xticklabels": True, "yticklabels": True}
    sns.heatmap(table, vmin=0, annot=True, fmt=".0f", cbar=False, ax=ax, **look)
    ax.set_xticks(ax.get_xticks(), table.columns, rotation=40, ha="right", rotation_mode="anchor")
    ax.set(title="share of each stream, %", xlabel="", ylabel="")
    return figure


def texts_by_period(counts: pd.DataFrame, partial: Sequence[object]) -> Figure:
    """Texts in each period: `counts` is (periods, streams). A `partial` period is hatched."""
    in_all, counts = counts.sum(axis=1), counts.iloc[:, :MOST_STREAMS]
    figure, (total, each) = plt.subplots(
        2,
        figsize=(9.5, 2.3 + 0.2 * counts.shape[1]),
        sharex=True,
        height_ratios=[8, counts.shape[1]],
    )
    is_partial, places = counts.index.isin(partial), np.arange(len(counts)) + 0.5
    total.bar(places[~is_partial], in_all[~is_partial])
    if is_partial.any():
        total.bar(places[is_partial], in_all[is_partial], label="part of a period", **HATCHED)
        figure.legend(loc="outside upper right", frameon=False)
    total.set(ylabel="texts")
    total.grid(False, axis="x")
    each.pcolormesh(
        np.ma.masked_equal(counts.T / counts.max().to_numpy()[:, None], 0),
        cmap="Blues",
        vmin=-0.4,
        vmax=1,
    )
    each.set_yticks(np.arange(counts.shape[1]) + 0.5, list(map(plain, counts.columns)))
    each.set(ylim=(counts.shape[1], 0))
    each.grid(False)
    label_periods(each, counts.index, room=70)
    return figure
