"""A run's folder. A run puts its draft in place when it is whole, and moves only what runs wrote.

`run.json` lists a run's files, which is how they are told from the user's own.
"""

import json
import os
import re
import shutil
import uuid
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from tilm.support.errors import TilmError
from tilm.support.files import (
    cache_folder,
    check_outside_package,
    locked,
    write_atomically,
    writing,
)

RECORD = "run.json"
ALWAYS_WRITTEN = (RECORD, "report.html", "results.csv")
DRAFT = re.compile(r"unfinished-\d{8}-\d{6}-[0-9a-f]{4}")
# A record with no list is of a run that had these to itself.
UNLISTED = (*ALWAYS_WRITTEN, "tables/*.csv", "figures/**/*.png", "executed/**/*.ipynb")


def _stamp() -> str:
    return f"{datetime.now():%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"


def _files_in(folder: Path) -> list[str]:
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def written_by_last_run(out: Path) -> list[str]:
    """The files that the run in this folder wrote, as far as they are still there."""
    try:
        record = json.loads((out / RECORD).read_bytes())
    except (OSError, ValueError):
        return []
    if not isinstance(record, dict) or "tilm" not in record.get("versions", {}):
        return []
    names = record.get("files")
    if names is None:
        names = [p.relative_to(out).as_posix() for pattern in UNLISTED for p in out.glob(pattern)]
    inside = [name for name in names if (out / name).resolve().is_relative_to(out.resolve())]
    return [name for name in inside if (out / name).is_file()]


def written_by_runs(folder: Path) -> set[Path]:
    """Every file under the folder that a run wrote, finished or not. None of them is data."""
    found = set()
    for record in folder.rglob(RECORD):
        found |= {record.parent / name for name in written_by_last_run(record.parent)}
    for draft in folder.rglob("unfinished-*"):
        if DRAFT.fullmatch(draft.name):
            found |= set(draft.rglob("*"))
    cache = cache_folder()
    if folder.resolve() in cache.parents:
        found |= set((folder / cache.relative_to(folder.resolve())).rglob("*"))
    return found


def _in_the_way(out: Path, names: Any) -> str:
    """The first of these that a run may not replace."""
    ours = set(written_by_last_run(out))
    return next((name for name in names if (out / name).exists() and name not in ours), "")


def draft_for(out: Path) -> Path:
    """Where to write a run. It fails now if the run could not be put in place."""
    out = check_outside_package(out)
    if name := _in_the_way(out, ALWAYS_WRITTEN):
        raise TilmError(
            f"{out / name} was not written by a run, and would be replaced; choose another folder."
        )
    return out / f"unfinished-{_stamp()}"


def publish(draft: Path, run: dict[str, Any]) -> Path | None:
    """Put the draft in place, wholly or not at all. It gives the earlier run's new folder."""
    out, new = draft.parent, [*_files_in(draft), RECORD]
    write_atomically(draft / RECORD, json.dumps(run | {"files": new}, indent=2).encode())
    earlier = out / "earlier" / _stamp()
    with locked(out):
        if name := _in_the_way(out, new):
            raise TilmError(
                f"{out / name} was not written by a run, so nothing was replaced. The new results "
                f"are in {draft}."
            )
        old = written_by_last_run(out)
        moves = [(out / name, earlier / name) for name in old]
        moves += [(draft / name, out / name) for name in new]
        _move_all(moves, draft)
    for name in old:
        with suppress(OSError):  # it holds other files
            os.removedirs((out / name).parent)
    with writing(draft):
        shutil.rmtree(draft)
    return earlier if old else None


def _move_all(moves: list[tuple[Path, Path]], draft: Path) -> None:
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            done.append((source, target))
    except BaseException as error:  # Ctrl-C too
        for was, now in reversed(done):
            now.rename(was)
        if not isinstance(error, OSError):
            raise
        raise TilmError(
            f"Could not move {source}: {error.strerror}. If it is open in a program such as Excel, "
            f"close it and run this again. The earlier results are as they were, and the new ones "
            f"are in {draft}."
        ) from error
