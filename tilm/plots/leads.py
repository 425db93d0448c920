"""The picture of `lead_lag`."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tilm.plots.style import BLACK, BLUE, GREEN, GREY, ORANGE, PINK, RED, plain

VERDICT_COLOURS = {"leads": BLUE, "no lead found": "#DDDDDD", "too little data": "white"}
PAIRS_DRAWN, CURVES_DRAWN = 3, 3
PERIODS_DRAWN = 45  # of a word's curve, around its peak


def leads_figure(
    pairs: pd.DataFrame,
    strengths: pd.DataFrame,
    curves: Mapping[tuple[str, str, str], pd.DataFrame],
    period: str,
) -> Figure:
    streams = len({*pairs["leader"], *pairs["follower"]})
    heights = [max(3.4, 0.22 * streams + 1.6), *([2.6] if curves else [])]
    figure = plt.figure(figsize=(10, sum(heights)), layout="constrained")
    rows = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    who, when = rows[0].subplots(1, 2)
    _who_leads_whom(who, pairs, period)
    _strengths(when, pairs, strengths, period)
    # The first word of each of the surest leads; then, if there is room, their other words.
    keys = pd.DataFrame(list(curves), columns=["leader", "follower", "word"])
    turn = keys.groupby(["leader", "follower"]).cumcount().sort_values(kind="stable")
    drawn = [list(curves)[row] for row in turn.index[:CURVES_DRAWN]]
    for place, key in enumerate(drawn):
        _curve(rows[1].add_subplot(1, len(drawn), place + 1), curves[key], *key)
    return figure


def _name(stream: str) -> str:
    return plain(stream if len(stream) <= 20 else stream[:19] + "…")


def _who_leads_whom(ax: Axes, pairs: pd.DataFrame, period: str) -> None:
    """A row for each leader and a column for each follower. Those that lead most come first."""
    leads = pairs[pairs["verdict"] == "leads"]
    ahead = leads["leader"].value_counts().sub(leads["follower"].value_counts(), fill_value=0)
    names = sorted({*pairs["leader"], *pairs["follower"]}, key=lambda n: (-ahead.get(n, 0), n))
    cells = np.full((len(names), len(names)), np.nan)
    for pair in pairs.itertuples():
        row, column = names.index(pair.leader), names.index(pair.follower)
        cells[row, column] = cells[column, row] = list(VERDICT_COLOURS).index(pair.verdict)
        look: dict[str, Any] = {
            "ha": "center",
            "va": "center",
            "fontsize": min(10, 130 / len(names)),
        }
        if pair.verdict == "leads":
            cells[column, row] = 1
            ax.text(column + 0.5, row + 0.5, f"{pair.lag:.0f}", color="white", **look)
        if pair.verdict == "too little data":
            ax.text(column + 0.5, row + 0.5, "?", color=GREY, **look)
            ax.text(row + 0.5, column + 0.5, "?", color=GREY, **look)
    colours = ListedColormap(list(VERDICT_COLOURS.values()))
    ax.pcolormesh(cells, cmap=colours, vmin=0, vmax=2, edgecolors="white", linewidth=1)
    middles, labels = np.arange(len(names)) + 0.5, list(map(_name, names))
    ax.set_xticks(middles, labels, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(middles, labels)
    ax.set(ylim=(len(names), 0), ylabel="leader", title=f"Who leads whom, by how many {period}s")
    ax.set(xlabel="follower\n(grey: no lead found; ?: too little data)")
    ax.grid(False)


def _strengths(ax: Axes, pairs: pd.DataFrame, strengths: pd.DataFrame, period: str) -> None:
    looks = zip((GREEN, RED, PINK), "os^", strict=True)
    for pair, (colour, marker) in zip(pairs.head(PAIRS_DRAWN).itertuples(), looks, strict=False):
        own = strengths.query("leader == @pair.leader and follower == @pair.follower")
        label = f"{_name(pair.leader)} → {_name(pair.follower)}"
        if pair.verdict != "leads":
            label += f" ({pair.verdict})"
        line = "-" if pair.verdict == "leads" else ":"
        ax.plot(own["lag"], own["strength"], line + marker, color=colour, markersize=4, label=label)
    ax.axvline(0, color=BLACK, linewidth=0.8)
    ax.set(title="Strength at each lag", ylabel="likeness, of its peak")
    ax.set(xlabel=f"{period}s by which the follower's text is later")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.3 * (high - low))  # room for the legend
    ax.legend(fontsize=8, loc="upper left", framealpha=0.9)


def _curve(ax: Axes, curve: pd.DataFrame, leader: str, follower: str, word: str) -> None:
    """Around the time when both used the word most."""
    nearby = curve.rolling(7, center=True, min_periods=1).mean()
    peak = int((nearby["leader"] * nearby["follower"]).argmax())
    start = max(min(peak - PERIODS_DRAWN // 2, len(curve) - PERIODS_DRAWN), 0)
    shown = curve.iloc[start : start + PERIODS_DRAWN]
    times = shown.index
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
        dates = AutoDateLocator(minticks=2, maxticks=5)
        ax.xaxis.set(major_locator=dates, major_formatter=ConciseDateFormatter(dates))
    else:
        ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    ax.plot(times, shown["leader"], color=BLUE, label=_name(leader))
    ax.plot(times, shown["follower"], "--", color=ORANGE, label=_name(follower))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(title=f"Texts with “{plain(word[:30])}”", ylim=(0, 1.4 * shown.max(axis=None) or 1))
    ax.set_yticks([share for share in ax.get_yticks() if share <= min(1, ax.get_ylim()[1])])
    ax.legend(fontsize=8, loc="upper left", frameon=False)
