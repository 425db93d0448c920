"""Run many experiments: side by side, and each only once."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import tilm
from tilm.catalogue import EVERY_KIND
from tilm.paper.streams import check_streams, holds_streams
from tilm.study import cache, cluster, workers
from tilm.study.jobs import Done, Failed, Job
from tilm.study.protocols import Result, Training
from tilm.support.device_names import device_name
from tilm.support.errors import TilmError, check_choice
from tilm.support.files import write_atomically
from tilm.support.progress import progress

GENERATORS = ("influence_generator", "sequence_generator")


class Entries:
    """Where the cache keeps a job: a folder for each kind of device that may run it.

    They are settled before the job runs, since running a user's code may change its globals.
    """

    def __init__(self, job: Job) -> None:
        self.job = job
        asked = job.settings["device"].partition(":")[0]
        devices = ("cpu", "cuda") if asked == "auto" else (asked,)
        settings = sorted(item for item in job.settings.items() if item[0] != "device")
        model = job.settings["model"]
        about = vars(job) | {"settings": settings, "label": ""}  # a new label needs no new fit
        stem = cache.entry(f"{job.protocol}-{model}", cache.code_for(model), about)
        self.name = f"{stem.name} on {asked}"
        self.folders = {device: stem.with_name(f"{stem.name}-{device}") for device in devices}

    def stored(self) -> Path | None:
        found = (folder for folder in self.folders.values() if cache.read(folder) is not None)
        return next(found, None)

    def store(self, done: Done) -> None:
        folder = self.folders[done.device]
        for name, content in done.model_files.items():
            write_atomically(folder / "model" / name, content)
        cache.write(folder, done.result)  # last: it marks the job as done

    def folder(self) -> Path:
        """Of a job that has run."""
        folder = self.stored()
        if folder is None:
            raise TilmError("A result vanished from the cache while it was in use; run this again.")
        return folder


def _epochs(job: Job) -> int:
    return job.settings.get("epochs") or EVERY_KIND[job.settings["model"]].usual_epochs


def _cost(job: Job) -> int:
    """Roughly how many texts a job trains on, over all its epochs."""
    kind = EVERY_KIND[job.settings["model"]]
    if not kind.has_seed:
        return 0
    texts = job.stream
    if kind.learns_from_sources:
        texts = job.settings.get("influence") or texts
    size = sum(map(len, check_streams("stream", texts))) if holds_streams(texts) else len(texts)
    return _epochs(job) * size


def _lacking(entries: Sequence[Entries]) -> list[Entries]:
    distinct = {each.name: each for each in entries}
    return [each for each in distinct.values() if each.stored() is None]


def unfinished(jobs: Sequence[Job]) -> list[Job]:
    """Each job that the cache lacks, once."""
    return [each.job for each in _lacking([Entries(job) for job in jobs])]


def try_all(jobs: Sequence[Job]) -> list[Result | Failed]:
    """Each job's result, or why it failed. Each is stored as it ends, so a stopped run resumes."""
    entries = [Entries(job) for job in jobs]
    todo = sorted(_lacking(entries), key=lambda each: _cost(each.job), reverse=True)
    failures = _run(todo) if todo else {}
    return [failures.get(each.name) or cache.read(each.folder()) or {} for each in entries]


def run_all(jobs: Sequence[Job]) -> list[Result]:
    """The result of each job. If one fails, the others still end and are kept."""
    results = []
    for job, result in zip(jobs, try_all(jobs), strict=True):
        if isinstance(result, Failed):
            raise failure_of(job, result)
        results.append(result)
    return results


def failure_of(job: Job, failed: Failed) -> TilmError:
    error = TilmError(f"A fit of {job.label} failed. {failed.cause}")
    error.__cause__ = RuntimeError(failed.traceback) if failed.traceback else None
    return error


def _run(todo: list[Entries]) -> dict[str, Failed]:
    jobs = [each.job for each in todo]
    costs = [_cost(job) for job in jobs]
    shares, failures = [0.0] * len(jobs), {}
    # Counting jobs, with the longest first, would foretell a wait many times the true one.
    bar = progress(f"{len(jobs)} fits", sum(costs) + len(jobs), delay=0)

    def advance(number: int, share: float) -> None:
        bar.update((share - shares[number]) * (costs[number] + 1))
        shares[number] = share

    def tell(number: int, epochs: float) -> None:
        share = epochs / max(_epochs(jobs[number]), 1)
        advance(number, min(share, share / (share + 0.1)))  # a long trial still creeps towards 1

    address = os.environ.get("TILM_SCHEDULER")
    ends = cluster.run_on(address, jobs, tell) if address else workers.run_here(jobs, costs, tell)
    with bar, closing(ends):
        for number, outcome in ends:
            if isinstance(outcome, Failed):
                failures[todo[number].name] = outcome
            else:
                todo[number].store(outcome)
            advance(number, 1)
    return failures


def model_of(job: Job) -> Any:
    own = {name: job.settings[name] for name in GENERATORS if name in job.settings}

    def fitted() -> Path:
        entries = Entries(job)
        run_all([job])
        return entries.folder()

    folder = fitted()
    try:
        return tilm.load_model(folder / "model", job.settings["device"], **own)
    except TilmError:  # a damaged entry is computed again
        for path in (folder / "result.json", folder / "model" / "model.json"):
            path.unlink(missing_ok=True)
        return tilm.load_model(fitted() / "model", job.settings["device"], **own)


def train_all(calls: Mapping[Any, dict[str, Any]], **shared: Any) -> dict[Any, Any]:
    """Several calls of `tilm.train`, side by side and cached: name -> its arguments, by name."""
    jobs = {}
    for name, call in calls.items():
        settings = {"model": "tilm", **shared, **call}
        settings["model"] = check_choice("model", settings["model"], EVERY_KIND)
        settings["device"] = checked_device(settings.get("device"))
        jobs[name] = Training(settings.pop("stream"), settings, str(name))
    run_all(list(jobs.values()))
    return {name: model_of(job) for name, job in jobs.items()}


def checked_device(device: str | None) -> str:
    """A missing GPU is an error now, and not after the first fits."""
    name = device_name(device)
    if name not in ("auto", "cpu"):
        from tilm.support.devices import pick_device

        pick_device(name)
    return name
