"""One job, as a worker receives it, runs it and answers."""

import ctypes
import pickle
import platform
import sys
import tempfile
import threading
import time
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import cloudpickle

from tilm.study import cache
from tilm.study.fingerprint import Fingerprint
from tilm.study.influence import Probe
from tilm.study.protocols import Experiment, Result, Training
from tilm.support.errors import TilmError
from tilm.support.progress import Listener, no_progress

Job: TypeAlias = Experiment | Training | Probe
SECONDS_BETWEEN_NEWS = 0.3
_ONE_JOB = threading.Lock()  # torch has one number of threads, and Dask's workers run several jobs


@dataclass(frozen=True)
class Done:
    device: str
    result: Result
    model_files: dict[str, bytes] = field(default_factory=dict)  # so no disk need be shared


@dataclass(frozen=True)
class Failed:
    cause: str
    traceback: str = ""


Outcome: TypeAlias = Done | Failed


def packed(job: Job) -> bytes:
    """The job with its user's code as it is now, which a worker could not import, or not afresh."""
    names = Fingerprint(job.settings).own_modules - {"__main__"}
    modules = [sys.modules[name] for name in names if name in sys.modules]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps((cache.all_code(), job))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def work_on_packed(parcel: bytes, tell: Listener) -> Outcome:
    try:
        code, job = pickle.loads(parcel)
    except Exception as error:
        return Failed(f"A worker could not unpack the job: {error}", traceback.format_exc())
    if code != cache.all_code():
        return Failed(
            "A worker has another version of tilm; install the same one everywhere, and restart."
        )
    return work(job, tell)


def work(job: Job, tell: Listener) -> Outcome:
    """Run a job. Now and then, `tell` hears how many epochs it has trained so far."""
    import torch

    with _ONE_JOB, no_progress(_totalling(tell)):
        # One thread a job does more work than two threads a job in turn, and makes the result
        # the same on any number of cores.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            return _done(job)
        except TilmError as error:
            return Failed(str(error), traceback.format_exc())
        except Exception as error:  # a user's network may raise anything
            return Failed(f"{type(error).__name__}: {error}", traceback.format_exc())
        finally:
            torch.set_num_threads(threads)
            if platform.libc_ver()[0] == "glibc":  # which keeps freed memory unless it is asked
                ctypes.CDLL(None).malloc_trim(0)


def _done(job: Job) -> Done:
    from tilm.support.devices import pick_device

    result, model = job.run()
    with tempfile.TemporaryDirectory() as folder:
        if model and job.keeps_model:
            model.save(folder)
        files = {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}
    return Done(pick_device(job.settings["device"]).type, result, files)


def _totalling(tell: Listener) -> Listener:
    total, last_told = 0.0, 0.0

    def add(step: float) -> None:
        nonlocal total, last_told
        total += step
        if time.monotonic() - last_told > SECONDS_BETWEEN_NEWS:
            last_told = time.monotonic()
            tell(float(total))

    return add
