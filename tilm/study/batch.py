"""Run many experiments: side by side, and each only once."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import joblib

import tilm
from tilm.errors import TilmError
from tilm.progress import no_progress, progress
from tilm.study import cache
from tilm.study.protocols import Experiment, Result

if TYPE_CHECKING:
    from tilm.models.base import Model


def _entry(experiment: Experiment) -> Path:
    return cache.entry(f"{experiment.protocol}-{experiment.label}", vars(experiment))


def _work(folder: str, experiment: Experiment) -> tuple[str, Result, "Model | None"]:
    import torch

    # One thread a job does more work than two threads a job in turn, and makes the result the
    # same on any number of cores.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with no_progress():
            result, model = experiment.run()
    finally:
        torch.set_num_threads(threads)
    return folder, result, model if experiment.protocol == "fitted" else None


def _cost(experiment: Experiment) -> int:
    counting = experiment.settings["model"] in ("replay", "bigram")
    return 0 if counting else len(experiment.stream) * (experiment.settings.get("epochs") or 6)


def run_all(experiments: Sequence[Experiment]) -> list[Result]:
    """The result of each experiment. Each is stored as it ends, so a stopped run can resume."""
    folders = [str(_entry(experiment)) for experiment in experiments]
    results = {folder: cache.read(Path(folder)) for folder in folders}
    todo = {f: e for f, e in zip(folders, experiments, strict=True) if results[f] is None}
    if todo:
        longest_first = sorted(todo, key=lambda folder: -_cost(todo[folder]))
        workers = max(1, min(joblib.cpu_count(), sum(map(bool, map(_cost, todo.values())))))
        parallel = joblib.Parallel(
            workers, return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
        finished = parallel(joblib.delayed(_work)(folder, todo[folder]) for folder in longest_first)
        # joblib replaces a worker whose memory has grown, which is harmless, and warns of it.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        for folder, result, model in progress(f"{len(todo)} fits", len(todo), finished, delay=0):
            if model:
                model.save(Path(folder) / "model")
            results[folder] = cache.write(Path(folder), result)
    return [results[folder] or {} for folder in folders]


def fitted_model(experiment: Experiment) -> "Model":
    folder = _entry(experiment)
    run_all([experiment])
    try:
        return tilm.load_model(folder / "model", experiment.settings["device"])
    except TilmError:  # a damaged entry is computed again
        for path in (folder / "result.json", folder / "model" / "model.json"):
            path.unlink(missing_ok=True)
        run_all([experiment])
        return tilm.load_model(folder / "model", experiment.settings["device"])
