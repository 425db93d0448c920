"""`tilm replicate`: run the notebooks in order, and gather what they found."""

import os
import shutil
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

from tilm.datasets.download import download
from tilm.datasets.venues import venues_in
from tilm.paper.periods import PERIOD_CHOICES
from tilm.study import cluster, course, workers
from tilm.study.batch import run_all, unfinished
from tilm.study.design import PROTOCOLS
from tilm.study.evidence import COLUMNS
from tilm.study.profiles import Visit, checksums, own_data, plan
from tilm.study.protocols import Experiment
from tilm.study.report import provenance
from tilm.study.report.saving import write_run_report
from tilm.study.significance import FEWEST_SEEDS
from tilm.support.device_names import device_name
from tilm.support.errors import TilmError, check_choice
from tilm.support.files import download_path, write_csv, writing
from tilm.support.outputs import draft_for, publish
from tilm.support.tables import join_tables

CORES_A_NOTEBOOK = 3  # its kernel, and the workers of its few fits


def replicate(
    out: Path, given: Sequence[Sequence[str]], only: Sequence[str] = (), profile: str = "course"
) -> None:
    visits, values = plan(profile, given, only)
    draft = draft_for(out)
    if profile == "paper" and values["corpus"] == "paper" and not download_path("paper").exists():
        print("Downloading the titles of the paper's years", flush=True)
        download("paper")
    jobs = [job for visit in visits for job in visit.experiments()]
    _check(values)
    run = {"profile": profile, "parameters": values, "checksums": checksums(values)}
    print(_announcement(visits, values, jobs), flush=True)
    with writing(draft):
        draft.mkdir(parents=True)

    seconds = {}
    if unfinished(jobs):  # as one batch, so that no worker waits for the end of a notebook
        start = time.perf_counter()
        run_all(jobs)
        workers.Worker.dismiss_idle()
        seconds["fits"] = _finished("fits", start)
    room = workers.room_on(device_name(values.get("device")), workers.cores())
    seconds |= _execute_all(visits, draft, at_once=max(1, room // CORES_A_NOTEBOOK))

    _gather(draft)
    run |= provenance.made_with(values.get("device", "")) | {"seconds": seconds}
    write_run_report(draft, run)
    earlier = publish(draft, run)
    if earlier:
        print(f"Moved the earlier results to {earlier}")
    print(f"Wrote {out / 'report.html'}, with the tables, figures and notebooks beside it")


def _execute_all(visits: list[Visit], draft: Path, at_once: int) -> dict[str, float]:
    """Each notebook's seconds. They start in order, and none needs another's results.

    Even one at a time they run in a thread, where papermill leaves Ctrl-C to this command.
    """

    def execute(visit: Visit) -> tuple[str, float]:
        start, executed = time.perf_counter(), draft / "executed" / f"{visit.name}.ipynb"
        output_dir = str(draft / "parts" / (visit.venue or "all"))
        course.execute(visit.notebook, executed, visit.values | {"output_dir": output_dir})
        return visit.name, _finished(visit.name, start)

    waiting = list(visits)
    seconds: dict[str, float] = {}
    running: set[Future] = set()
    with ThreadPoolExecutor(at_once) as threads:
        try:
            while waiting or running:
                while waiting and len(running) < at_once:
                    running.add(threads.submit(execute, waiting.pop(0)))
                ended, running = wait(running, timeout=1, return_when=FIRST_COMPLETED)
                seconds.update(future.result() for future in ended)
        finally:
            while running:  # a kernel may only just be starting
                _kill_kernels()
                _, running = wait(running, timeout=0.5)
    return seconds


def _kill_kernels() -> None:
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if "ipykernel_launcher" in child.cmdline():
                child.kill()


def _check(values: dict[str, Any]) -> None:
    """Fail now, not after minutes of training."""
    for path in own_data(values):
        if not path.exists():
            raise TilmError(f"There is no file or folder {path}; check the path.")
    for name in ("neighbours", "map_venues"):
        venues_in(name, values.get(name, ""))
    check_choice("period", values.get("period", "auto"), PERIOD_CHOICES)


def _announcement(visits: list[Visit], values: dict[str, Any], jobs: list[Experiment]) -> str:
    spelled = ", ".join(f"{name}={value}" for name, value in values.items() if value != "")
    lines = [f"Running {len(visits)} notebooks with {spelled}"]
    todo = unfinished(jobs)
    for protocol in PROTOCOLS:
        if models := dict.fromkeys(job.label for job in jobs if job.protocol == protocol):
            count = Counter(job.protocol for job in todo)[protocol]
            lines.append(f"  {protocol}: {count} fits not yet cached, of {', '.join(models)}")
    if mapped := len(venues_in("map_venues", values.get("map_venues", ""))):
        fits = mapped * (2 * mapped + 1) * max(values["seeds"], FEWEST_SEEDS)
        lines.append(f"  influence map: up to {fits} short fits, for {mapped} x {mapped} cells")
    if address := os.environ.get("TILM_SCHEDULER"):
        with cluster.connected(address) as client:
            lines.append(f"  on {len(client.nthreads())} Dask workers")
    else:
        lines.append(f"  on {workers.cores()} cores")
    return "\n".join(lines)


def _finished(name: str, start: float) -> float:
    seconds = time.perf_counter() - start
    print(f"  {name}: {seconds:.0f} s", flush=True)
    return round(seconds, 1)


def _gather(draft: Path) -> None:
    """Join what each visit has left under `parts/`."""
    tables = join_tables(draft.glob("parts/*/tables/*/*.csv"))
    scores = tables.pop("scores", pd.DataFrame(columns=COLUMNS))
    write_csv(draft / "results.csv", scores.drop_duplicates(COLUMNS[:-1]).sort_values(COLUMNS[:-1]))
    for name, table in tables.items():
        write_csv(draft / "tables" / f"{name}.csv", table)
    with writing(draft):
        for figures in draft.glob("parts/*/figures"):
            venue = figures.parent.name.removeprefix("all")
            shutil.copytree(figures, draft / "figures" / venue, dirs_exist_ok=True)
        for model in draft.glob("parts/all/model"):
            shutil.copytree(model, draft / "model", ignore=shutil.ignore_patterns(".*"))
    shutil.rmtree(draft / "parts", ignore_errors=True)
