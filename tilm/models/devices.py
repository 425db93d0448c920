"""Which device runs a model, in what precision it multiplies, and with what random numbers."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from tilm.errors import TilmError


def pick_device(device: str | torch.device | None = None) -> torch.device:
    """`None` reads TILM_DEVICE. "auto" takes CUDA where there is one."""
    name = str(device or os.environ.get("TILM_DEVICE") or "auto").strip().lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:\d{1,2})?", name):
        raise TilmError(f"The device is {name!r}; choose auto, cpu, cuda or cuda:N.")
    picked = torch.device(name)
    if picked.type == "cuda" and (picked.index or 0) >= torch.cuda.device_count():
        raise TilmError(
            f"The device is {name!r}, but PyTorch sees {torch.cuda.device_count()} CUDA devices; "
            "install a CUDA build of PyTorch and a driver, or choose cpu."
        )
    return picked


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()
    return torch.bfloat16 if native else torch.float32


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch for a while, and leave the caller's own random numbers as they were."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.random.default_generator.manual_seed(seed)
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield
