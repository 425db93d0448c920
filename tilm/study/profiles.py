"""What `tilm replicate` runs: which notebooks, how often, and with which parameters."""

import hashlib
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tilm.datasets.venues import VENUES, venues_in
from tilm.study import course
from tilm.study.design import PROTOCOLS
from tilm.study.protocols import Experiment
from tilm.study.study import EXTERNAL_MODELS, RAW_MODELS, Study
from tilm.support.errors import TilmError
from tilm.support.files import KIT, downloaded
from tilm.support.outputs import written_by_runs

PAPER_NOTEBOOKS = ("01", "02", "04", "05", "06", "07")
PAPER_VALUES = {"stream": "all", "corpus": "paper", "last_year": 2015, "seeds": 3, "pool": "all"}
ONCE = ("01", "02")  # Tables 1 and 3 are the same for every venue
INFLUENCED = ("kdd", "www")  # the targets of the paper's Figure 4


@dataclass(frozen=True)
class Visit:
    """One run of one notebook. `venue` names its subfolder, if the notebook runs several times."""

    notebook: Path
    values: dict[str, Any]
    venue: str = ""

    @property
    def name(self) -> str:
        return Path(self.venue, self.notebook.stem).as_posix()

    def study(self) -> Study:
        """As the notebook will make it, so a bad parameter fails before any training."""
        taken = course.parameters(self.notebook).keys() & inspect.signature(Study).parameters
        return Study(**{name: value for name, value in self.values.items() if name in taken})

    def experiments(self) -> list[Experiment]:
        """The fits of the paper's study that the notebook will ask for."""
        study = self.study()
        both, fitted = list(PROTOCOLS), ["fitted"]
        asked = {
            "04": [(["tilm", "lstm"], fitted)],
            "05": [(study.models, fitted)],
            "06": [(study.models, both), (RAW_MODELS, fitted)],
            "07": [(EXTERNAL_MODELS, both)],
        }.get(self.notebook.name[:2], [])
        return [job for models, protocols in asked for job in study.experiments(models, protocols)]


def plan(
    profile: str, given: Sequence[Sequence[str]], only: Sequence[str]
) -> tuple[list[Visit], dict[str, Any]]:
    """The visits in order, and the value of every parameter that they take."""
    notebooks = _chosen(only or (PAPER_NOTEBOOKS if profile == "paper" else ()))
    values = {k: v for notebook in notebooks for k, v in course.parameters(notebook).items()}
    del values["output_dir"]  # --out sets it
    if profile == "paper":
        values |= {name: value for name, value in PAPER_VALUES.items() if name in values}
    values |= _parsed(given, values)
    if profile != "paper":
        return [Visit(notebook, values) for notebook in notebooks], values
    if others := [path.stem for path in notebooks if path.name[:2] not in PAPER_NOTEBOOKS]:
        raise TilmError(f"The paper profile has no {others[0]}; choose from 1, 2, 4, 5, 6 and 7.")
    venues, visits = venues_in("stream", values["stream"]), []
    for notebook in notebooks:
        number = notebook.name[:2]
        if number in ONCE:
            visits += [Visit(notebook, values | {"stream": venue}) for venue in venues[:1]]
        else:
            targets = [venue for venue in venues if number != "07" or venue in INFLUENCED]
            visits += [Visit(notebook, values | {"stream": venue}, venue) for venue in targets]
    if not visits or (values.get("map_venues") and visits[-1].notebook.name[:2] != "07"):
        raise TilmError("The paper profile runs notebook 7 on KDD and WWW; put one in stream.")
    return visits, values


def own_data(values: dict[str, Any]) -> list[Path]:
    adverts = downloaded("jobs") if values.get("adverts") == "jobs" else values.get("adverts")
    return [Path(path).expanduser() for path in (adverts, values.get("data")) if path]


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
            values[name] = type(defaults[name])(text.strip().lower() if name == "corpus" else text)
        except ValueError:
            raise TilmError(
                f"{text!r} is the wrong type for {name}; the valid names are {valid}."
            ) from None
    return values


def checksums(values: dict[str, Any]) -> dict[str, str]:
    """The SHA-256 of the bundled titles, and of each other source that the parameters name."""
    paths = [KIT / "data" / f"{venue}.csv" for venue in VENUES]
    paths += [downloaded("paper")] if values.get("corpus", "") == "paper" else []
    return {path.name: _sha256(path) for path in [*paths, *own_data(values)]}


def _sha256(path: Path) -> str:
    """Of a folder: that of its files' checksums, in order of name."""
    if path.is_dir():
        files = sorted(set(path.rglob("*")) - written_by_runs(path))
        inside = "".join(_sha256(file) for file in files if file.is_file())
        return hashlib.sha256(inside.encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
