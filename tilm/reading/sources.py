"""The tables in a DataFrame, a file, a folder or a zip archive."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any, TypeAlias

import pandas as pd

from tilm.reading.exports import ARCHIVES
from tilm.reading.formats import ENDINGS, parser_for
from tilm.reading.table import File, NotRead, Table
from tilm.support.errors import TilmError
from tilm.support.outputs import written_by_runs

MAX_BYTES = 1 << 30
UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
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
    source: Source, encoding: str | None, chosen: tuple[str, ...], skipped: list[str]
) -> Iterator[tuple[str, Table]]:
    """Each table, and where it is from. Files that are passed over are added to `skipped`."""
    if isinstance(source, pd.DataFrame):
        yield "The DataFrame", Table(source)
        return
    if not isinstance(source, str | Path):
        raise TilmError(f"Got a {type(source).__name__}; give a file, a folder or a DataFrame.")
    refusals, any_read = [], False
    for name, path in _files(Path(source).expanduser(), skipped):
        try:
            found = _parse(name, path, encoding, chosen)
        except NotRead as refusal:
            refusals.append(refusal)
            skipped.append(name)
            continue
        any_read = True
        for table in found:
            yield f"{name}, sheet {table.sheet}" if len(found) > 1 else name, table
    if not any_read:
        raise refusals[0]


def _parse(
    name: str, path: Path | zipfile.Path, encoding: str | None, chosen: tuple[str, ...]
) -> list[Table]:
    with blaming(name), _explaining():
        file = File(_content(path), encoding, chosen)
        found = list(parser_for(file, _ending(name))(file))
    if not encoding and not (file.encoding or "utf").lower().startswith(("utf", "ascii")):
        found[0].guessed_encoding = str(file.encoding)
    return found


def _files(root: Path, skipped: list[str]) -> Iterator[tuple[str, Path | zipfile.Path]]:
    if not root.exists():
        raise TilmError(f"There is no file or folder {root}; check the spelling and the path.")
    if root.is_dir():
        paths = set(root.rglob("*")) - written_by_runs(root)
        names = [path.relative_to(root).as_posix() for path in paths if path.is_file()]
        for name in _worth_reading(root, names, skipped):
            yield name, root / name
    elif root.suffix.lower() == ".zip":
        with blaming(root.name), _explaining():
            archive = zipfile.ZipFile(root)
        with archive:
            sizes = {item.filename: item.file_size for item in archive.infolist()}
            names = _worth_reading(root, [name for name in sizes if name[-1] != "/"], skipped)
            with blaming(root.name):
                _check_size(sum(sizes[name] for name in names))
            for name in names:
                yield name, zipfile.Path(archive, name)
    else:
        yield root.name, root


def _worth_reading(root: Path, names: Collection[str], skipped: list[str]) -> list[str]:
    """The posts of an archive or, in any other folder, each file of a known kind."""
    visible = sorted(name for name in names if not re.search(r"(^|/)(\.|~\$)", name))

    def called(pattern: str) -> list[str]:
        return [name for name in visible if re.fullmatch(f"(.*/)?{pattern}", name)]

    posts = [name for mark, files in ARCHIVES.items() if called(mark) for name in called(files)]
    wanted = posts or [name for name in visible if _ending(name) in ENDINGS]
    if not wanted:
        raise TilmError(f"{root} holds no file that ends in {', '.join(ENDINGS)}; add some.")
    skipped += sorted(set(visible) - set(wanted))
    return wanted


def _inner(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in UNPACKERS else path


def _ending(name: str) -> str:
    return _inner(PurePath(name)).suffix.lower()


def _content(path: Path | zipfile.Path) -> bytes:
    if isinstance(path, Path):
        _check_size(path.stat().st_size)
    unpack = UNPACKERS.get(path.suffix.lower())
    with path.open("rb") as file:
        content = (unpack(file) if unpack else file).read(MAX_BYTES + 1)
    _check_size(len(content))
    if not content or content.isspace():
        raise TilmError("The file is empty; export it again.")
    return content


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TilmError(
            f"It holds more than {MAX_BYTES >> 20:,} MB; keep only the columns and rows needed."
        )


@contextmanager
def _explaining() -> Iterator[None]:
    """Each parser has errors of its own."""
    try:
        yield
    except (TilmError, MemoryError):
        raise
    except UnicodeError as error:
        raise TilmError(f"It cannot be decoded ({error}); give the right encoding=.") from error
    except Exception as error:
        raise TilmError(
            f"It cannot be read ({error}); check its kind, or export it again."
        ) from error
