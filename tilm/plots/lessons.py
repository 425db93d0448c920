"""Drawings that walk through one small example."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from tilm.plots.diagrams import arrow, box, canvas
from tilm.plots.style import BLUE, GREEN, GREY, ORANGE, PINK, RED


def chain(ax: Axes, places: Sequence[tuple[float, float, str, str]]) -> list[Text]:
    """Boxes at (x, y, label, colour), with an arrow from each to the next."""
    boxes = [box(ax, *place) for place in places]
    for start, end in pairwise(boxes):
        arrow(ax, start, end)
    return boxes


def lda_story() -> Figure:
    """How LDA pretends that one word was written."""
    figure, ax = canvas(9, 2)
    mix = box(ax, 0.9, 1, "the text's mix\n$θ_d$ = (0.7, 0.3)", RED)
    for y, share, die, word in (
        (1.55, 0.7, "topic 0, the die $\\phi_0$\nsearch 0.5, query 0.3, click 0.2", "search"),
        (0.45, 0.3, "topic 1, the die $\\phi_1$\nsocial 0.6, friends 0.3, click 0.1", "social"),
    ):
        topic, _ = chain(ax, [(4.6, y, die, GREEN), (8.2, y, f"“{word}”", GREY)])
        arrow(ax, mix, topic)
        ax.text(2.5, 1 + (y - 1) * 0.85, f"pick: {share}", ha="center", va="center", fontsize=9)
        ax.text(6.9, y + 0.08, "roll", ha="center", fontsize=9)
    return figure


def history_window(shares: np.ndarray, first: int, window: int) -> Figure:
    """Eq. 4 for the last of the periods."""
    figure, ax = canvas(8, 1.8)
    last, labels = len(shares) - 1, [", ".join(map(str, row)) for row in shares]
    joined = box(
        ax, 3.9, 0.25, f"history of {first + last}: {', '.join(labels[-window - 1 : -1])}", GREEN
    )
    for place, label in enumerate(labels):
        read = last - window <= place < last
        period = box(
            ax, 1.2 + 1.8 * place, 1.35, f"θ of {first + place}\n{label}", RED if read else GREY
        )
        if read:
            arrow(ax, period, joined)
    return figure


def lstm_step() -> Figure:
    """From one word to the probabilities of the next, with the size of each vector."""
    figure, ax = canvas(9.8, 2.5)
    stages = [
        (0.55, "word i\n(a number)", GREY),
        (2.05, "embedding $x_i$\n256 numbers", PINK),
        (3.5, "$x_i$ ‖ γ\n256 + K", PINK),
        (4.8, "LSTM\nΩ", PINK),
        (6.1, "$h_i$\n256 numbers", PINK),
        (7.6, "logits Y\none per word", PINK),
        (9.1, "softmax\nP(next word)", BLUE),
    ]
    boxes = chain(ax, [(x, 1.25, label, colour) for x, label, colour in stages])
    arrow(ax, box(ax, 3.5, 0.25, "γ: K numbers", GREEN), boxes[2])
    arrow(ax, box(ax, 4.8, 2.25, "state (h, cell) from the word before"), boxes[3])
    arrow(ax, boxes[3], box(ax, 5.8, 0.25, "new state, for the next word"))
    return figure


def conditionings() -> Figure:
    """What each of the five neural models is told, and where."""
    told = {
        "lstm": "",
        "rilstm": "noise for\neach title",
        "iilstm": "topic\nhistory",
        "period-vector": "tag of\nthe period",
        "tilm": "topic\nhistory",
    }
    figure, ax = canvas(9.8, 2.6)
    for place, (name, context) in enumerate(told.items()):
        x = 0.45 + 1.85 * place - 0.45 * (place > 0)
        ax.text(x - 0.25, 2.35, name, weight="bold", fontsize=10)
        _, lstm, logits = chain(
            ax, [(x, 0.3, "word", GREY), (x, 1.1, "LSTM", PINK), (x, 1.9, "logits", PINK)]
        )
        if context:
            y, end = (1.9, logits) if name == "iilstm" else (1.1, lstm)
            arrow(ax, box(ax, x + 0.98, y, context, GREEN), end, GREEN)
    return figure


def aligned(rows: Mapping[str, Sequence[str]], marked: Sequence[bool]) -> Figure:
    """Rows of words, one above the other. Marked columns are those that the loss counts."""
    widths = [0.3 + 0.08 * max(map(len, column)) for column in zip(*rows.values(), strict=True)]
    figure, ax = canvas(1.1 + sum(widths), 0.5 * len(rows) + 0.3)
    xs = 1.05 + np.cumsum(widths) - np.divide(widths, 2)
    for row, (name, words) in enumerate(reversed(list(rows.items()))):
        ax.text(0, 0.55 + 0.5 * row, name, va="center", fontsize=9)
        for x, word, mark in zip(xs, words, marked, strict=True):
            box(ax, x, 0.55 + 0.5 * row, word, ORANGE if mark else GREY).set_parse_math(False)
    for x in xs[np.asarray(marked)]:
        ax.text(x, 0.12, "scored", ha="center", va="center", fontsize=9)
    return figure


def matched_words(sample: str, reference: str) -> Figure:
    """Two texts, with a line between the words that they share."""
    figure, ax = canvas(8, 1.5)
    boxes = []
    for y, name, text, other in (
        (1.2, "sample", sample, reference),
        (0.3, "reference", reference, sample),
    ):
        ax.text(0, y, name, va="center", fontsize=9)
        boxes.append(
            {
                word: box(ax, 1.6 + 1.3 * place, y, word, BLUE if word in other.split() else GREY)
                for place, word in enumerate(text.split())
            }
        )
    for word in boxes[0].keys() & boxes[1].keys():
        arrow(ax, boxes[0][word], boxes[1][word], BLUE)
    return figure
