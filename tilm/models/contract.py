"""A user's own networks, and the checks that they keep the contracts of `paper/model.py`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any

import torch
from torch import Tensor, nn

from tilm.catalogue import Kind
from tilm.paper.model import InfluenceGenerator, SequenceGenerator
from tilm.support.devices import seeded
from tilm.support.errors import TilmError

Factory = Callable[[int, int], nn.Module]  # usually a class
SIGNATURES = {
    "influence_generator": "(history_size, influence_size)",
    "sequence_generator": "(vocabulary_size, influence_size)",
}
TEXTS, STEPS = 3, 6  # of the made-up batch that a network is tried on
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Generators:
    """The classes that a network is built from."""

    influence_generator: Factory = InfluenceGenerator
    sequence_generator: Factory = SequenceGenerator

    def __post_init__(self) -> None:
        for name, factory in vars(self).items():
            if isinstance(factory, nn.Module) or not callable(factory):
                raise _no_factory(name)

    @property
    def own(self) -> list[str]:
        """The names of those that are the user's."""
        return [each.name for each in fields(self) if getattr(self, each.name) is not each.default]

    def check_for(self, kind: Kind, width: int | None) -> None:
        if "sequence_generator" not in self.own:
            return
        if kind.why_no_own_network:
            raise TilmError(
                f"{kind.label} takes no sequence_generator: {kind.why_no_own_network}. "
                "Leave it out, or choose a model such as tilm or lstm."
            )
        if width is not None:
            raise TilmError(
                "width= sizes the built-in LSTM only; set the size inside your sequence_generator."
            )

    def as_saved(self, saved: dict[str, Any]) -> "Generators":
        """The user's classes where the saved model had one, and ours elsewhere."""
        needed = saved.get("own_classes", [])
        for name in needed:
            if name not in self.own:
                raise TilmError(
                    f"This model has a {name} of its own, and code is never saved; "
                    f"pass its class as load_model(..., {name}=)."
                )
        return replace(Generators(), **{name: getattr(self, name) for name in needed})

    def influence(self, history_size: int, size: int) -> nn.Module:
        generator = _built("influence_generator", self.influence_generator, history_size, size)
        history = torch.zeros(2, history_size)
        with torch.no_grad(), explaining("influence_generator", f"a history of {_shape(history)}"):
            gamma = generator.eval()(history)
        if not isinstance(gamma, Tensor) or gamma.shape != (2, size):
            raise TilmError(
                f"The influence_generator maps a history of {_shape(history)} to {_shape(gamma)}; "
                f"make it return {(2, size)}."
            )
        return generator

    def sequence(self, words: int, influence_size: int, width: int, longest: int) -> nn.Module:
        if "sequence_generator" not in self.own:
            return SequenceGenerator(words, influence_size, width)
        arguments = ("sequence_generator", self.sequence_generator, words, influence_size)
        with seeded(0, CPU):
            Probe(_built(*arguments), words, influence_size).check(longest)
        generator = _built(*arguments)
        with torch.no_grad():  # lazy layers take their sizes from a first call
            generator.eval()(torch.zeros(1, 1, dtype=torch.long), torch.zeros(1, influence_size))
        return generator


@contextmanager
def explaining(name: str, given: str) -> Iterator[None]:
    """Say whose code failed, and on what. Its own traceback stays attached."""
    try:
        yield
    except TilmError:
        raise
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
        raise TilmError(f"The {name} failed on {given}. {problem}") from error


def _no_factory(name: str) -> TilmError:
    return TilmError(
        f"{name} must build an nn.Module from {SIGNATURES[name]}; "
        "pass the class itself, not an instance."
    )


def _built(name: str, factory: Factory, *sizes: int) -> nn.Module:
    with explaining(name, f"being built from {SIGNATURES[name]} = {sizes}"):
        network = factory(*sizes)
    if not isinstance(network, nn.Module):
        raise _no_factory(name)
    return network


def _shape(value: Any) -> str:
    if isinstance(value, Tensor):
        return f"shape {tuple(value.shape)}"
    return f"a {type(value).__name__}"


class Probe:
    """Tries a spare copy of a Sequence Generator on made-up words."""

    def __init__(self, network: nn.Module, vocabulary_size: int, influence_size: int) -> None:
        self.network, self.size = network, vocabulary_size
        self.words = torch.randint(vocabulary_size, (TEXTS, STEPS))
        self.gamma = torch.randn(TEXTS, influence_size)

    def check(self, longest: int) -> None:
        self.network.eval()
        self._logits(self.words)
        self._check_weights()
        for training in (False, True):
            self.network.train(training)
            self._check_what_it_reads()
        self.network.eval()
        logits = self._logits(self.words)
        if not _same(logits[:, :2], self._logits(self.words[:, :2])):
            raise _fault("reads ahead: its logits change with the number of steps that follow")
        if (logits >= 0).all() and _same(logits.sum(dim=2), torch.ones(TEXTS, STEPS)):
            raise _fault("returns probabilities; return the logits, with no softmax")
        self._logits(torch.zeros(1, longest + 1, dtype=torch.long))

    @torch.no_grad()
    def _logits(self, words: Tensor) -> Tensor:
        gamma = self.gamma[: len(words)]
        given = f"words of {_shape(words)} and gamma of {_shape(gamma)}"
        with seeded(0, CPU), explaining("sequence_generator", given):  # the same dropout each time
            logits = self.network(words, gamma)
        wanted = (*words.shape, self.size)
        if not isinstance(logits, Tensor) or logits.shape != wanted:
            raise _fault(
                f"maps {given} to {_shape(logits)}; make it return the logits alone, "
                f"as (texts, steps, vocabulary) = {wanted}"
            )
        return logits.float()

    @torch.no_grad()
    def _check_weights(self) -> None:
        learned = [weight for weight in self.network.parameters() if weight.requires_grad]
        if not learned:
            raise _fault("has no weights to train")
        if any(getattr(layer, "sparse", False) is True for layer in self.network.modules()):
            raise _fault("has sparse gradients, which Adam does not take; leave out sparse=True")
        for weight in learned:  # one that starts at zero could hide a fault until it has learned
            weight.add_(0.05 * torch.randn_like(weight))

    def _check_what_it_reads(self) -> None:
        logits = self._logits(self.words)
        if logits.isnan().any():
            raise _fault("returns NaN; look for a mask that hides every word, or a division by 0")
        if not _same(logits, self._logits(self.words)):
            raise _fault("gives other logits when called again; keep no state between calls")
        other_words = (self.words + 1) % self.size
        for kept in range(1, STEPS):
            changed = torch.cat([self.words[:, :kept], other_words[:, kept:]], dim=1)
            if not _same(logits[:, :kept], self._logits(changed)[:, :kept]):
                raise _fault(
                    "reads ahead: its logits at a step change with later words, so it could copy "
                    "the answer. Look for bidirectional=True, attention with no causal mask, or "
                    "padding or normalising that spans the steps"
                )
        for row in (0, -1):
            changed = other_words.clone()
            changed[row] = self.words[row]
            if not _same(logits[row], self._logits(changed)[row]):
                raise _fault(
                    "mixes the texts of a batch: one text's logits change with the others. "
                    "Look for a layer that lacks batch_first=True"
                )


def _same(one: Tensor, other: Tensor) -> bool:
    return torch.allclose(one, other, rtol=1e-4, atol=1e-4)


def _fault(what: str) -> TilmError:
    return TilmError(f"The sequence_generator {what}.")
