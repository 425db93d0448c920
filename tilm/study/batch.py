"""Run many experiments: side by side, and each only once."""

import ctypes
import os
import platform
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import joblib

import tilm
from tilm.errors import TilmError
from tilm.progress import no_progress, progress
from tilm.study import cache
from tilm.study.protocols import Experiment, Result, Training

Job: TypeAlias = Experiment | Training
EXTENSIONS = {"forecaster": ("forecast/*.py",), "masked": ("masked/*.py",)}


def _entry(job: Job) -> Path:
    code = cache.code_checksum(EXTENSIONS.get(job.settings["model"], ()))
    return cache.entry(f"{job.protocol}-{job.label}", vars(job), code)


def _work(folder: str, job: Job) -> tuple[str, Result, Any]:
    import torch

    # One thread a job does more work than two threads a job in turn, and makes the result the
    # same on any number of cores.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with no_progress():
            result, model = job.run()
    finally:
        torch.set_num_threads(threads)
        if platform.libc_ver()[0] == "glibc":  # which keeps freed memory unless it is asked
            ctypes.CDLL(None).malloc_trim(0)
    return folder, result, model if job.keeps_model else None


def _cost(job: Job) -> int:
    passes = {"replay": 0, "bigram": 0, "forecaster": 40}.get(job.settings["model"])
    return len(job.stream) * (job.settings.get("epochs") or 6 if passes is None else passes)


def run_all(jobs: Sequence[Job]) -> list[Result]:
    """The result of each job. Each is stored as it ends, so a stopped run can resume."""
    folders = [str(_entry(job)) for job in jobs]
    results = {folder: cache.read(Path(folder)) for folder in folders}
    todo = {
        folder: job for folder, job in zip(folders, jobs, strict=True) if results[folder] is None
    }
    if todo:
        longest_first = sorted(todo, key=lambda folder: -_cost(todo[folder]))
        workers = max(
            1,
            min(
                joblib.cpu_count(only_physical_cores=True),
                sum(map(bool, map(_cost, todo.values()))),
            ),
        )
        parallel = joblib.Parallel(
            workers, return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
        # joblib replaces a worker whose memory has grown, which is harmless, and warns of it.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        finished = parallel(joblib.delayed(_work)(folder, todo[folder]) for folder in longest_first)
        for folder, result, model in progress(f"{len(todo)} fits", len(todo), finished, delay=0):
            if model:
                model.save(Path(folder) / "model")
            results[folder] = cache.write(Path(folder), result)
    return [results[folder] or {} for folder in folders]


def model_of(job: Job) -> Any:
    folder, device = _entry(job), job.settings["device"]
    run_all([job])
    try:
        return tilm.load_model(folder / "model", device)
    except TilmError:  # a damaged entry is computed again
        for path in (folder / "result.json", folder / "model" / "model.json"):
            path.unlink(missing_ok=True)
        run_all([job])
        return tilm.load_model(folder / "model", device)


def train_all(calls: Mapping[Any, dict[str, Any]], **shared: Any) -> dict[Any, Any]:
    """Several calls of `tilm.train`, side by side and cached: name -> its arguments, by name."""
    jobs = {}
    for name, call in calls.items():
        settings = {"model": "tilm", **shared, **call}
        settings["device"] = device_name(settings.get("device"))
        jobs[name] = Training(settings.pop("stream"), settings)
    run_all(list(jobs.values()))
    return {name: model_of(job) for name, job in jobs.items()}


def device_name(device: str | None) -> str:
    """Checked now, and part of the cache's key: asking for CUDA never gives a CPU's result."""
    name = str(device or os.environ.get("TILM_DEVICE") or "auto").lower()
    if name not in ("auto", "cpu"):
        from tilm.models.devices import pick_device

        pick_device(name)
    return name
