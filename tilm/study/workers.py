"""Where jobs run: on this machine's cores, or on the Dask cluster that TILM_SCHEDULER names."""

import ctypes
import os
import platform
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import joblib

from tilm.errors import TilmError
from tilm.progress import no_progress
from tilm.study import cache
from tilm.study.influence import Probe
from tilm.study.protocols import Experiment, Result, Training

Job: TypeAlias = Experiment | Training | Probe
SECONDS_TO_CONNECT = 15
_ONE_JOB = threading.Lock()  # torch has one seed for a process, and Dask's workers have threads


def work(key: str, job: Job, code: str) -> tuple[str, Result, dict[str, bytes]]:
    """Run a job. Its model comes back as the files of a saved one, so no disk need be shared."""
    import torch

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
        return key, result, {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


def cores() -> int:
    return joblib.cpu_count(only_physical_cores=True)


@contextmanager
def parallel(most: int) -> Iterator[joblib.Parallel]:
    """It yields each result as it ends. Locally it starts no more than `most` workers."""
    options = {"return_as": "generator_unordered", "batch_size": 1}
    if address := os.environ.get("TILM_SCHEDULER"):
        with cluster(address), joblib.parallel_config("dask"):
            yield joblib.Parallel(-1, **options)
    else:
        # joblib replaces a worker whose memory has grown, which is harmless, and warns of it.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        yield joblib.Parallel(max(1, min(cores(), most)), max_nbytes=None, **options)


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
