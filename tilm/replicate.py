"""`tilm replicate`: run the notebooks in order, and gather what they found."""

import inspect
import json
import shutil
import time
import uuid
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from tilm import course
from tilm.corpus import venues_in
from tilm.errors import TilmError, check_choice
from tilm.files import (
    check_outside_package,
    downloaded,
    locked,
    write_atomically,
    write_csv,
    writing,
)
from tilm.periods import FREQUENCIES
from tilm.study.study import COLUMNS, Study

PRODUCTS = ("executed", "figures", "results.csv", "run.json")


def replicate(out: Path, given: Sequence[Sequence[str]], only: Sequence[str] = ()) -> None:
    notebooks = _chosen(only)
    defaults = {k: v for notebook in notebooks for k, v in course.parameters(notebook).items()}
    del defaults["output_dir"]  # --out sets it
    values = _parsed(given, defaults)
    _check(defaults | values)
    draft = check_outside_package(out) / f"unfinished-{_stamp()}"
    with writing(draft):
        draft.mkdir(parents=True)
    print(f"Running {len(notebooks)} notebooks with {_spelled(defaults | values)}", flush=True)
    seconds = {}
    for notebook in notebooks:
        start = time.perf_counter()
        course.execute(
            notebook, draft / "executed" / notebook.name, values | {"output_dir": str(draft)}
        )
        seconds[notebook.stem] = round(time.perf_counter() - start, 1)
        print(f"  {notebook.stem}: {seconds[notebook.stem]:.0f} s", flush=True)
    _gather_scores(draft)
    run = {"parameters": defaults | values, "seconds": seconds}
    write_atomically(draft / "run.json", json.dumps(run, indent=2).encode())
    _publish(draft, out)
    print(f"Wrote {', '.join(name for name in PRODUCTS if (out / name).exists())} to {out}")


def _chosen(only: Sequence[str]) -> list[Path]:
    by_number = {notebook.name[:2]: notebook for notebook in course.notebooks()}
    numbers = sorted({number.zfill(2) for number in only}) or list(by_number)
    if unknown := [number for number in numbers if number not in by_number]:
        raise TilmError(f"There is no notebook {unknown[0]}; choose from {', '.join(by_number)}.")
    return [by_number[number] for number in numbers]


def _parsed(given: Sequence[Sequence[str]], defaults: dict[str, Any]) -> dict[str, Any]:
    """papermill would only warn of an unknown name, and would pass on any type."""
    valid = ", ".join(
        f"{name} ({type(value).__name__})" for name, value in sorted(defaults.items())
    )
    values = {}
    for name, text in given:
        if name not in defaults:
            raise TilmError(f"There is no parameter {name!r}; the valid names are {valid}.")
        try:
            values[name] = type(defaults[name])(text)
        except ValueError:
            raise TilmError(
                f"{text!r} is the wrong type for {name}; the valid names are {valid}."
            ) from None
    return values


def _check(values: dict[str, Any]) -> None:
    """Fail now, not after minutes of training."""
    study = Study(**{k: v for k, v in values.items() if k in inspect.signature(Study).parameters})
    if "forecast_years" in values:
        study.experiments(["tilm-ci" if "external" in values else "tilm"])
    adverts = downloaded("jobs") if values.get("adverts") == "jobs" else values.get("adverts")
    for path in filter(None, [adverts, values.get("data")]):
        if not Path(path).expanduser().exists():
            raise TilmError(f"There is no file or folder {path}; check the path.")
    venues_in("neighbours", values.get("neighbours", ""))
    check_choice("period", values.get("period", "year"), FREQUENCIES)


def _spelled(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items() if value != "")


def _stamp() -> str:
    return f"{datetime.now():%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"


def _gather_scores(folder: Path) -> None:
    tables = [
        pd.read_csv(path, dtype=str, keep_default_na=False) for path in folder.glob("scores/*.csv")
    ]
    scores = pd.concat([pd.DataFrame(columns=COLUMNS), *tables]).astype({"value": float})
    write_csv(
        folder / "results.csv", scores.drop_duplicates(COLUMNS[:-1]).sort_values(COLUMNS[:-1])
    )
    shutil.rmtree(folder / "scores", ignore_errors=True)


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
