"""Jobs on the Dask cluster that TILM_SCHEDULER names."""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from tilm.study import jobs
from tilm.study.jobs import Failed, Job, Outcome
from tilm.study.workers import Outcomes, Tell
from tilm.support.errors import TilmError

SECONDS_TO_CONNECT = 15


@contextmanager
def connected(address: str) -> Iterator[Any]:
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


def run_on(address: str, todo: Sequence[Job], tell: Tell) -> Outcomes:
    """Each job's number and outcome, as it ends."""
    topic = f"tilm-{uuid.uuid4().hex}"
    epochs_of: dict[int, float] = {}
    with connected(address) as client:
        client.subscribe_topic(topic, lambda event: epochs_of.update([event[1]]))
        running = {
            number: client.submit(_work, jobs.packed(job), topic, number, priority=-number)
            for number, job in enumerate(todo)
        }
        while running:
            time.sleep(jobs.SECONDS_BETWEEN_NEWS)
            for number, future in list(running.items()):
                if future.done():
                    yield number, _outcome(running.pop(number))
                elif number in epochs_of:
                    tell(number, epochs_of[number])


def _work(parcel: bytes, topic: str, number: int) -> Outcome:
    from distributed import get_worker

    worker = get_worker()
    return jobs.work_on_packed(parcel, lambda epochs: worker.log_event(topic, [number, epochs]))


def _outcome(future: Any) -> Outcome:
    try:
        return future.result()
    except Exception as error:  # `work` raises nothing, so this is the cluster's own trouble
        return Failed(f"The cluster lost it, as when a worker runs out of memory: {error!r}")
