"""The figures that the notebooks share."""

from tilm.plots.diagrams import architecture, forecaster, masked_network, prefix_tree, protocols
from tilm.plots.results import score_bars, score_by_period, topic_heatmap
from tilm.plots.style import BLUE, COLOURS, GREEN, GREY, ORANGE, RED, Gallery, plain, whole_numbers

__all__ = [
    "BLUE",
    "COLOURS",
    "GREEN",
    "GREY",
    "ORANGE",
    "RED",
    "Gallery",
    "architecture",
    "forecaster",
    "masked_network",
    "plain",
    "prefix_tree",
    "protocols",
    "score_bars",
    "score_by_period",
    "topic_heatmap",
    "whole_numbers",
]
