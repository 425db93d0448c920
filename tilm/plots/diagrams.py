"""Drawings of ideas, with no data in them."""

from collections.abc import Sequence
from itertools import pairwise

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.text import Text

from tilm.plots.style import BLACK, BLUE, GREEN, GREY, ORANGE, PINK, RED


def canvas(width: float, height: float) -> tuple[Figure, Axes]:
    """A blank figure whose coordinates are inches."""
    figure, ax = plt.subplots(figsize=(width, height))
    ax.set(xlim=(0, width), ylim=(0, height))
    ax.axis("off")
    return figure, ax


def box(ax: Axes, x: float, y: float, label: str, colour: str = GREY) -> Text:
    frame = {"boxstyle": "round,pad=0.4", "fc": to_rgba(colour, 0.18), "ec": colour}
    return ax.text(x, y, label, ha="center", va="center", bbox=frame, fontsize=9.5)


def arrow(ax: Axes, start: Text, end: Text, colour: str = BLACK) -> None:
    ends = {"patchA": start.get_bbox_patch(), "patchB": end.get_bbox_patch()}
    look = {"arrowstyle": "-|>", "color": colour, **ends}
    ax.annotate("", end.get_position(), start.get_position(), arrowprops=look, zorder=4)


def architecture() -> Figure:
    """Our counterpart of the paper's Figure 1."""
    figure, ax = canvas(9, 4)
    for x, title in (
        (1.3, "Topic Generator"),
        (3.5, "Influence Generator"),
        (6.9, "Sequence Generator"),
    ):
        ax.text(x, 3.8, title, ha="center", weight="bold", fontsize=10)
    chain = [
        box(ax, 1.3, 3.15, "texts of the\ninfluencing stream", RED),
        box(ax, 1.3, 2.15, "LDA: shares θ of n topics\nin each period", RED),
        box(ax, 1.3, 1.15, "History Extractor\nθ(T−3) ‖ θ(T−2) ‖ θ(T−1)", RED),
        box(ax, 3.5, 1.15, "256 ReLU units", GREEN),
        box(ax, 3.5, 0.25, "γ: K numbers", GREEN),
    ]
    for start, end in pairwise(chain):
        arrow(ax, start, end)
    ax.plot([4.15, 8.2], [0.25, 0.25], color=GREEN)
    ax.text(6.9, 0.03, "the same γ at every word", ha="center", fontsize=9)
    before = None
    for x, read, written in ((5.6, "#", "web"), (6.9, "web", "search"), (8.2, "search", "*")):
        column = [
            box(ax, x, 0.85, f"{read} ‖ γ", PINK),
            box(ax, x, 1.65, "LSTM", PINK),
            box(ax, x, 2.45, "softmax", PINK),
            box(ax, x, 3.25, written),
        ]
        arrow(ax, ax.text(x, 0.23, ""), column[0], GREEN)
        for start, end in pairwise(column):
            arrow(ax, start, end)
        if before:
            arrow(ax, before, column[1])
            ax.text(x - 0.65, 1.72, "h", ha="center", fontsize=9)
        before = column[1]
    return figure


