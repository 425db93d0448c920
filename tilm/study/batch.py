"""Run many experiments: side by side, and each only once."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import joblib

import tilm
from tilm.catalogue import EVERY_KIND
from tilm.paper.streams import check_streams, holds_streams
from tilm.study import cache, workers
from tilm.study.protocols import Result, Training
from tilm.study.workers import Job
from tilm.support.device_names import device_name
from tilm.support.errors import TilmError, check_choice
from tilm.support.files import write_atomically
from tilm.support.progress import progress


def _entry(job: Job, device: str) -> Path:
    """The folder of a job that ran on this kind of device."""
    about = vars(job) | {"settings": dict(sorted((job.settings | {"device": device}).items()))}
    return cache.entry(f"{job.protocol}-{job.label}", cache.code_for(job.settings["model"]), about)


def _stored(job: Job) -> Path | None:
    """Where the cache holds the job. Asking for CUDA never gives a CPU's result."""
    asked = job.settings["device"].partition(":")[0]
    for device in ("cpu", "cuda") if asked == "auto" else (asked,):
        folder = _entry(job, device)
        if cache.read(folder) is not None:
            return folder
    return None


def _cost(job: Job) -> int:
    """Roughly how many texts a job trains on, over all its epochs."""
    kind = EVERY_KIND[job.settings["model"]]
    if not kind.has_seed:
        return 0
    texts = job.stream
    if kind.learns_from_sources:
        texts = job.settings.get("influence") or texts
    size = sum(map(len, check_streams("stream", texts))) if holds_streams(texts) else len(texts)
    return (job.settings.get("epochs") or kind.usual_epochs) * size


def unfinished(jobs: Sequence[Job]) -> list[Job]:
    """Each job that the cache lacks, once."""
    distinct = {_entry(job, job.settings["device"]): job for job in jobs}
    return [job for job in distinct.values() if _stored(job) is None]


def run_all(jobs: Sequence[Job]) -> list[Result]:
    """The result of each job. Each is stored as it ends, so a stopped run can resume."""
    todo = sorted(unfinished(jobs), key=_cost, reverse=True)
    if todo:
        _run(todo)
    return [cache.read(_folder(job)) or {} for job in jobs]


def _run(jobs: list[Job]) -> None:
    costs = [_cost(job) for job in jobs]
    work = joblib.delayed(workers.work)
    calls = (work(number, job, cache.all_code()) for number, job in enumerate(jobs))
    devices = {job.settings["device"] for job in jobs}
    # Counting jobs, with the longest first, would foretell a wait many times the true one.
    with (
        workers.parallel(costs, devices) as side_by_side,
        progress(f"{len(jobs)} fits", sum(costs) + len(jobs), delay=0) as bar,
    ):
        for number, device, result, model_files in side_by_side(calls):
            folder = _entry(jobs[number], device)
            for name, content in model_files.items():
                write_atomically(folder / "model" / name, content)
            cache.write(folder, result)  # last: it marks the job as done
            bar.update(costs[number] + 1)


def _folder(job: Job) -> Path:
    """The entry of a job, which is run if need be."""
    folder = _stored(job)
    if folder is None:
        _run([job])
        folder = _stored(job)
    if folder is None:
        raise TilmError("A result vanished from the cache while it was in use; run this again.")
    return folder


def model_of(job: Job) -> Any:
    folder, device = _folder(job), job.settings["device"]
    try:
        return tilm.load_model(folder / "model", device)
    except TilmError:  # a damaged entry is computed again
        for path in (folder / "result.json", folder / "model" / "model.json"):
            path.unlink(missing_ok=True)
        return tilm.load_model(_folder(job) / "model", device)


def train_all(calls: Mapping[Any, dict[str, Any]], **shared: Any) -> dict[Any, Any]:
    """Several calls of `tilm.train`, side by side and cached: name -> its arguments, by name."""
    jobs = {}
    for name, call in calls.items():
        settings = {"model": "tilm", **shared, **call}
        settings["model"] = check_choice("model", settings["model"], EVERY_KIND)
        settings["device"] = checked_device(settings.get("device"))
        jobs[name] = Training(settings.pop("stream"), settings)
    run_all(list(jobs.values()))
    return {name: model_of(job) for name, job in jobs.items()}


def checked_device(device: str | None) -> str:
    """A missing GPU is an error now, and not after the first fits."""
    name = device_name(device)
    if name not in ("auto", "cpu"):
        from tilm.support.devices import pick_device

        pick_device(name)
    return name
