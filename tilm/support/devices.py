"""Which device runs a model, in what precision it multiplies, and with what random numbers."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count

import torch

from tilm.support.device_names import device_name
from tilm.support.errors import TilmError

# Without this, cuDNN's LSTM does not repeat itself. CUDA reads it when it first multiplies.
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
_ONE_SEED = threading.RLock()  # torch has one generator for all of a process's threads


def pick_device(device: str | torch.device | None = None) -> torch.device:
    """`None` reads TILM_DEVICE. "auto" takes CUDA where this PyTorch can run on it."""
    name = device_name(device)
    if name == "auto":
        name = "cpu" if _why_not("cuda") else "cuda"
    if not re.fullmatch(r"cpu|cuda(:\d{1,2})?", name):
        raise TilmError(f"The device is {name!r}; choose auto, cpu, cuda or cuda:N.")
    if name != "cpu" and _why_not(name):
        raise TilmError(
            f"The device is {name!r}, but {_why_not(name)}; install a driver and a CUDA build "
            "of PyTorch that knows your card, or choose cpu."
        )
    return torch.device(name)


@cache
def _why_not(name: str) -> str:
    device, found = torch.device(name), torch.cuda.device_count()
    if (device.index or 0) >= found:
        return f"PyTorch sees {found} CUDA devices"
    try:  # a wheel sees a card that is too old for it, and has no code for it
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        return f"PyTorch cannot run on it ({str(error).splitlines()[0]})"
    return ""


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        has_instructions = torch.cpu._is_avx512_bf16_supported()
        native = has_instructions and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if native else torch.float32


@contextmanager
def autocast(device: torch.device, dtype: torch.dtype) -> Iterator[None]:
    """Multiply in `dtype`. A recorded GPU step must not keep the weights that it has cast."""
    enabled, on_cpu = dtype == torch.bfloat16, device.type == "cpu"
    try:
        with torch.autocast(device.type, torch.bfloat16 if enabled else None, enabled, on_cpu):
            yield
    finally:
        # Inside another autocast, torch would go on using its copies after the weights change.
        torch.clear_autocast_cache()


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Build or train a network with this seed and torch's usual settings, whatever the caller's.

    The caller's own random numbers are left as they were.
    """
    gpus = [device] if device.type == "cuda" else []
    with _ONE_SEED, torch.random.fork_rng(gpus), torch.cuda.device(device if gpus else -1):
        torch.random.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        callers_dtype = torch.get_default_dtype()
        torch.set_default_dtype(torch.float32)
        try:
            with torch.inference_mode(False), autocast(device, torch.float32):
                yield
        finally:
            torch.set_default_dtype(callers_dtype)


def seeded_epochs(losses: Iterator[float], seed: int, device: torch.device) -> Iterator[float]:
    """Seed each epoch by itself, so that fits in other threads can take turns between them."""
    for epoch in count(1):
        with seeded(seed * 10_007 + epoch, device):
            loss = next(losses, None)
        if loss is None:
            return
        yield loss


@contextmanager
def predicting(device: torch.device) -> Iterator[None]:
    """Use a trained network, whatever precision the caller has asked of torch."""
    with torch.no_grad(), autocast(device, torch.float32):
        yield
