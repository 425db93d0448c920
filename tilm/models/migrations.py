"""Bring a model that an earlier release saved up to today's format."""

import re
from typing import Any

import numpy as np

Saved = dict[str, Any]
Arrays = dict[str, np.ndarray]

_LSTM_CELL = re.compile(r"weights\.(sequence_generator|network)\.lstm\.(weight|bias)_(ih|hh)")


def migrated(saved: Saved, arrays: Arrays) -> tuple[Saved, Arrays]:
    if saved["format_version"] == 1:
        saved, arrays = _from_version_1(saved, arrays)
    return saved, arrays


def _from_version_1(saved: Saved, arrays: Arrays) -> tuple[Saved, Arrays]:
    """Each new part gets the value at which it changes nothing."""
    # nn.LSTMCell's weights become those of nn.LSTM's first layer.
    arrays = {
        f"{name}_l0" if _LSTM_CELL.fullmatch(name) else name: array
        for name, array in arrays.items()
    }
    if "history.centre" in arrays:
        no_limit = np.full_like(arrays["history.centre"], np.inf)
        arrays |= {"history.low": -no_limit, "history.high": no_limit}
    settings = {"width": None, "learning_rate": None, "batch_words": None, "keep_repeats": True}
    added = {
        "settings": saved["settings"] | settings,
        "unknown_reserve": 0.0,
        "own_classes": ["influence_generator"] if saved.get("custom_generator") else [],
    }
    return saved | added, arrays
