"""Where jobs run: on this machine's cores, or on the Dask cluster that TILM_SCHEDULER names."""

import ctypes
import os
import platform
import shutil
import tempfile
import threading
import warnings
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import joblib

from tilm.study import cache
from tilm.study.influence import Probe
from tilm.study.protocols import Experiment, Result, Training
from tilm.support.errors import TilmError
from tilm.support.progress import no_progress

Job: TypeAlias = Experiment | Training | Probe
SECONDS_TO_CONNECT = 15
GPU_BYTES_A_WORKER = 1_500_000_000  # about 0.9 GB for CUDA itself, and the rest for a fit
_ONE_JOB = threading.Lock()  # torch has one number of threads, and Dask's workers run several jobs


def work(number: int, job: Job, code: str) -> tuple[int, str, Result, dict[str, bytes]]:
    """Run a job, and say on what. Its model comes back as files, so no disk need be shared."""
    import torch

    from tilm.support.devices import pick_device

    if code != cache.all_code():
        raise TilmError(
            "A worker has another version of tilm; install the same one everywhere, and restart."
        )
    with _ONE_JOB, no_progress(), tempfile.TemporaryDirectory() as folder:
        # One thread a job does more work than two threads a job in turn, and makes the result
        # the same on any number of cores.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            result, model = job.run()
        finally:
            torch.set_num_threads(threads)
            if platform.libc_ver()[0] == "glibc":  # which keeps freed memory unless it is asked
                ctypes.CDLL(None).malloc_trim(0)
        if model and job.keeps_model:
            model.save(folder)
        files = {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}
    return number, pick_device(job.settings["device"]).type, result, files


def cores() -> int:
    return joblib.cpu_count(only_physical_cores=True)


def workers_for(costs: Collection[int]) -> int:
    """One for each core, or for each long job where there are just a few more of those.

    Three long jobs that share two cores end sooner than if the third waits, and then runs alone.
    """
    longest = max(costs)
    long_jobs = sum(cost > longest / 2 for cost in costs)
    if cores() < long_jobs < 2 * cores():
        return long_jobs
    return min(cores(), sum(cost > 0 for cost in costs))


def room_on(device: str, wanted: int) -> int:
    """As many workers as are wanted, if they work on the CPU or a GPU has the memory."""
    has_no_driver = shutil.which("nvidia-smi") is None  # so torch need not be imported to ask
    if device == "cpu" or (device == "auto" and has_no_driver):
        return wanted
    import torch

    from tilm.support.devices import pick_device

    picked = pick_device(device)
    if picked.type == "cpu":
        return wanted
    free_bytes, _ = torch.cuda.mem_get_info(picked)
    return min(wanted, free_bytes // GPU_BYTES_A_WORKER)


@contextmanager
def parallel(costs: Collection[int], devices: Collection[str]) -> Iterator[joblib.Parallel]:
    """It yields each result as it ends. `costs` says roughly how long each job is."""
    options = {"return_as": "generator_unordered", "batch_size": 1}
    if address := os.environ.get("TILM_SCHEDULER"):
        with cluster(address), joblib.parallel_config("dask"):
            yield joblib.Parallel(-1, **options)
    else:
        # joblib replaces a worker whose memory has grown, which is harmless, and warns of it.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        count = min(room_on(device, workers_for(costs)) for device in devices)
        yield joblib.Parallel(max(1, count), max_nbytes=None, **options)


@contextmanager
def cluster(address: str) -> Iterator[Any]:
    """A Dask client whose scheduler has at least one worker."""
    try:
        from distributed import Client
    except ImportError:
        raise TilmError("A scheduler needs Dask; run: pip install 'dask[distributed]'") from None
    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(address, timeout=SECONDS_TO_CONNECT))
            client.wait_for_workers(1, SECONDS_TO_CONNECT)
        except (OSError, ValueError) as error:
            raise TilmError(
                f"Found no Dask scheduler with a worker at {address}; start both, and give the "
                "address that the scheduler prints, such as tcp://127.0.0.1:8786."
            ) from error
        yield client
