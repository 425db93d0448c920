"""The figures that the notebooks share."""

from tilm.plots.diagrams import architecture, forecaster, masked_network, prefix_tree, protocols
from tilm.plots.lessons import (
    aligned,
    conditionings,
    history_window,
    lda_story,
    lstm_step,
    matched_words,
)
from tilm.plots.results import (
    influence_map,
    score_bars,
    score_by_period,
)
from tilm.plots.style import (
    BLACK,
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Gallery,
    plain,
    whole_numbers,
)
from tilm.plots.topics import shares_by_stream, texts_by_period, topic_heatmap

__all__ = [
    "BLACK",
    "BLUE",
    "COLOURS",
    "GREEN",
    "GREY",
    "ORANGE",
    "RED",
    "Gallery",
    "aligned",
    "architecture",
    "conditionings",
    "forecaster",
    "history_window",
    "influence_map",
    "lda_story",
    "lstm_step",
    "masked_network",
    "matched_words",
    "plain",
    "prefix_tree",
    "protocols",
    "score_bars",
    "score_by_period",
    "shares_by_stream",
    "texts_by_period",
    "topic_heatmap",
    "whole_numbers",
]
