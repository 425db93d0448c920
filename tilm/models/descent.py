"""Gradient descent: the one loop that trains every network in the package."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from tilm.errors import TilmError
from tilm.progress import progress

# For each batch whose gradient is ready: its loss, and the share of the epoch that it covers.
Steps = Iterator[tuple[Tensor, float]]


class Adam:
    """torch's fused Adam, without the `Optimizer` class, which takes seconds to import.

    `weight_decay` is AdamW's, and spares the biases.
    """

    def __init__(self, network: nn.Module, learning_rate: float, weight_decay: float = 0.0) -> None:
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.state: dict[Tensor, tuple[Tensor, ...]] = {
            p: (torch.zeros_like(p), torch.zeros_like(p), torch.zeros((), device=p.device))
            for p in network.parameters()
        }

    @torch.no_grad()
    def step(self) -> None:
        """Move every weight that has a gradient, and clear the gradients."""
        moving = [(p, p.grad, *state) for p, state in self.state.items() if p.grad is not None]
        for matrices in (True, False):
            if group := [row for row in moving if (row[0].dim() > 1) == matrices]:
                weights, gradients, means, squares, steps = map(list, zip(*group, strict=True))
                adam(
                    weights, gradients, means, squares, [], steps, lr=self.learning_rate,
                    weight_decay=self.weight_decay * matrices, decoupled_weight_decay=True,
                    beta1=0.9, beta2=0.999, eps=1e-8, fused=True, amsgrad=False, maximize=False,
                )  # fmt: skip
        for weight in self.state:
            weight.grad = None


def descend(
    network: nn.Module,
    optimiser: Adam,
    epoch_of_gradients: Callable[[], Steps],
    epochs: int,
    label: str,
    schedule: Callable[[float], float] = lambda done: 1.0,
) -> Iterator[float]:
    """Yield each epoch's mean loss. `schedule` maps the share done to a factor on the rate."""
    full_rate, done = optimiser.learning_rate, 0.0
    with progress(label, epochs) as bar:
        for epoch in range(1, epochs + 1):
            network.train()
            total: Tensor | float = 0.0
            for loss, share in epoch_of_gradients():
                optimiser.learning_rate = full_rate * schedule((done + share / 2) / epochs)
                optimiser.step()
                total += loss.detach() * share  # read once an epoch, so that a GPU never waits
                bar.update(min(share, epochs - bar.n))
                done += share
            network.eval()
            if not math.isfinite(total):
                raise TilmError(
                    f"The loss diverged in epoch {epoch}; try another seed, "
                    "and check any influence_generator of your own."
                )
            yield float(total)
