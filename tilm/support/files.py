"""Where the kit's files lie, and how to write one without ever leaving half of it."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from platformdirs import user_cache_path

from tilm.support.errors import TilmError

if TYPE_CHECKING:
    import pandas as pd

PACKAGE = Path(__file__).resolve().parents[1]
_IN_CHECKOUT = not (PACKAGE / "_kit").is_dir()
KIT = PACKAGE.parent if _IN_CHECKOUT else PACKAGE / "_kit"  # holds data/ and notebooks/


def cache_folder() -> Path:
    if chosen := os.environ.get("TILM_CACHE"):
        return Path(chosen).expanduser().resolve()
    return KIT / "outputs" / "cache" if _IN_CHECKOUT else user_cache_path("tilm")


def download_path(name: str) -> Path:
    return cache_folder() / "downloads" / f"{name}.csv"


def downloaded(name: str) -> Path:
    """The table that `tilm download` has made."""
    if not (path := download_path(name)).exists():
        raise TilmError(f"The {name} data are not in {path.parent}; run: tilm download {name}")
    return path


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TilmError(
            f"Could not write {path}: {error.strerror}. Free some space or choose another folder."
        ) from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes from changing the folder meanwhile."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            yield


def check_outside_package(folder: Path) -> Path:
    folder = folder.expanduser().resolve()
    if folder.is_relative_to(PACKAGE):
        raise TilmError(f"{folder} is inside the tilm package; choose a folder of your own.")
    return folder


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_csv(path: Path, table: "pd.DataFrame") -> None:
    """A spreadsheet would run text that starts like a formula, so such text gets an apostrophe."""
    safe = table.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    write_atomically(path, safe.to_csv(index=False, lineterminator="\n").encode())
