"""A saved model is a folder: `model.json`, and the safetensors file that it names.

The weights are written first under a name of their own, so replacing `model.json` switches from
the old model to the new one in a single step.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from torch import nn

from tilm.support.errors import TilmError
from tilm.support.files import locked, write_atomically

FORMAT, FORMAT_VERSION = "tilm-model", 2


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _checksum(manifest: dict[str, Any]) -> str:
    return _sha256(json.dumps({k: v for k, v in manifest.items() if k != "sha256"}).encode())


def _weights_file(folder: Path, manifest: dict[str, Any]) -> Path:
    return folder / f"weights-{int(manifest['weights_sha256'][:16], 16):016x}.safetensors"


def write_model(
    folder: str | Path, description: dict[str, Any], arrays: dict[str, np.ndarray]
) -> None:
    folder = Path(folder).expanduser()
    path = folder / "model.json"
    if folder.is_file() or (path.is_file() and FORMAT.encode() not in path.read_bytes()[:100]):
        raise TilmError(f"Saving to {folder} would overwrite a file; choose another folder.")
    weights = safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in arrays.items()})
    manifest = {"format": FORMAT, "format_version": FORMAT_VERSION}
    manifest |= {"weights_sha256": _sha256(weights), **description}
    manifest["sha256"] = _checksum(manifest)
    with locked(folder):
        write_atomically(_weights_file(folder, manifest), weights)
        write_atomically(path, json.dumps(manifest).encode())
        for old in folder.glob(f"weights-{'[0-9a-f]' * 16}.safetensors"):
            if old != _weights_file(folder, manifest):
                old.unlink()


def read_model(folder: str | Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    folder = Path(folder).expanduser()
    if not (folder / "model.json").is_file():
        raise TilmError(f"{folder} holds no model.json; give the folder that save() wrote.")
    damaged = TilmError(f"The model in {folder} is incomplete or altered; restore or retrain it.")
    try:
        manifest = json.loads((folder / "model.json").read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise TilmError(f"The model in {folder} is from a newer tilm; upgrade tilm to open it.")
        weights = _weights_file(folder, manifest).read_bytes()
        if (manifest["sha256"], manifest["weights_sha256"]) != (
            _checksum(manifest),
            _sha256(weights),
        ):
            raise damaged
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged from error
    return manifest, safetensors.numpy.load(weights)


def arrays_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {f"weights.{name}": value.cpu().numpy() for name, value in network.state_dict().items()}


def restore(network: nn.Module, arrays: dict[str, np.ndarray]) -> None:
    """The reverse of `arrays_of`."""
    saved = {name: array for name, array in arrays.items() if name.startswith("weights.")}
    try:
        network.load_state_dict(
            {k.removeprefix("weights."): torch.from_numpy(v) for k, v in saved.items()}
        )
    except RuntimeError as error:
        raise TilmError(
            "The saved weights do not fit the class given; pass the one that was trained."
        ) from error
