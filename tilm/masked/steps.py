"""One training step of a masked model, which may add up several small batches."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from tilm.fast.captured import GpuStep, rounded_up
from tilm.fast.kernels import SoftmaxLoss
from tilm.fast.prefix_tree import Predictions
from tilm.masked.batches import Batch, places_of
from tilm.masked.network import MaskedNetwork
from tilm.masked.presets import Preset
from tilm.paper import train
from tilm.paper.text import PADDING
from tilm.support.devices import fast_dtype

ROUND_PLACES = 32  # oneDNN compiles and keeps a kernel for each shape


def step_for(device: torch.device, preset: Preset) -> Callable[[Any, Optimizer, Any], Tensor]:
    dtype = fast_dtype(device)
    return MaskedGpuStep(device, dtype, preset) if device.type == "cuda" else partial(step, dtype)


def step(
    dtype: torch.dtype, network: MaskedNetwork, optimiser: Optimizer, small: Sequence[Batch]
) -> Tensor:
    optimiser.zero_grad()
    loss = accumulate(network, small, dtype)
    optimiser.step()
    return loss


def accumulate(network: MaskedNetwork, small: Sequence[Batch], dtype: torch.dtype) -> Tensor:
    """Add up the gradients of small batches, to exactly the gradient of one large batch.

    Each counts by its share of the chosen tokens in all of them.
    """
    all_chosen = sum(int(batch.chosen.sum()) for batch in small)
    total = torch.zeros(())
    for batch in small:
        if batch.chosen.any():
            loss = mean_loss(network, batch, dtype) * int(batch.chosen.sum()) / all_chosen
            loss.backward()
            total += loss.detach()
    return total


def mean_loss(network: MaskedNetwork, batch: Batch, dtype: torch.dtype) -> Tensor:
    """The cross-entropy at the chosen places, with logits for those alone."""
    places = places_of(batch.chosen)
    places = np.resize(places, rounded_up(len(places), ROUND_PLACES))
    states = network.states(torch.tensor(batch.inputs.T), torch.from_numpy(places), dtype)
    truth = torch.from_numpy(batch.original[batch.chosen])
    predictions = Predictions.one_each(truth, len(places))
    return SoftmaxLoss.apply(states, network.embedding.weight, network.bias, predictions)


def plain_batch(batch: Batch) -> train.Batch:
    targets = np.where(batch.chosen, batch.original, PADDING)
    no_history = torch.zeros(len(targets), 0)
    return train.Batch(torch.from_numpy(batch.inputs), torch.from_numpy(targets), no_history)


def plain_loss(network: MaskedNetwork, small: Sequence[train.Batch], dtype: torch.dtype) -> Tensor:
    """The same loss, with logits everywhere, so that its shapes do not depend on the masks."""
    logits = torch.cat([network(batch.words.T, dtype=dtype) for batch in small])
    targets = torch.cat([batch.targets.T.flatten() for batch in small])
    total = nn.functional.cross_entropy(logits, targets, ignore_index=PADDING, reduction="sum")
    return total / (targets != PADDING).sum().clamp(min=1)


class MaskedGpuStep:
    """A single batch is recorded. It gains windows and never tokens, which a BiLSTM would read."""

    def __init__(self, device: torch.device, dtype: torch.dtype, preset: Preset) -> None:
        def shape_of(batch: train.Batch) -> tuple[int, int]:
            windows, tokens = batch.words.shape
            return rounded_up(windows, preset.batch_texts), tokens

        def loss_of_one(network: MaskedNetwork, batch: train.Batch) -> Tensor:
            return plain_loss(network, [batch], dtype)

        def loss_of_several(network: MaskedNetwork, small: Any) -> Tensor:
            return plain_loss(network, small, dtype)

        self.device = device
        self.one = GpuStep(loss_of_one, dtype, shape_of=shape_of)
        self.several = GpuStep(loss_of_several, dtype, record=False)

    def __call__(self, network: nn.Module, optimiser: Optimizer, small: Sequence[Batch]) -> Tensor:
        moved = [plain_batch(batch).to(self.device) for batch in small]
        if len(moved) == 1:
            return self.one(network, optimiser, moved[0])
        return self.several.unrecorded(network, optimiser, moved)
