"""The tables in a DataFrame, a file or a folder."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from tilm.reading.formats import PARSERS, File, Table, Wanted, by_first_line
from tilm.support.errors import TilmError
from tilm.support.outputs import written_by_runs

MAX_BYTES = 1 << 30
Source: TypeAlias = str | Path | pd.DataFrame


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """Say in which file a problem lies."""
    try:
        yield
    except TilmError as error:
        raise type(error)(f"{where}: {error}") from error.__cause__


def name_of(source: Source) -> str:
    return "stream" if isinstance(source, pd.DataFrame) else _inner(Path(source).resolve()).stem


def tables(
    source: Source, encoding: str | None, wanted: Wanted, skipped: list[str]
) -> Iterator[tuple[str, Table]]:
    """Each table, and where it is from. Files of no known kind are added to `skipped`."""
    if isinstance(source, pd.DataFrame):
        yield "The DataFrame", Table(source)
        return
    if not isinstance(source, str | Path):
        raise TilmError(f"Got a {type(source).__name__}; give a file, a folder or a DataFrame.")
    root = Path(source).expanduser()
    if not root.exists():
        raise TilmError(f"There is no file or folder {root}; check the spelling and the path.")
    files = [root]
    if root.is_dir():
        files = []
        for path in sorted(set(root.rglob("*")) - written_by_runs(root)):
            inside = path.relative_to(root)
            if path.is_file() and not any(part.startswith((".", "~$")) for part in inside.parts):
                if _inner(path).suffix.lower() in PARSERS:
                    files.append(path)
                else:
                    skipped.append(str(inside))
        if not files:
            raise TilmError(f"{root} holds no file that ends in {', '.join(PARSERS)}; add some.")
    for path in files:
        name = str(path.relative_to(root)) if root.is_dir() else path.name
        with blaming(name):
            found = _parse(path, encoding, wanted)
        yield from ((f"{name}, sheet {t.sheet}" if len(found) > 1 else name, t) for t in found)


def _inner(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _parse(path: Path, encoding: str | None, wanted: Wanted) -> list[Table]:
    too_large = TilmError(
        f"It holds more than {MAX_BYTES >> 20:,} MB; keep only the columns and rows needed."
    )
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large
        with gzip.open(path) if path != _inner(path) else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise too_large
        if not content or content.isspace():
            raise TilmError("The file is empty; export it again.")
        opened = File(content, encoding, wanted)
        found = list(PARSERS.get(_inner(path).suffix.lower(), by_first_line)(opened))
        if not encoding and not (opened.encoding or "utf").lower().startswith(("utf", "ascii")):
            found[0].guessed_encoding = str(opened.encoding)
        return found
    except (TilmError, MemoryError):
        raise
    except UnicodeError as error:
        raise TilmError(f"It cannot be decoded ({error}); give the right encoding=.") from error
    except Exception as error:  # each parser has errors of its own
        raise TilmError(
            f"It cannot be read ({error}); check its kind, or export it again."
        ) from error
