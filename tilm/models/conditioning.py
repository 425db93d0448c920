"""The five neural models. They share one network, and differ only in what it is told of T."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from tilm.errors import TilmError
from tilm.models.generators import SequenceGenerator

GeneratorFactory = Callable[[int, int], nn.Module]  # (history size, influence size)


@dataclass(frozen=True)
class Conditioning:
    context: Literal["nothing", "noise per text", "noise per period", "topic history"]
    enters_at: Literal["input", "output"] = "input"


CONDITIONINGS = {
    "lstm": Conditioning("nothing"),
    "rilstm": Conditioning("noise per text"),
    "iilstm": Conditioning("topic history", enters_at="output"),
    "period-vector": Conditioning("noise per period"),
    "tilm": Conditioning("topic history"),
}


class Network(nn.Module):
    """Figure 1: a context goes through the Influence Generator into the Sequence Generator."""

    def __init__(
        self,
        conditioning: Conditioning,
        context_size: int,
        influence_size: int,
        vocabulary_size: int,
        influence_generator: GeneratorFactory,
    ) -> None:
        super().__init__()
        self.at_output = conditioning.enters_at == "output"
        self.influence_generator: nn.Module = nn.Identity()  # noise serves as γ itself
        size = context_size
        if conditioning.context == "topic history":
            size = vocabulary_size if self.at_output else influence_size
            self.influence_generator = checked_generator(influence_generator, context_size, size)
        self.sequence_generator = SequenceGenerator(vocabulary_size, 0 if self.at_output else size)

    def forward(self, context: Tensor) -> tuple[Tensor, Tensor | None]:
        """γ and the bias on the words' logits, each with a row for each row of `context`."""
        influence = self.influence_generator(context)
        return (context[:, :0], influence) if self.at_output else (influence, None)


def checked_generator(factory: GeneratorFactory, history_size: int, size: int) -> nn.Module:
    generator = (
        None
        if isinstance(factory, nn.Module) or not callable(factory)
        else factory(history_size, size)
    )
    if not isinstance(generator, nn.Module):
        raise TilmError(
            "influence_generator must build an nn.Module from (history_size, influence_size); "
            "pass the class itself, not an instance."
        )
    shape = tuple(generator.eval()(torch.zeros(2, history_size)).shape)
    if shape != (2, size):
        raise TilmError(
            f"The influence generator maps a history of shape {(2, history_size)} to {shape}; "
            f"make it return {(2, size)}."
        )
    return generator
