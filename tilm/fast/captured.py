"""The plain training step on a GPU, recorded as a CUDA graph and then replayed.

A step is a few hundred small operations, and a GPU spends most of it waiting for Python to ask
for the next. A recording asks for all at once. It holds for one shape, so batches are padded.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from tilm.fast.recordable import is_recordable
from tilm.paper.text import MARKER, PADDING
from tilm.paper.train import Batch, update_weights
from tilm.support.devices import autocast

ROUND_TEXTS, ROUND_STEPS = 32, 8
MOST_RECORDINGS = 64
# Autocast runs cuDNN's LSTM in float16 whatever is asked, where small gradients would round to 0.
# So the loss is multiplied by this. Adam divides the gradient by its own size, and moves as before.
LOSS_SCALE = 256.0


def rounded_up(size: int, unit: int) -> int:
    """A multiple of `unit`, and of more for a large size, so that the shapes stay few."""
    unit = max(min(unit, 1 << (size - 1).bit_length()), 1 << max(size.bit_length() - 3, 0))
    return size + -size % unit


def padded(batch: Batch, texts: int, steps: int) -> Batch:
    """The batch at a larger shape, with the same loss."""
    more_texts = texts - batch.words.shape[0]
    more = (0, steps - batch.words.shape[1], 0, more_texts)
    return Batch(
        nn.functional.pad(batch.words, more, value=MARKER),
        nn.functional.pad(batch.targets, more, value=PADDING),
        torch.cat([batch.history, batch.history.new_zeros(more_texts, batch.history.shape[1])]),
    )


def usual_shape(batch: Batch, most_steps: int = 10**9) -> tuple[int, int]:
    """`most_steps` is the longest text's. A user's network may have room for no more."""
    texts, steps = batch.words.shape
    return rounded_up(texts, ROUND_TEXTS), min(rounded_up(steps, ROUND_STEPS), most_steps)


class Recording(NamedTuple):
    batch: Batch  # the graph reads these very tensors
    replay: Callable[[], Tensor]


class GpuStep:
    """A stand-in for `paper.train.update_weights`. A shape runs once, and is then recorded."""

    def __init__(
        self,
        loss_of: Callable[[Any, Batch], Tensor],
        dtype: torch.dtype = torch.float32,
        record: bool = True,
        shape_of: Callable[[Batch], tuple[int, int]] = usual_shape,
        trusted: bool = True,
    ) -> None:
        self.trusted = trusted  # a user's network is watched once before it is recorded
        self.loss_of, self.dtype, self.record, self.shape_of = loss_of, dtype, record, shape_of
        self.seen: set[tuple[int, int]] = set()
        self.recordings: dict[tuple[int, int], Recording] = {}
        self.memory: Any = None  # shared by the recordings, which never run together

    def __call__(self, network: nn.Module, optimiser: Optimizer, batch: Batch) -> Tensor:
        if not self.trusted:
            self.record = is_recordable(network, lambda: self._scaled_loss(network, batch))
            self.trusted = True
        if not self.record:
            return self.unrecorded(network, optimiser, batch)
        shape = self.shape_of(batch)
        batch = padded(batch, *shape)
        is_due = shape in self.seen and shape not in self.recordings
        if is_due and len(self.recordings) < MOST_RECORDINGS:
            try:
                replay = self._capture(lambda: self.unrecorded(network, optimiser, batch))
                self.recordings[shape] = Recording(batch, replay)
            except RuntimeError:  # some layer waits for a result, which a recording cannot do
                self.record = False
        if shape not in self.recordings:
            self.seen.add(shape)
            return self.unrecorded(network, optimiser, batch)
        recording = self.recordings[shape]
        for kept, new in zip(recording.batch, batch, strict=True):
            kept.copy_(new)
        return recording.replay()

    def unrecorded(self, network: nn.Module, optimiser: Optimizer, batch: Any) -> Tensor:
        for group in optimiser.param_groups:
            group["eps"] = optimiser.defaults["eps"] * LOSS_SCALE
            group["capturable"] = self.record and group["params"][0].is_cuda
        return update_weights(network, optimiser, batch, self._scaled_loss) / LOSS_SCALE

    def _scaled_loss(self, network: nn.Module, batch: Any) -> Tensor:
        with autocast(next(network.parameters()).device, self.dtype):
            return self.loss_of(network, batch) * LOSS_SCALE

    def _capture(self, one_step: Callable[[], Tensor]) -> Callable[[], Tensor]:
        graph = torch.cuda.CUDAGraph()
        self.memory = self.memory or torch.cuda.graph_pool_handle()
        with torch.cuda.graph(graph, self.memory, capture_error_mode="thread_local"):
            loss = one_step()  # nothing runs yet

        def replay() -> Tensor:
            graph.replay()
            return loss.clone()

        return replay
