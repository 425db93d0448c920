"""`tilm replicate`: run the notebooks in order, and gather what they found."""

import json
import os
import shutil
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from tilm.datasets.download import download
from tilm.datasets.venues import venues_in
from tilm.paper.periods import FREQUENCIES
from tilm.study import course, workers
from tilm.study.batch import run_all, unfinished
from tilm.study.influence_map import FEWEST_SEEDS
from tilm.study.profiles import Visit, own_data, plan
from tilm.study.protocols import Experiment
from tilm.study.report import provenance
from tilm.study.report.page import write_report
from tilm.study.study import COLUMNS, PROTOCOLS
from tilm.support.errors import TilmError, check_choice
from tilm.support.files import (
    check_outside_package,
    download_path,
    locked,
    write_atomically,
    write_csv,
    writing,
)
from tilm.support.tables import join_tables

PRODUCTS = ("report.html", "results.csv", "tables", "figures", "executed", "run.json")


def replicate(
    out: Path, given: Sequence[Sequence[str]], only: Sequence[str] = (), profile: str = "course"
) -> None:
    visits, values = plan(profile, given, only)
    draft = check_outside_package(out) / f"unfinished-{_stamp()}"
    if profile == "paper" and values["corpus"] == "paper" and not download_path("paper").exists():
        print("Downloading the titles of the paper's years", flush=True)
        download("paper")
    jobs = [job for visit in visits for job in visit.experiments()]
    _check(values)
    run = {"profile": profile, "parameters": values, "versions": provenance.versions()}
    run["hardware"] = provenance.hardware(values.get("device", ""))
    run["checksums"] = provenance.checksums(values)
    print(_announcement(visits, values, jobs), flush=True)
    with writing(draft):
        draft.mkdir(parents=True)
    seconds = {}
    if profile == "paper":  # as one batch, so that no worker waits for the end of a notebook
        start = time.perf_counter()
        run_all(jobs)
        seconds["fits"] = _finished("fits", start)
    for visit in visits:
        start, executed = time.perf_counter(), draft / "executed" / f"{visit.name}.ipynb"
        output_dir = str(draft / "parts" / (visit.venue or "all"))
        course.execute(visit.notebook, executed, visit.values | {"output_dir": output_dir})
        seconds[visit.name] = _finished(visit.name, start)
    _gather(draft)
    write_atomically(draft / "run.json", json.dumps(run | {"seconds": seconds}, indent=2).encode())
    write_report(draft, run)
    _publish(draft, draft.parent)
    print(
        f"Wrote {', '.join(name for name in PRODUCTS if (draft.parent / name).exists())} to {out}"
    )


def _check(values: dict[str, Any]) -> None:
    """Fail now, not after minutes of training."""
    for path in own_data(values):
        if not path.exists():
            raise TilmError(f"There is no file or folder {path}; check the path.")
    for name in ("neighbours", "map_venues"):
        venues_in(name, values.get(name, ""))
    check_choice("period", values.get("period", "year"), FREQUENCIES)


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
        with workers.cluster(address) as client:
            lines.append(f"  on {len(client.nthreads())} Dask workers")
    else:
        lines.append(f"  on {workers.cores()} cores")
    return "\n".join(lines)


def _finished(name: str, start: float) -> float:
    seconds = time.perf_counter() - start
    print(f"  {name}: {seconds:.0f} s", flush=True)
    return round(seconds, 1)


def _stamp() -> str:
    return f"{datetime.now():%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"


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
    shutil.rmtree(draft / "parts", ignore_errors=True)


def _publish(draft: Path, out: Path) -> None:
    """Put the finished run in place. Whatever stood there moves to `earlier/`."""
    earlier = out / "earlier" / _stamp()
    with locked(out):
        for name in PRODUCTS:
            if (out / name).exists():
                earlier.mkdir(parents=True, exist_ok=True)
                (out / name).rename(earlier / name)
        for product in draft.iterdir():
            product.rename(out / product.name)
        draft.rmdir()
    if earlier.exists():
        print(f"Moved the earlier results to {earlier}")
