"""A network of which only `forward` is known. Texts of like length go together, to save padding."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tilm.fast.captured import padded, rounded_up
from tilm.fast.sampler import NextLogits
from tilm.paper import perplexity, train
from tilm.paper.text import PADDING
from tilm.paper.train import Batch
from tilm.support.devices import autocast

CALL_COST = 150  # a further call of the network takes about as long as this many padded places
STEP_COST = 8  # and so does each of its steps
ROUND_TEXTS = 16  # oneDNN compiles and keeps a kernel for each shape
LOGITS_AT_ONCE = 30_000_000


def group_ends(lengths: np.ndarray) -> list[int]:
    """Where to cut texts, sorted from long to short, wherever that saves more than it costs."""
    places_saved = (lengths[0] - lengths) * np.arange(len(lengths), 0, -1)
    gains = places_saved - CALL_COST - STEP_COST * lengths
    cut = int(gains[::ROUND_TEXTS].argmax()) * ROUND_TEXTS
    if gains[cut] <= 0:
        return [len(lengths)]
    return group_ends(lengths[:cut]) + [cut + end for end in group_ends(lengths[cut:])]


def groups(batch: Batch) -> Iterator[tuple[Tensor, Batch]]:
    """The batch in parts with little padding, each with its rows."""
    lengths, order = (batch.targets != PADDING).sum(1).sort(descending=True, stable=True)
    ends = group_ends(lengths.numpy())
    for start, end in zip([0, *ends], ends, strict=False):
        rows, steps = order[start:end], int(lengths[start])
        if steps:
            words, targets = batch.words[rows, :steps], batch.targets[rows, :steps]
            yield rows, Batch(words, targets, batch.history[rows])


class CrossEntropy(torch.autograd.Function):
    """The summed cross-entropy in the logits' own precision, with no table of logarithms."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Tensor) -> Tensor:
        real = targets != PADDING
        at = (real.nonzero()[:, 0], targets[real])
        p = torch.softmax(logits, 1)
        chosen = p[at].float()
        p[at] = (chosen - 1).to(p.dtype)  # the gradient is "probabilities minus targets"
        ctx.gradient, ctx.real = p, real
        return -chosen.clamp(min=torch.finfo(p.dtype).tiny).log().sum()

    @staticmethod
    def backward(ctx: Any, loss_grad: Tensor) -> tuple[Tensor, None]:
        factors = (ctx.real * loss_grad).to(ctx.gradient.dtype)
        return ctx.gradient.mul_(factors[:, None]), None


class Loss:
    """`paper.train.mean_loss`, with products in `dtype` if the network's layers allow it."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype = dtype

    def __call__(self, network: nn.Module, batch: Batch) -> Tensor:
        try:
            with autocast(batch.words.device, self.dtype):
                return self._loss(network, batch)
        except RuntimeError:
            if self.dtype == torch.float32:
                raise
        self.dtype = torch.float32
        return self(network, batch)

    def _loss(self, network: nn.Module, batch: Batch) -> Tensor:
        if not batch.words.is_cpu:  # a GPU has room for padding, and pays for every call
            return train.mean_loss(network, batch)
        total = torch.zeros(())
        texts, steps = batch.words.shape
        for _, group in groups(padded(batch, rounded_up(texts, ROUND_TEXTS), steps)):
            logits = network(group.words, group.history)
            total = total + CrossEntropy.apply(logits.flatten(0, 1), group.targets.flatten())
        return total / (batch.targets != PADDING).sum()


def word_probabilities(network: nn.Module, batch: Batch, in_class: Tensor) -> Tensor:
    found = in_class.new_zeros(2, *batch.targets.shape)
    for rows, group in groups(batch):
        row, step = (group.targets != PADDING).nonzero().T
        p = perplexity.word_probabilities(network, group.to(in_class.device), in_class)
        found[:, rows[row], step] = p
    return found[:, batch.targets != PADDING]


def reader(network: nn.Module, histories: Tensor, vocabulary_size: int) -> NextLogits:
    """The contract hands out no state, so each new word needs the whole text read again."""
    texts = torch.zeros(len(histories), 0, dtype=torch.long, device=histories.device)

    def next_logits(words: Tensor, parents: Tensor) -> Tensor:
        nonlocal texts, histories
        texts = torch.cat([texts[parents], words[:, None]], 1)
        histories = histories[parents]
        rows = max(1, LOGITS_AT_ONCE // (texts.shape[1] * vocabulary_size))
        blocks = zip(texts.split(rows), histories.split(rows), strict=True)
        return torch.cat([network(*block)[:, -1].clone() for block in blocks])

    return next_logits
