"""Run many experiments: side by side, and each only once."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import joblib

import tilm
from tilm.errors import TilmError
from tilm.files import write_atomically
from tilm.progress import progress
from tilm.streams import check_streams
from tilm.study import cache, workers
from tilm.study.protocols import Result, Training
from tilm.study.workers import Job


def _entry(job: Job) -> Path:
    code = cache.code_for(job.settings["model"], job.protocol)
    return cache.entry(f"{job.protocol}-{job.label}", vars(job), code)


def _cost(job: Job) -> int:
    """Roughly how many texts a job trains on, over all its epochs."""
    model, streams, usual = job.settings["model"], [job.stream], 6
    if model in ("replay", "bigram"):
        return 0
    if model == "forecaster":
        streams, usual = check_streams("influence", job.settings.get("influence") or streams), 30
    return (job.settings.get("epochs") or usual) * sum(map(len, streams))


def unfinished(jobs: Sequence[Job]) -> list[Job]:
    """Each job that the cache lacks, once."""
    return [
        job for folder, job in {_entry(j): j for j in jobs}.items() if cache.read(folder) is None
    ]


def run_all(jobs: Sequence[Job]) -> list[Result]:
    """The result of each job. Each is stored as it ends, so a stopped run can resume."""
    folders = [_entry(job) for job in jobs]
    results = {folder: cache.read(folder) for folder in folders}
    todo = {f: job for f, job in zip(folders, jobs, strict=True) if results[f] is None}
    if todo:
        costs = {folder: _cost(job) for folder, job in todo.items()}
        longest_first = sorted(todo, key=lambda folder: -costs[folder])
        work = joblib.delayed(workers.work)
        calls = (work(folder.name, todo[folder], cache.all_code()) for folder in longest_first)
        # Counting jobs, with the longest first, would foretell a wait many times the true one.
        with (
            workers.parallel(sum(cost > 0 for cost in costs.values())) as side_by_side,
            progress(f"{len(todo)} fits", sum(costs.values()) + len(todo), delay=0) as bar,
        ):
            for key, result, model_files in side_by_side(calls):
                folder = folders[0].with_name(key)
                for name, content in model_files.items():
                    write_atomically(folder / "model" / name, content)
                results[folder] = cache.write(folder, result)  # last: it marks the job as done
                bar.update(costs[folder] + 1)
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
