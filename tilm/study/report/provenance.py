"""What a run was made with: versions, hardware and data."""

import hashlib
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

import tilm
from tilm.datasets.venues import VENUES
from tilm.study.cache import all_code
from tilm.study.profiles import own_data
from tilm.study.workers import cores
from tilm.support.devices import fast_dtype, pick_device
from tilm.support.files import KIT, downloaded

PACKAGES = ("torch", "numpy", "pandas", "scipy", "tomotopy", "gensim", "rapidfuzz", "papermill")


def versions() -> dict[str, str]:
    own = {"tilm": f"{tilm.__version__}, code {all_code()[:12]}"}
    return own | {"Python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def hardware(device: str) -> dict[str, str]:
    picked = pick_device(device)
    return {
        "system": f"{platform.system()} on {platform.machine()}",
        "processor": f"{cores()} cores, {torch.backends.cpu.get_cpu_capability()}",
        "device": torch.cuda.get_device_name(picked) if picked.type == "cuda" else "the processor",
        "products in": str(fast_dtype(picked)).removeprefix("torch."),
    }


def checksums(values: dict[str, Any]) -> dict[str, str]:
    """The SHA-256 of the bundled titles, and of each other source that the parameters name."""
    paths = [KIT / "data" / f"{venue}.csv" for venue in VENUES]
    paths += [downloaded("paper")] if values.get("corpus", "") == "paper" else []
    return {path.name: _sha256(path) for path in [*paths, *own_data(values)]}


def _sha256(path: Path) -> str:
    """Of a folder: that of its files' checksums, in order of name."""
    if path.is_dir():
        inside = "".join(_sha256(file) for file in sorted(path.rglob("*")) if file.is_file())
        return hashlib.sha256(inside.encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
