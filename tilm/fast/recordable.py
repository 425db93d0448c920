"""Whether a user's network can be replayed. A recording freezes all that Python decides."""

import random
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


def is_recordable(network: nn.Module, one_pass: Callable[[], Any]) -> bool:
    """Yes if a pass through it never waits for the GPU, and leaves Python's state as it was."""
    # cuDNN moves its dropout's state at each new seed, and a replay would read the old place.
    if any(isinstance(layer, nn.RNNBase) and layer.dropout for layer in network.modules()):
        return False
    one_pass()  # the first may set things up
    before = _python_state(network)
    with _waits() as waits:
        one_pass()
    return not waits and _python_state(network) == before


def _python_state(network: nn.Module) -> list[Any]:
    numpys = np.random.get_state()  # noqa: NPY002
    generators = [random.getstate(), _described(numpys), torch.get_rng_state().tolist()]
    return [*generators, *(_described(vars(layer)) for layer in network.modules())]


def _described(value: Any) -> Any:
    if isinstance(value, Tensor | nn.Module):
        return id(value)  # a replay changes a tensor in place, but cannot put another there
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, dict):
        return [_described(item) for item in value.items()]
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if isinstance(value, np.random.Generator | np.random.RandomState | random.Random):
        return object()  # equal to nothing: it is there to be drawn from
    return repr(value)


@contextmanager
def _waits() -> Iterator[list[Any]]:
    """Gathers the places where Python asks the GPU for a result, as `if x.sum() > 0` does."""
    found: list[Any] = []
    if not torch.cuda.is_initialized():
        yield found
        return
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            yield found
        finally:
            torch.cuda.set_sync_debug_mode(before)
    found += [each for each in caught if "called a synchronizing" in str(each.message)]
