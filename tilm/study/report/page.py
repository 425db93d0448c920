"""`report.html`: one page, which can be read without the files that it links."""

import base64
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from tilm.catalogue import MODELS, VARIANTS
from tilm.support.files import write_atomically

NOTHING = {"tables": {}, "means": pd.DataFrame(), "failures": pd.DataFrame(), "course": None}
LESSON_MODELS = {"static twin": "the forecaster, blind to dates"}  # which a notebook makes itself


def write_page(folder: Path, run: dict[str, Any], **parts: Any) -> None:
    def inside(pattern: str) -> list[str]:
        return [path.relative_to(folder).as_posix() for path in sorted(folder.glob(pattern))]

    def picture(path: Path | str) -> str:
        return base64.b64encode((folder / path).read_bytes()).decode()

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tilm.study.report", "."),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["cell"] = _cell
    environment.globals |= {"inside": inside, "base64": picture}
    page = environment.get_template("page.html").render(NOTHING | parts | {"run": run})
    write_atomically(folder / "report.html", page.encode())


def about_model(arguments: Mapping[str, Any]) -> str:
    """What it is, and each argument that was given."""
    entry = MODELS.get(arguments["model"]) or VARIANTS.get(arguments["model"])
    about = entry.about if entry else LESSON_MODELS.get(arguments["model"], "")
    if "sequence_generator" in arguments:
        about = f"{arguments['model']} with a network of your own"
    given = [
        f"{name}={_short(value)}"
        for name, value in arguments.items()
        if name not in ("model", "device", "influence")
    ]
    sources = arguments.get("influence", [])
    if len(sources) > 1:
        given.append(f"{len(sources)} influencing streams")
    return f"{about} ({', '.join(given)})" if given else about


def _short(value: Any) -> str:
    function = getattr(value, "func", value)  # of a partial
    return getattr(function, "__name__", None) or reprlib.repr(value)


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.{1 if abs(value) > 10 else 3}f}" if isinstance(value, float) else str(value)
