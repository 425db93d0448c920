"""The loop of `paper/train.py` for the extensions, which add weight decay and a changing rate."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from tilm.support.progress import progress

Batches = Iterable[tuple[Any, float]]  # each with the share of the epoch that it covers


def descend(
    network: nn.Module,
    batches_of_an_epoch: Callable[[], Batches],
    step: Callable[[Any, Optimizer, Any], Tensor],
    *,
    epochs: int,
    learning_rate: float,
    weight_decay: float = 0.0,
    schedule: Callable[[float], float] = lambda done: 1.0,
    label: str,
) -> Iterator[float]:
    """Yield each epoch's mean loss. `schedule` maps the share done to a factor on the rate."""
    weights = list(network.parameters())
    rate = torch.tensor(learning_rate, device=weights[0].device)  # a recorded step can read this
    matrices = {"params": [w for w in weights if w.dim() > 1], "weight_decay": weight_decay}
    biases = {"params": [w for w in weights if w.dim() <= 1], "weight_decay": 0.0}
    optimiser = AdamW([matrices, biases], rate, fused=True)
    done = 0.0
    with progress(label, epochs) as bar:
        for _ in range(epochs):
            network.train()
            epoch_loss = torch.zeros_like(rate)
            for batch, share in batches_of_an_epoch():
                rate.fill_(learning_rate * schedule((done + share / 2) / epochs))
                epoch_loss += step(network, optimiser, batch) * share
                done += share
                bar.update(share)
            network.eval()
            yield epoch_loss.item()
