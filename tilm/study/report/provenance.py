"""What a run was made with: versions and hardware."""

import platform
from importlib.metadata import version
from typing import Any

import tilm
from tilm.study.cache import all_code
from tilm.study.workers import cores

PACKAGES = ("torch", "numpy", "pandas", "scipy", "tomotopy", "gensim", "rapidfuzz", "papermill")


def made_with(device: str) -> dict[str, Any]:
    return {"versions": versions(), "hardware": hardware(device)}


def versions() -> dict[str, str]:
    own = {"tilm": f"{tilm.__version__}, code {all_code()[:12]}"}
    return own | {"Python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def hardware(device: str) -> dict[str, str]:
    import torch

    from tilm.support.devices import fast_dtype, pick_device

    picked = pick_device(device)
    return {
        "system": f"{platform.system()} on {platform.machine()}",
        "processor": f"{cores()} cores, {torch.backends.cpu.get_cpu_capability()}",
        "device": torch.cuda.get_device_name(picked) if picked.type == "cuda" else "the processor",
        "products in": str(fast_dtype(picked)).removeprefix("torch."),
    }
