"""The seam to `paper/`: a training step, word probabilities and next words, each the quickest way.

Our own LSTM runs on prefix trees. Any other Sequence Generator runs through its `forward`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from tilm.fast import any_network, our_lstm
from tilm.fast.captured import GpuStep, usual_shape
from tilm.fast.prefix_tree import distinct, scoring_batches
from tilm.fast.sampler import NextLogits
from tilm.paper.model import InfluenceGenerator, SequenceGenerator, Tilm
from tilm.paper.text import Encoded
from tilm.paper.train import HistoryOf, mean_loss, update_weights
from tilm.support.devices import fast_dtype

__all__ = ["distinct", "probabilities", "reader", "step_for"]

Step = Callable[[Any, Optimizer, Any], Tensor]
TEXTS_AT_ONCE = 20_000  # whose histories are held together


def _has_our_lstm(network: Tilm) -> bool:
    return type(network.sequence_generator) is SequenceGenerator  # a subclass may differ


def step_for(network: Tilm, longest: int) -> Step:
    """A stand-in for `paper.train.update_weights`. `longest` counts the longest text's words."""
    device = next(network.parameters()).device
    dtype = fast_dtype(device)
    shape_of = partial(usual_shape, most_steps=longest + 1)
    if not _has_our_lstm(network):
        loss_of = any_network.Loss(dtype)
        if device.type == "cuda":
            return GpuStep(loss_of, shape_of=shape_of, trusted=False)
        return partial(update_weights, loss_of=loss_of)
    if device.type == "cuda":
        is_ours = type(network.influence_generator) in (InfluenceGenerator, torch.nn.Identity)
        return GpuStep(mean_loss, dtype, shape_of=shape_of, trusted=is_ours)
    return partial(update_weights, loss_of=partial(our_lstm.mean_loss, dtype=dtype))


def probabilities(
    network: Tilm, texts: Encoded, periods: np.ndarray, history_of: HistoryOf, in_class: Tensor
) -> np.ndarray:
    """`paper.perplexity.word_probabilities` for any number of texts."""
    way = our_lstm if _has_our_lstm(network) else any_network
    found = []
    for start in range(0, len(periods), TEXTS_AT_ONCE):
        stop = start + TEXTS_AT_ONCE
        part = texts.part(start, stop)
        p = np.empty((2, len(part.targets)))
        for places, batch in scoring_batches(part, *distinct(history_of(periods[start:stop]))):
            p[:, places] = way.word_probabilities(network, batch, in_class).cpu().numpy()
        found.append(p)
    return np.hstack(found)


def reader(network: Tilm, histories: Tensor, vocabulary_size: int) -> NextLogits:
    """The logits of each text's next word, for `sampler`. A text starts from a row of these."""
    if _has_our_lstm(network):
        return our_lstm.reader(network, histories, fast_dtype(histories.device))
    return any_network.reader(network, histories, vocabulary_size)