def protocols(years: Sequence[int], test_years: Sequence[int], fitted: bool = True) -> Figure:
    """Which years each protocol trains on, and which it scores."""
    rows = {"fitted": (years, years)} if fitted else {}
    rows |= {f"forecast {test}": ([y for y in years if y < test], [test]) for test in test_years}
    figure, ax = plt.subplots(figsize=(8, 1.0 + 0.38 * len(rows)))
    for row, (trained, scored) in enumerate(rows.values()):
        for year in trained:
            ax.add_patch(
                Rectangle((year - 0.45, row - 0.35), 0.9, 0.7, fc=to_rgba(BLUE, 0.35), lw=0)
            )
        ax.scatter(scored, [row] * len(scored), color=ORANGE, edgecolor=BLACK, zorder=3)
        if scored != trained:
            ax.scatter(trained[-1], row, marker="x", color=BLACK, s=25, zorder=3)
    ax.set(xlim=(years[0] - 1, years[-1] + 1), ylim=(len(rows) - 0.5, -0.5), xlabel="year")
    ax.set_yticks(range(len(rows)), list(rows))
    ax.set_xticks(years[:: 1 + len(years) // 9])
    ax.grid(False)
    keys = [Patch(fc=to_rgba(BLUE, 0.35)), *ax.collections[-2:]]
    names = ["trained on", "scored on", "held out at first"]
    figure.legend(keys, names, loc="outside right center", frameon=False)
    return figure


def prefix_tree(texts: Sequence[str]) -> Figure:
    """A padded batch beside the same texts as a tree of prefixes."""
    paths = sorted(("#", *text.split()) for text in texts)
    width, height = max(map(len, paths)), len(paths) * 0.55 + 0.5
    figure, ax = canvas(2 * width * 0.95 + 0.6, height)
    nodes: dict[tuple[str, ...], Text] = {}
    for row, path in enumerate(paths):
        y = height - 0.75 - row * 0.55
        for depth in range(width):
            real, prefix = depth < len(path), path[: depth + 1]
            box(ax, 0.4 + depth * 0.9, y, path[depth] if real else "pad", BLUE if real else GREY)
            if real and prefix not in nodes:
                nodes[prefix] = box(ax, width * 0.9 + 0.7 + depth * 1.05, y, path[depth], BLUE)
                if depth:
                    arrow(ax, nodes[prefix[:-1]], nodes[prefix])
    ax.text(0.2, height - 0.25, f"padded: {width * len(paths)} steps", weight="bold")
    ax.text(width * 0.9 + 0.5, height - 0.25, f"as a tree: {len(nodes)} steps", weight="bold")
    return figure


def forecaster() -> Figure:
    """The forecaster's parts."""
    figure, ax = canvas(9.5, 2.9)
    texts = box(ax, 0.75, 1.45, "past texts\nof all streams")
    network = box(ax, 3.6, 2.35, "LSTM: reads the words,\nthe stream, γ and a clock", PINK)
    trends = box(ax, 3.6, 1.45, "fading counts of words,\nturned into a bias", GREEN)
    phrases = box(ax, 3.6, 0.55, "fading tables of which\nword followed which", GREEN)
    softmax = box(ax, 6.2, 1.9, "logits + bias,\nthen softmax", BLUE)
    mixture = box(ax, 7.6, 0.95, "mixture,\nweights λ", BLUE)
    for start, end in (
        *((texts, part) for part in (network, trends, phrases)),
        *((network, softmax), (trends, softmax), (softmax, mixture), (phrases, mixture)),
        (mixture, box(ax, 8.9, 0.95, "next\nword")),
    ):
        arrow(ax, start, end)
    return figure


def masked_network(shown: Sequence[str], answer: str) -> Figure:
    """One residual BiLSTM layer filling the gap in `shown`."""
    figure, ax = canvas(9, 3.7)
    xs = [2.6 + 1.45 * place for place in range(len(shown))]
    rows = {
        0.3: "embeddings",
        1.2: "LSTMs",
        2.1: "embedding + (→ ‖ ←)",
        2.8: "logits: state · each embedding",
    }
    for y, label in rows.items():
        ax.text(0, y, label, va="center", fontsize=9)
    forward, backward = [], []
    for x, token in zip(xs, shown, strict=True):
        word = box(ax, x, 0.3, token, ORANGE if token == "[MASK]" else GREY)
        forward.append(box(ax, x - 0.35, 1.0, "→", BLUE))
        backward.append(box(ax, x + 0.35, 1.4, "←", GREEN))
        total = box(ax, x, 2.1, "+")
        for part in (forward[-1], backward[-1]):
            arrow(ax, word, part, GREY)
            arrow(ax, part, total, GREY)
        arrow(ax, word, total)
        if token == "[MASK]":
            softmax = box(ax, x, 2.8, "softmax", PINK)
            arrow(ax, total, softmax)
            arrow(ax, softmax, box(ax, x, 3.45, answer, ORANGE))
    for chain, colour in ((forward, BLUE), (backward[::-1], GREEN)):
        for start, end in pairwise(chain):
            arrow(ax, start, end, colour)
    return figure
