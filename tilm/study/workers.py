"""Jobs on this machine's cores.

Each worker is a process with a pipe of its own. In a shared pool, one that runs out of memory
would end the others' fits too, and nobody could tell whose it was.
"""

import os
import shutil
import signal
import threading
import time
from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import wait
from typing import Any

import joblib
import psutil
from joblib.externals.loky.backend import get_context
from tqdm import tqdm

from tilm.study import jobs
from tilm.study.jobs import Failed, Job, Outcome

GPU_BYTES_A_WORKER = 2_000_000_000  # about 0.9 GB for CUDA itself, and the rest for a fit
IDLE_SECONDS = 120  # a worker takes seconds to start, so it waits this long for another batch
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

Tell = Callable[[int, float], None]  # a job's number, and the epochs that it has trained
Outcomes = Generator[tuple[int, Outcome], None, None]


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


def run_here(todo: Sequence[Job], costs: Sequence[int], tell: Tell) -> Outcomes:
    """Each job's number and outcome, as it ends. `costs` says roughly how long each is."""
    devices = {job.settings["device"] for job in todo}
    count = min(room_on(device, workers_for(costs)) for device in devices)
    if count > 1:
        yield from _side_by_side(todo, count, tell)
    else:
        for number, job in enumerate(todo):
            yield number, jobs.work(job, partial(tell, number))


def _side_by_side(todo: Sequence[Job], count: int, tell: Tell) -> Outcomes:
    waiting = list(range(len(todo)))
    busy: dict[Any, tuple[Worker, int]] = {}  # by pipe
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                worker, number = Worker.free(), waiting.pop(0)
                busy[worker.pipe] = worker, number
                worker.start(jobs.packed(todo[number]))
            for pipe in wait(list(busy)):
                worker, number = busy[pipe]
                news = worker.receive()
                if isinstance(news, float):
                    tell(number, news)
                else:
                    del busy[pipe]
                    worker.rest()
                    yield number, news
    finally:
        for worker, _ in busy.values():
            worker.kill()


class Worker:
    _idle: list["Worker"] = []  # noqa: RUF012
    _lock = threading.Lock()

    def __init__(self) -> None:
        context = get_context("loky")  # the usual one would run a user's script again
        self.pipe, its_end = context.Pipe()
        arguments = its_end, os.getpid()
        self.process = context.Process(target=_serve, args=arguments, daemon=True, env=ONE_THREAD)
        self.process.start()
        its_end.close()
        self.timer: threading.Timer | None = None

    @classmethod
    def free(cls) -> "Worker":
        with cls._lock:
            while cls._idle:
                worker = cls._idle.pop()
                assert worker.timer
                worker.timer.cancel()
                if worker.process.is_alive():
                    return worker
        return cls()

    @classmethod
    def dismiss_idle(cls) -> None:
        for worker in list(cls._idle):
            worker.dismiss()

    def start(self, parcel: bytes) -> None:
        def send() -> None:
            with suppress(OSError):  # it has died, which `receive` will tell
                self.pipe.send_bytes(parcel)

        # A new worker takes a while to listen, and the next one need not wait for that.
        threading.Thread(target=send, daemon=True).start()

    def receive(self) -> float | Outcome:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
            return Failed(
                f"Its worker died (exit code {self.process.exitcode}), most often for lack of "
                "memory. Close other programs, or use fewer workers: LOKY_MAX_CPU_COUNT=1."
            )

    def rest(self) -> None:
        self.timer = threading.Timer(IDLE_SECONDS, self.dismiss)
        self.timer.daemon = True
        with self._lock:
            self._idle.append(self)
        self.timer.start()

    def dismiss(self) -> None:
        with self._lock:
            if self in self._idle:
                self._idle.remove(self)
                self.kill()

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(self.process.pid).kill()
        self.process.join()


def _serve(pipe: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's business
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed worker would leak
    threading.Thread(target=_die_with, args=[parent], daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(jobs.work_on_packed(pipe.recv_bytes(), pipe.send))


def _die_with(parent: int) -> None:
    """A parent that is killed outright cannot stop its workers."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
