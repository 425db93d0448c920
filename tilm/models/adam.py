"""torch's fused Adam. Its `Optimizer` class imports the compiler, which takes seconds."""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


class Adam:
    """With `weight_decay` this is AdamW."""

    def __init__(self, network: nn.Module, weight_decay: float = 0.0) -> None:
        self.parameters, self.weight_decay = list(network.parameters()), weight_decay
        self.state = {
            p: (torch.zeros_like(p), torch.zeros_like(p), torch.zeros((), device=p.device))
            for p in self.parameters
        }

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Move every weight that has a gradient, and clear the gradients."""
        moving = [p for p in self.parameters if p.grad is not None]
        gradients: list[Tensor] = [p.grad for p in moving if p.grad is not None]
        means, squares, steps = map(list, zip(*(self.state[p] for p in moving), strict=True))
        adam(
            [*moving], gradients, means, squares, [], steps,
            fused=True, decoupled_weight_decay=True, amsgrad=False, maximize=False,
            beta1=0.9, beta2=0.999, eps=1e-8, lr=learning_rate, weight_decay=self.weight_decay,
        )  # fmt: skip
        for parameter in moving:
            parameter.grad = None
